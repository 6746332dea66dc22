//! The supervisors, and what can be done to them.

mod configuring;
mod restarting;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use kite_home::{Settings, Startup, did_you_mean};
use kite_protocol::launcher::{Expect, LauncherStatus, ModuleState, Outlook};
use kite_protocol::{Done, ModuleId, RpcError};
use parking_lot::Mutex;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::Context;
use crate::manifest::RequiredHooks;
use crate::plan::{Module, Modules, Plan};
use crate::supervisor::Supervisor;

const SETTLE_TIME: Duration = Duration::from_secs(5);

pub struct Roster {
    context: Arc<Context>,
    /// The latest supervisor of each module.
    watches: Mutex<BTreeMap<ModuleId, Watch>>,
    /// Those that the operator has stopped.
    halted: Mutex<BTreeSet<ModuleId>>,
    /// Why a running module has not taken up its last save.
    unheeded: Mutex<BTreeMap<ModuleId, String>>,
    problems: Mutex<Vec<String>>,
    required_hooks: Mutex<BTreeMap<ModuleId, RequiredHooks>>,
    closed: CancellationToken,
}

#[derive(Clone)]
struct Watch {
    module: Module,
    stop: CancellationToken,
    ended: CancellationToken,
}

impl Watch {
    async fn end(&self) {
        self.stop.cancel();
        self.ended.cancelled().await;
    }

    fn is_active(&self) -> bool {
        !self.stop.is_cancelled() && !self.ended.is_cancelled()
    }
}

impl Roster {
    pub fn new(context: Arc<Context>) -> Arc<Self> {
        let (watches, halted, unheeded, problems, required_hooks, closed) = Default::default();
        Arc::new(Self { context, watches, halted, unheeded, problems, required_hooks, closed })
    }

    pub fn status(&self) -> LauncherStatus {
        let (modules, settled) = self.context.board.read(|it| (it.statuses(), it.are_settled()));
        let settings = Settings::load(&self.context.launcher.home).err().map(|it| it.to_string());
        let mut problems = self.problems.lock().clone();
        problems.extend(self.unheeded.lock().values().cloned().chain(settings));
        LauncherStatus { modules, settled, problems }
    }

    pub async fn settle(&self) -> Done {
        let _ = timeout(SETTLE_TIME, self.context.board.wait_until(|it| it.are_settled())).await;
        Done {}
    }

    /// What a new kernel must know: the required hooks of modules that are coming, or have failed.
    pub fn guards(&self) -> Vec<Expect> {
        let (watches, halted) = (self.watches.lock().clone(), self.halted.lock().clone());
        let active = watches.values().filter(|watch| watch.is_active());
        let coming = active.map(|watch| watch.module.expected(Outlook::Soon));
        let has_failed = |id: &ModuleId| {
            self.context.board.read(|it| it.state(id)) == Some(ModuleState::Failed)
                && !halted.contains(id)
        };
        let declared = self.required_hooks.lock().clone().into_iter();
        let failed = declared.filter(|(id, _)| has_failed(id)).map(|(module, required_hooks)| {
            Expect { module, outlook: Outlook::Later, required_hooks }
        });
        coming.chain(failed).filter(|it| !it.required_hooks.is_empty()).collect()
    }

    /// Reads the modules' files as they are now.
    pub fn plan(&self) -> Modules {
        let Plan { modules, problems, required_hooks } = Plan::load(&self.context.launcher);
        *self.problems.lock() = problems;
        *self.required_hooks.lock() = required_hooks;
        modules
    }

    /// Puts a module on the board, and starts it if it is enabled.
    pub fn enlist(&self, id: &ModuleId, module: Result<Module, String>) {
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
        self.forget_ended(id);
        board.list(id, Vec::new());
        board.show_down(id, state, detail);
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

    pub async fn stop(&self, id: &ModuleId) -> Result<Done, RpcError> {
        if self.supervised(id).is_none() {
            let modules = self.plan();
            modules.get(id).ok_or_else(|| self.unknown(id, modules.keys()))?;
        }
        self.halted.lock().insert(id.clone());
        self.end(id).await;
        Ok(Done {})
    }

    /// For a module whose folder is gone.
    pub async fn dismiss(&self, id: &ModuleId) {
        self.halted.lock().remove(id);
        self.end(id).await;
        self.forget_ended(id);
        self.context.board.unlist(id);
    }

    async fn end(&self, id: &ModuleId) {
        let watch = self.watches.lock().get(id).cloned();
        if let Some(watch) = watch {
            watch.end().await;
        }
        self.unheeded.lock().remove(id);
        let (module, required_hooks) = (id.clone(), Vec::new());
        self.context.expect(Expect { module, outlook: Outlook::Never, required_hooks }).await;
    }

    /// So that the same files, if they come back, count as new.
    fn forget_ended(&self, id: &ModuleId) {
        self.watches.lock().retain(|other, watch| other != id || !watch.ended.is_cancelled());
    }

    fn supervised(&self, id: &ModuleId) -> Option<Module> {
        self.watches.lock().get(id).map(|watch| watch.module.clone())
    }

    fn is_active(&self, id: &ModuleId) -> bool {
        self.watches.lock().get(id).is_some_and(Watch::is_active)
    }

    /// Gives the module a supervisor, which takes over once any earlier one has ended. The token
    /// that is returned says when it has.
    fn supervise(&self, module: Module) -> CancellationToken {
        let [stop, ended, begun] = std::array::from_fn(|_| CancellationToken::new());
        let watch = Watch { module: module.clone(), stop: stop.clone(), ended: ended.clone() };
        self.halted.lock().remove(&module.id);
        self.unheeded.lock().remove(&module.id);
        let earlier = self.watches.lock().insert(module.id.clone(), watch);
        let supervisor = Supervisor { context: self.context.clone(), module, stop };
        let beginning = begun.clone().drop_guard();
        tokio::spawn(async move {
            let _ending = ended.drop_guard();
            let Supervisor { context, module, .. } = &supervisor;
            context.expect(module.expected(Outlook::Soon)).await;
            if let Some(earlier) = earlier {
                earlier.end().await;
            }
            context.board.list(&module.id, module.manifest.depends_on.clone());
            drop(beginning);
            supervisor.run().await;
        });
        begun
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
