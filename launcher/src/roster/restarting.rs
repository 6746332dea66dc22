//! Starts a module anew, on request or because its files have changed.

use std::future::ready;

use kite_home::Startup;
use kite_protocol::launcher::ModuleState;
use kite_protocol::{Done, ModuleId, RpcError};

use super::Roster;
use crate::news::News;
use crate::plan::{Module, Modules};
use crate::{command, installing};

impl Roster {
    /// A module whose files have a fault is left as it is.
    pub async fn restart(&self, id: &ModuleId) -> Result<Done, RpcError> {
        let mut modules = self.plan();
        let module = modules.remove(id).ok_or_else(|| self.unknown(id, modules.keys()))?;
        let module = module.map_err(|fault| cannot_start(id, &fault))?;
        if module.manifest.state == Startup::Disabled {
            let file = module.state_file(&self.context.launcher.home);
            let message =
                format!("{id} is disabled; set its `state` to enabled in {}", file.display());
            return Err(RpcError::forbidden(message));
        }
        self.enlist_needs(&module, &mut modules);
        if self.is_running(id) {
            let installed = command::prepare(&self.context.launcher, &module, self.progress(id));
            installed.await.map_err(|error| cannot_start(id, &format!("{error:#}")))?;
        }
        self.replace(module).await?;

        let board = &self.context.board;
        board.wait_until(|entries| entries.is_settled(id)).await;
        match board.read(|entries| entries.status(id)) {
            Some(status) if status.state != ModuleState::Running => {
                let detail = status.detail.unwrap_or_else(|| "it was stopped".into());
                Err(RpcError::failed(format!("{id} is not running: {detail}")))
            }
            _ => Ok(Done {}),
        }
    }

    /// Follows a change in a module's files. One that the operator has stopped stays so.
    pub async fn reload(&self, id: &ModuleId, module: Result<Module, String>) {
        let (last, is_active) = (self.supervised(id), self.is_active(id));
        let is_built_in = last.as_ref().is_some_and(|it| it.folder.is_none());
        let is_new = |module: &Module| {
            self.supervised(id).is_none_or(|it| it.fingerprint != module.fingerprint)
        };
        self.unheeded.lock().remove(id);
        match module {
            _ if self.closed.is_cancelled() || self.halted.lock().contains(id) => {}
            _ if last.is_some_and(|it| it.manifest.reload == Some(false)) => {
                self.apply_settings(id).await;
            }
            Ok(module) if !is_new(&module) => self.apply_settings(id).await,
            Ok(module) if module.manifest.state == Startup::Disabled => {
                self.end(id).await;
                self.enlist(id, Ok(module));
            }
            module if !is_active => self.enlist(id, module),
            // The fault is in kite.json, and is told as that.
            Err(_) if is_built_in => {}
            Err(fault) => self.leave_running(id, &fault),
            Ok(module) => {
                if let Err(fault) = self.install_beside(&module).await {
                    return self.leave_running(id, &format!("{fault:#}"));
                }
                // A restart by hand may have come meanwhile.
                if is_new(&module) {
                    self.context.desk.tell(News::Notice(format!("Reloading {id}.")));
                    if let Err(error) = self.replace(module).await {
                        self.leave_running(id, &error.message);
                    }
                }
            }
        }
    }

    /// The process that runs goes on meanwhile, and for good if the install fails.
    async fn install_beside(&self, module: &Module) -> anyhow::Result<()> {
        let (context, id) = (&self.context, &module.id);
        if self.is_running(id) {
            let complain = |cause: String| {
                self.leave_running(id, &cause);
                ready(())
            };
            installing::patiently(&context.launcher, module, self.progress(id), complain).await?;
        }
        Ok(())
    }

    fn leave_running(&self, id: &ModuleId, fault: &str) {
        let problem = format!("{id} runs on as it was: {fault}");
        self.unheeded.lock().insert(id.clone(), problem.clone());
        self.context.desk.tell_once(problem);
    }

    fn progress(&self, id: &ModuleId) -> impl Fn(String) {
        move |text| self.context.desk.tell(News::Notice(format!("Module {id}: {text}")))
    }

    fn is_running(&self, id: &ModuleId) -> bool {
        self.context.board.read(|entries| entries.state(id)) == Some(ModuleState::Running)
    }

    async fn replace(&self, module: Module) -> Result<(), RpcError> {
        let (context, id) = (&self.context, &module.id);
        if self.closed.is_cancelled() {
            return Err(RpcError::unavailable("Kite is stopping"));
        }
        // The others run by their files as those were when they started.
        if let Some(cycle) = context.board.read(|it| it.cycle_with(id, &module.manifest.depends_on))
        {
            let restart = context.launcher.home.command("restart");
            return Err(RpcError::failed(format!(
                "among the running modules {cycle}, and run: {restart}"
            )));
        }
        self.supervise(module).cancelled().await;
        Ok(())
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
}

fn cannot_start(id: &ModuleId, fault: &str) -> RpcError {
    RpcError::failed(format!("{id} cannot start: {fault}"))
}
