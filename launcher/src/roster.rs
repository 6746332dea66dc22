//! The supervisors, and the launcher's methods, which act on them.

use std::collections::BTreeMap;
use std::future::ready;
use std::sync::Arc;

use futures_util::future::join_all;
use kite_home::{Settings, Startup, did_you_mean};
use kite_protocol::launcher::{GetLauncherStatus, LauncherStatus, ModuleState, Restart, Stop};
use kite_protocol::{Done, ModuleId, RpcError};
use kite_sdk::Router;
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::plan::{Module, Modules, Plan};
use crate::supervisor::Supervisor;
use crate::{Context, Ending};

pub struct Roster {
    context: Arc<Context>,
    /// The latest supervisor of each module.
    watches: Mutex<BTreeMap<ModuleId, Watch>>,
    problems: Mutex<Vec<String>>,
    closed: CancellationToken,
}

#[derive(Clone, Default)]
struct Watch {
    stop: CancellationToken,
    ended: CancellationToken,
}

impl Watch {
    async fn end(&self) {
        self.stop.cancel();
        self.ended.cancelled().await;
    }
}

impl Roster {
    pub fn new(context: Arc<Context>) -> Arc<Self> {
        let (watches, problems, closed) = Default::default();
        Arc::new(Self { context, watches, problems, closed })
    }

    /// Calls that end all of Kite go to `end`.
    pub fn router(self: &Arc<Self>, end: mpsc::Sender<Ending>) -> Router {
        let [status, restart, stop] = [(); 3].map(|()| self.clone());
        let end = move |ending| {
            // It is full only if Kite is already ending.
            let _ = end.try_send(ending);
            Ok(Done {})
        };
        let also_end = end.clone();
        Router::new()
            .method(move |GetLauncherStatus {}, _| ready(Ok(status.status())))
            .method(move |Restart { module }, _| {
                let (roster, end) = (restart.clone(), end.clone());
                async move {
                    let Some(id) = module else { return end(Ending::Restart) };
                    roster.restart(&id).await
                }
            })
            .method(move |Stop { module }, _| {
                let (roster, end) = (stop.clone(), also_end.clone());
                async move {
                    let Some(id) = module else { return end(Ending::Stop) };
                    roster.stop(&id).await
                }
            })
    }

    pub fn status(&self) -> LauncherStatus {
        let (modules, settled) = self.context.board.read(|it| (it.statuses(), it.are_settled()));
        let settings = Settings::load(&self.context.launcher.home).err().map(|it| it.to_string());
        let problems = self.problems.lock().iter().cloned().chain(settings).collect();
        LauncherStatus { modules, settled, problems }
    }

    pub fn start_all(&self) {
        self.plan().into_iter().for_each(|(id, module)| self.enlist(&id, module));
    }

    /// Puts a module on the board, and starts it if it is enabled.
    fn enlist(&self, id: &ModuleId, module: Result<Module, String>) {
        let (board, home) = (&self.context.board, &self.context.launcher.home);
        let (state, detail) = match module.map(|module| (module.manifest.state, module)) {
            Ok((Startup::Enabled, module)) => {
                board.list(id, module.manifest.depends_on.clone());
                return drop(self.supervise(module));
            }
            Ok((Startup::Manual, _)) => {
                let start = home.command(&format!("restart {id}"));
                (ModuleState::Stopped, Some(format!("it is manual; start it with: {start}")))
            }
            Ok((Startup::Disabled, _)) => (ModuleState::Disabled, None),
            Err(fault) => (ModuleState::Failed, Some(fault)),
        };
        board.list(id, Vec::new());
        board.show_down(id, state, detail);
    }

    /// Enlists those of a module's dependencies that were added after Kite started.
    fn enlist_needs(&self, module: &Module, planned: &mut Modules) {
        for id in &module.manifest.depends_on {
            let is_new = self.context.board.read(|entries| entries.get(id).is_none());
            if let Some(needed) = planned.remove(id).filter(|_| is_new) {
                needed.iter().for_each(|needed| self.enlist_needs(needed, planned));
                self.enlist(id, needed);
            }
        }
    }

