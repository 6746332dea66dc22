//! Follows `config.json`, and keeps running the processes that it calls for.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use kite_home::{FileError, Home, Watched};
use kite_plugin_host::{Dialect, FamilyLock, Fleet};
use kite_protocol::AgentId;
use kite_protocol::channel::AccountState;
use kite_sdk::{Backoff, Client, Module};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::board::Board;
use crate::config::{Config, Plan, ProcessPlan, agents};
use crate::outbound::Outbound;
use crate::process::{Ground, Process};

const SAVE_CHECK: Duration = Duration::from_millis(250);
const PROVISION_RETRY: Backoff = Backoff::new(Duration::from_secs(5), Duration::from_secs(300));

pub struct Bridge {
    home: Home,
    data: PathBuf,
    kernel: Client,
    board: Board,
    outbound: Outbound,
    config: Watched<Config>,
    /// Prepared when the first channel needs it.
    ground: Option<Arc<Ground>>,
    running: Fleet<ProcessPlan>,
}

impl Bridge {
    /// Lists the configured accounts at once, so that the first registration has their channels.
    pub fn new(module: &Module, home: Home, board: Board, outbound: Outbound) -> Self {
        let config = Config::watch(&home);
        board.list(&config.get().map(|config| config.accounts()).unwrap_or_default());
        let (data, kernel) = (module.data_dir().to_owned(), module.client());
        Self {
            home,
            data,
            kernel,
            board,
            outbound,
            config,
            ground: None,
            running: Fleet::default(),
        }
    }

    pub async fn run(mut self, stop: &CancellationToken) {
        stop.run_until_cancelled(self.follow_config()).await;
        self.running.keep_only(&[]).await;
    }

    async fn follow_config(&mut self) {
        let mut seen: Option<(Arc<Config>, BTreeSet<AgentId>)> = None;
        let mut refusal = None;
        loop {
            let (loaded, agents) = (self.config.current(), agents(&self.home));
            if let Ok(config) = loaded.value
                && !seen.as_ref().is_some_and(|it| Arc::ptr_eq(&it.0, &config) && it.1 == agents)
            {
                refusal = self.apply(&config).await.err();
                seen = Some((config, agents));
            }
            let in_force =
                if self.running.is_empty() { "" } else { " (the last settings still hold)" };
            let fault = loaded.error.as_ref().or(refusal.as_ref());
            self.board.set_problem(fault.map(|fault| format!("{fault}{in_force}")));
            sleep(SAVE_CHECK).await;
        }
    }

    /// Restarts the processes whose plan changed. A save that would break a running account is
    /// refused whole.
    async fn apply(&mut self, config: &Config) -> Result<(), FileError> {
        if config.channels.is_empty() {
            self.running.keep_only(&[]).await;
            self.board.list(&[]);
            return Ok(());
        }
        let ground = self.ground(config).await;
        let Plan { processes, disabled, faults } = Plan::new(config, &ground.plugins);
        let running = || self.running.plans().flat_map(ProcessPlan::accounts);
        if let Some(fault) = running().find_map(|account| faults.get(&account.id)) {
            return Err(fault.clone());
        }

        self.running.keep_only(&processes).await;
        self.board.list(&config.accounts());
        self.board.show_idle(&disabled, &faults);
        for plan in processes {
            if !self.running.runs(&plan) {
                let (variables, board) = (config.variables.clone(), self.board.clone());
                let process = Process::new(ground.clone(), plan.clone(), variables, board);
                let (kernel, outbound) = (self.kernel.clone(), self.outbound.clone());
                self.running.start(plan, |stop| process.keep_alive(kernel, outbound, stop));
            }
        }
        Ok(())
    }

    async fn ground(&mut self, config: &Config) -> Arc<Ground> {
        if let Some(ground) = &self.ground {
            return ground.clone();
        }
        let accounts = config.accounts();
        self.board.list(&accounts);
        let show = |state, detail: String| {
            accounts.iter().for_each(|id| self.board.set_state(id, state, Some(detail.clone())));
        };
        let mut retry = PROVISION_RETRY;
        let ground = loop {
            match self.prepare(|detail| show(AccountState::Starting, detail)).await {
                Ok(ground) => break ground,
                Err(error) => show(AccountState::Degraded, format!("{error:#}; Kite keeps trying")),
            }
            retry.wait().await;
        };
        self.ground.insert(Arc::new(ground)).clone()
    }

    async fn prepare(&self, show: impl Fn(String) + Sync) -> Result<Ground> {
        let mut step = None;
        let host =
            kite_plugin_host::provision(&kite_home::cache_dir()?, Dialect::OpenClaw, |progress| {
                if step.replace(progress.step) != Some(progress.step) {
                    show(progress.step.to_string());
                }
            })
            .await?;

        // A killed bridge's Node may still be polling. It holds this lock until it is gone.
        let path = self.data.join("plugins.lock");
        let waiting = || show(format!("waiting for the process that holds {}", path.display()));
        let lock = (FamilyLock::acquire(&path, waiting).await)
            .with_context(|| format!("cannot lock {}", path.display()))?;
        Ground::new(&self.home, host, &self.data.join("openclaw"), Some(lock))
    }
}
