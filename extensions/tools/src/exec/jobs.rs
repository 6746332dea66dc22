//! The commands that run, and the last few that ended in the background.

use std::path::Path;
use std::sync::Arc;

use futures_util::future::join_all;
use kite_protocol::RpcError;
use kite_protocol::tool::{Context, ToolOutput};
use parking_lot::Mutex;

use super::job::{Job, Status};
use crate::tool::Result;

const MAX_RUNNING_IN_WORKSPACE: usize = 8;
const MAX_RUNNING: usize = 64;
const MAX_KEPT_IN_WORKSPACE: usize = 16;
const MAX_KEPT: usize = 128;

/// Oldest first.
#[derive(Default)]
pub struct Jobs(Mutex<Vec<Arc<Job>>>);

impl Jobs {
    pub(super) fn admit(&self, context: &Context, command: &str) -> Result<Arc<Job>> {
        let mut jobs = self.0.lock();
        let is_here = |job: &Job| job.workspace == context.workspace;
        let running = || jobs.iter().filter(|job| job.is_running());
        if running().filter(|job| is_here(job)).count() >= MAX_RUNNING_IN_WORKSPACE {
            let fix = "wait for one, or kill one with `process`";
            let message = format!("{MAX_RUNNING_IN_WORKSPACE} commands are running here; {fix}");
            return Err(RpcError::over_limit(message));
        }
        if running().count() >= MAX_RUNNING {
            return Err(RpcError::over_limit("too many commands are running; try again later"));
        }

        make_room(&mut jobs, MAX_KEPT_IN_WORKSPACE, is_here);
        make_room(&mut jobs, MAX_KEPT, |_| true);
        let job = Arc::new(Job::new(context, command));
        jobs.push(job.clone());
        Ok(job)
    }

    /// What `exec` returns. A job that has ended by then is not kept.
    pub(super) fn first_report(&self, job: &Arc<Job>) -> ToolOutput {
        let (output, status) = job.take_news();
        if status != Status::Running {
            self.forget(job);
        }
        job.report((output, status))
    }

    pub(super) fn of_workspace(&self, workspace: &Path) -> Vec<Arc<Job>> {
        self.0.lock().iter().filter(|job| job.workspace == workspace).cloned().collect()
    }

    pub(super) fn forget(&self, job: &Arc<Job>) {
        self.0.lock().retain(|other| !Arc::ptr_eq(other, job));
    }

    pub async fn end_all(&self) {
        let jobs = std::mem::take(&mut *self.0.lock());
        join_all(jobs.iter().map(|job| job.kill())).await;
    }
}

/// Drops the oldest job that has ended, if those that count have reached the limit.
fn make_room(jobs: &mut Vec<Arc<Job>>, limit: usize, counts: impl Fn(&Job) -> bool) {
    if jobs.iter().filter(|job| counts(job)).count() >= limit
        && let Some(oldest) = jobs.iter().position(|job| counts(job) && !job.is_running())
    {
        jobs.remove(oldest);
    }
}