    /// Stops each module once those that depend on it are gone.
    pub async fn stop_all(&self) {
        self.closed.cancel();
        let watches = self.watches.lock().clone();
        let stops = watches.iter().map(async |(id, watch)| {
            self.context.board.wait_until(|entries| !entries.is_needed(id)).await;
            watch.end().await;
        });
        join_all(stops).await;
    }

    /// A module whose files have a fault is left as it is.
    async fn restart(&self, id: &ModuleId) -> Result<Done, RpcError> {
        let home = &self.context.launcher.home;
        let mut modules = self.plan();
        let module = modules.remove(id).ok_or_else(|| self.unknown(id, modules.keys()))?;
        let module =
            module.map_err(|fault| RpcError::failed(format!("{id} cannot start: {fault}")))?;
        if module.manifest.state == Startup::Disabled {
            let file = module.state_file(home);
            let message =
                format!("{id} is disabled; set its `state` to enabled in {}", file.display());
            return Err(RpcError::forbidden(message));
        }
        if self.closed.is_cancelled() {
            return Err(RpcError::unavailable("Kite is stopping"));
        }

        // The others run by their files as those were when they started.
        let board = &self.context.board;
        self.enlist_needs(&module, &mut modules);
        if let Some(cycle) = board.read(|it| it.cycle_with(id, &module.manifest.depends_on)) {
            let restart = home.command("restart");
            return Err(RpcError::failed(format!(
                "among the running modules {cycle}, and run: {restart}"
            )));
        }
        self.supervise(module).cancelled().await;
        board.wait_until(|entries| entries.is_settled(id)).await;
        match board.read(|entries| entries.status(id)) {
            Some(status) if status.state != ModuleState::Running => {
                let detail = status.detail.unwrap_or_else(|| "it was stopped".into());
                Err(RpcError::failed(format!("{id} is not running: {detail}")))
            }
            _ => Ok(Done {}),
        }
    }

    async fn stop(&self, id: &ModuleId) -> Result<Done, RpcError> {
        let watch = self.watches.lock().get(id).cloned();
        match watch {
            Some(watch) => watch.end().await,
            None => {
                let modules = self.plan();
                modules.get(id).ok_or_else(|| self.unknown(id, modules.keys()))?;
            }
        }
        Ok(Done {})
    }

    /// Gives the module a supervisor, which takes over once any earlier one has ended. The token
    /// that is returned says when it has.
    fn supervise(&self, module: Module) -> CancellationToken {
        let (watch, begun) = (Watch::default(), CancellationToken::new());
        let earlier = self.watches.lock().insert(module.id.clone(), watch.clone());
        let supervisor = Supervisor { context: self.context.clone(), module, stop: watch.stop };
        let beginning = begun.clone().drop_guard();
        tokio::spawn(async move {
            let _ending = watch.ended.drop_guard();
            if let Some(earlier) = earlier {
                earlier.end().await;
            }
            let Supervisor { context, module, .. } = &supervisor;
            context.board.list(&module.id, module.manifest.depends_on.clone());
            drop(beginning);
            supervisor.run().await;
        });
        begun
    }

    fn plan(&self) -> Modules {
        let Plan { modules, problems } = Plan::load(&self.context.launcher);
        *self.problems.lock() = problems;
        modules
    }

    fn unknown<'a>(&self, id: &ModuleId, known: impl Iterator<Item = &'a ModuleId>) -> RpcError {
        let home = &self.context.launcher.home;
        let fix = match did_you_mean(id.as_str(), known.map(ModuleId::as_str)) {
            _ if id.is_reserved() => {
                format!("to restart all of Kite, run: {}", home.command("restart"))
            }
            Some(fix) => fix,
            None => format!("see them with: {}", home.command("status")),
        };
        RpcError::not_found(format!("there is no module `{id}`; {fix}"))
    }
}
