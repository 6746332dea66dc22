//! Keeps a Node process alive for a group of plugins.
//!
//! Plugins share a process, to save memory. When it dies or freezes, those that may be to blame move
//! to processes of their own, so that none can take the others down twice.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::{BoxFuture, join_all, ready};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use kite_home::{Home, Variables};
use kite_plugin_host::{Misfit, NodeProcess, Secrets};
use kite_protocol::{ErrorCode, RpcError};
use kite_sdk::{Backoff, Router};
use tokio::sync::{Notify, mpsc};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::board::{Board, State};
use crate::node::{Ground, Line};
use crate::plan::Plugin;
use crate::wire::{Fault, StopServices};

const RESTART: Backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(60));
/// A process that has lasted this long is forgiven its earlier ends.
const STEADY: Duration = Duration::from_secs(60);
/// How long a plugin may load before the next one begins to.
const HEAD_START: Duration = Duration::from_secs(2);
/// How long a tool has to heed its signal, once its time is up.
const GRACE: Duration = Duration::from_secs(2);

pub type Group = Vec<Arc<Plugin>>;

#[derive(Clone)]
pub struct Keeper {
    pub home: Home,
    pub ground: Arc<Ground>,
    pub variables: Variables,
    pub board: Board,
    /// Takes each plugin that OpenClaw cannot load and Clawdbot may.
    pub movers: mpsc::UnboundedSender<Arc<Plugin>>,
    pub stop: CancellationToken,
}

impl Keeper {
    /// Runs the group until `stop`, or until none of it is of any use.
    pub fn keep_alive(&self, group: Group) -> BoxFuture<'_, ()> {
        async move {
            let (mut restart, mut ends) = (RESTART, 0);
            loop {
                let started = Instant::now();
                let Some(Loss { cause, mut suspects }) = self.run(&group).await else { return };
                if started.elapsed() > STEADY {
                    (restart, ends) = (RESTART, 0);
                }
                ends += 1;
                if suspects.is_empty() && ends > 1 {
                    suspects.clone_from(&group);
                }
                tracing::warn!("{cause}");
                // Calls wait for a plugin that is starting, which is of no use if it never does.
                let is_hopeless = group.len() == 1 && ends > 2;
                let detail = format!("{cause}; Kite starts it again");
                let state = if is_hopeless { State::Failed } else { State::Starting };
                self.board.set_states(&group, &state(detail));

                if self.stop.run_until_cancelled(restart.wait()).await.is_none() {
                    return;
                }
                if group.len() > 1 && !suspects.is_empty() {
                    let parts = split(group, |plugin| suspects.contains(plugin));
                    join_all(parts.into_iter().map(|part| self.keep_alive(part))).await;
                    return;
                }
            }
        }
        .boxed()
    }

    /// Runs one process. `None` means that no other should follow.
    async fn run(&self, group: &Group) -> Option<Loss> {
        let spawn = self.ground.spawn(group, &self.variables, self.router(group));
        let process = match self.stop.run_until_cancelled(spawn).await? {
            Ok(process) => process,
            Err(error) => return Some(Loss { cause: format!("{error:#}"), suspects: Vec::new() }),
        };
        let (node, overdue) = (process.client(), Arc::new(Notify::new()));
        let line = |plugin: &Arc<Plugin>| Line::new(plugin.clone(), node.clone(), overdue.clone());
        let lines: Vec<_> = group.iter().map(line).map(Arc::new).collect();

        let is_frozen = tokio::select! {
            biased;
            () = self.stop.cancelled() => None,
            () = process.lost() => Some(false),
            () = frozen(&process, &overdue, group.len() > 1) => Some(true),
            () = self.until_useless(&lines) => None,
        };
        self.board.disconnect(group);
        let Some(is_frozen) = is_frozen else {
            stop_gently(process).await;
            return None;
        };
        let suspects = lines.iter().filter(|it| it.is_suspect()).map(|it| it.plugin.clone());
        let suspects = suspects.collect();
        let ending = process.stop().await;
        let how = if is_frozen { "froze".into() } else { format!("ended ({ending})") };
        Some(Loss { cause: format!("the plugin process {how}"), suspects })
    }

    /// Loads the plugins, and returns only if every one has failed.
    async fn until_useless(&self, lines: &[Arc<Line>]) {
        let mut loading = FuturesUnordered::new();
        let mut any_use = false;
        for line in lines {
            loading.push(self.load(line));
            any_use |= timeout(HEAD_START, loading.next()).await == Ok(Some(true));
        }
        if loading.fold(any_use, |any, this| ready(any || this)).await {
            std::future::pending().await
        }
    }

    /// Returns `false` if the plugin will not run here.
    async fn load(&self, line: &Arc<Line>) -> bool {
        let id = line.plugin.id();
        match self.ground.load(line, true).await {
            Ok(loaded) => self.board.set_state(id, State::Running(line.clone(), Arc::new(loaded))),
            // The process has gone, and its keeper decides what follows.
            Err(RpcError { code: ErrorCode::UNAVAILABLE, .. }) => {}
            Err(error) if line.plugin.may_move => {
                tracing::info!("{id} moves to Clawdbot, since OpenClaw cannot load it: {error}");
                // An error means that the bridge is stopping.
                let _ = self.movers.send(line.plugin.clone());
                return false;
            }
            Err(error) => {
                let mut why = format!("it did not load on {}: {error}", line.plugin.host);
                if let Some(misfit) = Misfit::of(&line.plugin.package.folder) {
                    why = format!("{why}. {}", misfit.advice(&self.home));
                }
                self.board.set_state(id, State::Failed(why));
                return false;
            }
        }
        true
    }

    fn router(&self, group: &Group) -> Router {
        let secrets: Secrets = group.iter().flat_map(|plugin| plugin.secrets()).collect();
        let board = self.board.clone();
        Router::new().method(move |Fault { plugin, message }, _| {
            board.note_fault(&plugin, secrets.mask(&message));
            ready(Ok(()))
        })
    }
}

struct Loss {
    cause: String,
    suspects: Group,
}

/// One group for each plugin that runs `alone`, and one for the rest.
pub fn split(plugins: Group, alone: impl Fn(&Arc<Plugin>) -> bool) -> Vec<Group> {
    let (alone, together): (Group, Group) = plugins.into_iter().partition(alone);
    let groups = alone.into_iter().map(|plugin| vec![plugin]).chain([together]);
    groups.filter(|group| !group.is_empty()).collect()
}

/// Returns when Node's event loop has stopped turning. A plugin that is alone may hold it for as
/// long as its calls are within their time.
async fn frozen(process: &NodeProcess, overdue: &Notify, is_shared: bool) {
    let after_overdue_calls = async {
        overdue.notified().await;
        while !process.is_silent_for(GRACE).await {
            overdue.notified().await;
        }
    };
    tokio::select! {
        () = process.frozen(), if is_shared => {}
        () = after_overdue_calls => {}
    }
}

async fn stop_gently(process: NodeProcess) {
    // A service that will not stop goes with its process.
    let _ = timeout(GRACE, process.client().call(&StopServices {})).await;
    process.stop().await;
}
