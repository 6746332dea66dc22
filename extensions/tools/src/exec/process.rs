//! `process`: the workspace's commands in the background.

use std::sync::Arc;
use std::time::Duration;

use kite_protocol::RpcError;
use kite_protocol::tool::ToolOutput;
use schemars::JsonSchema;
use serde::Deserialize;

use super::job::Job;
use crate::tool::{Call, Result, Tool};

const LONGEST_POLL: Duration = Duration::from_secs(30);
const USUAL_LINES: usize = 200;

/// Manage commands that exec left running.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Process {
    action: Action,
    session_id: Option<String>,
    /// Input, for write
    #[serde(default)]
    data: String,
    #[serde(default)]
    eof: bool,
    offset: Option<usize>,
    limit: Option<usize>,
    /// Milliseconds for poll to wait
    #[serde(default)]
    timeout: u64,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Action {
    List,
    Poll,
    Log,
    Write,
    Submit,
    Kill,
    Clear,
    Remove,
}

impl Tool for Process {
    async fn run(self, call: Call) -> Result {
        let jobs = call.shared.jobs.of_workspace(&call.context.workspace);
        let named = || {
            let job = jobs.iter().find(|job| Some(&job.id) == self.session_id.as_ref());
            job.ok_or_else(|| {
                RpcError::not_found("give a `sessionId` that the action `list` shows")
            })
        };
        match self.action {
            Action::List => Ok(ToolOutput::text(list(&jobs))),
            Action::Poll => {
                let job = named()?;
                job.wait_for_output(Duration::from_millis(self.timeout).min(LONGEST_POLL)).await;
                Ok(job.report(job.take_news()))
            }
            Action::Log => {
                let job = named()?;
                Ok(job.report(job.log(self.offset, self.limit.unwrap_or(USUAL_LINES))))
            }
            Action::Write | Action::Submit => {
                let job = named()?;
                // In a group, it may hold the variables of a skill that only its starter may use.
                if job.starter != call.context.peer_identity {
                    return Err(RpcError::forbidden(
                        "only the person who started it may write to it",
                    ));
                }
                let ending = if self.action == Action::Submit { "\n" } else { "" };
                job.write(&format!("{}{ending}", self.data), self.eof).await?;
                Ok(ToolOutput::text("Written."))
            }
            Action::Clear if named()?.is_running() => {
                Err(RpcError::invalid("it is still running; use `kill` or `remove`"))
            }
            Action::Kill | Action::Clear | Action::Remove => {
                let job = named()?;
                job.kill().await;
                if self.action != Action::Kill {
                    call.shared.jobs.forget(job);
                }
                Ok(job.report(job.take_news()))
            }
        }
    }
}

fn list(jobs: &[Arc<Job>]) -> String {
    if jobs.is_empty() {
        return "[There are no commands in the background.]".into();
    }
    let lines = jobs.iter().map(|job| format!("{} [{}] {}", job.id, job.status(), job.title));
    lines.collect::<Vec<_>>().join("\n")
}
