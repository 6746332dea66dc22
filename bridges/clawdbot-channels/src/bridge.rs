//! Follows `config.json`, and keeps running the processes that it calls for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use kite_home::{FileError, Home, Watched};
use kite_plugin_host::Fleet;
use kite_protocol::AgentId;
use kite_protocol::channel::AccountState;
use kite_sdk::{Backoff, Module};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::blame::{Blame, Loss};
use crate::board::Board;
use crate::config::{Config, Plan, ProcessPlan, agents};
use crate::ground::Grounds;
use crate::outbound::Outbound;
use crate::plugins::{Fact, Need, Plugins};
use crate::process::Process;
use crate::relay::Relay;
use crate::webhooks::Webhooks;
use crate::wire::AccountRef;

const SAVE_CHECK: Duration = Duration::from_millis(250);
const NEED_RETRY: Backoff = Backoff::new(Duration::from_secs(5), Duration::from_secs(300));

/// What changes the plan, besides a save.
pub enum News {
    Met(Fact),
    Lost(Loss),
}

pub struct Bridge {
    home: Home,
    board: Board,
    relay: Relay,
    config: Watched<Config>,
    grounds: Arc<Grounds>,
    plugins: Plugins,
    blame: Blame,
    news: mpsc::UnboundedReceiver<News>,
    /// The tasks that meet what the plan waits for.
    errands: BTreeMap<Need, AbortOnDropHandle<()>>,
    running: Fleet<ProcessPlan>,
}

impl Bridge {
    /// Lists the configured accounts at once, so that the first registration has their channels.
    pub fn new(
        module: &Module,
        home: Home,
        board: Board,
        outbound: Outbound,
        webhooks: Webhooks,
    ) -> Self {
        let config = Config::watch(&home);
        board.list(&config.get().map(|config| config.accounts()).unwrap_or_default());
        let (tell, news) = mpsc::unbounded_channel();
        Self {
            relay: Relay { kernel: module.client(), outbound, webhooks, bridge: tell },
            grounds: Arc::new(Grounds::to_connect(&home, module.data_dir())),
            plugins: Plugins::new(&home),
            blame: Blame::default(),
            errands: BTreeMap::new(),
            running: Fleet::default(),
            home,
            board,
            config,
            news,
        }
    }

    pub async fn run(mut self, stop: &CancellationToken) {
        stop.run_until_cancelled(self.follow_config()).await;
        self.running.keep_only(&[]).await;
    }

    async fn follow_config(&mut self) {
        let mut seen: Option<(Arc<Config>, BTreeSet<AgentId>)> = None;
        let (mut in_force, mut refusal, mut has_news) = (None::<Arc<Config>>, None, false);
        loop {
            let (loaded, agents) = (self.config.current(), agents(&self.home));
            if let Ok(config) = loaded.value {
                let is_saved =
                    !seen.as_ref().is_some_and(|it| Arc::ptr_eq(&it.0, &config) && it.1 == agents);
                if is_saved {
                    self.plugins.forget_failures();
                }
                if is_saved || has_news {
                    refusal = self.apply(&config).await.err();
                    match (&refusal, &in_force) {
                        (None, _) => in_force = Some(config.clone()),
                        // A refused save must not keep a failing channel from being isolated.
                        (Some(_), Some(last)) if has_news => drop(self.apply(last).await),
                        _ => {}
                    }
                }
                seen = Some((config, agents));
            }
            let suffix =
                if self.running.is_empty() { "" } else { " (the last settings still hold)" };
            let fault = loaded.error.as_ref().or(refusal.as_ref());
            self.board.set_problem(fault.map(|fault| format!("{fault}{suffix}")));
            has_news = self.await_news().await;
        }
    }

    /// Returns whether any came before it was time to look at the files again.
    async fn await_news(&mut self) -> bool {
        match timeout(SAVE_CHECK, self.news.recv()).await {
            Ok(Some(News::Met(fact))) => self.plugins.learn(fact),
            Ok(Some(News::Lost(loss))) => self.blame.record(loss, Instant::now()),
            _ => return self.blame.forgive(Instant::now()),
        }
        true
    }

    /// Restarts the processes whose plan changed. A save that would break a running account is
    /// refused whole.
    async fn apply(&mut self, config: &Config) -> Result<(), FileError> {
        let Plan { processes, disabled, faults, waiting } =
            Plan::new(config, &self.plugins, &self.blame);
        let running = || self.running.plans().flat_map(ProcessPlan::accounts);
        if let Some(fault) = running().find_map(|account| faults.get(&account.id)) {
            return Err(fault.clone());
        }

        self.running.keep_only(&processes).await;
        self.board.list(&config.accounts());
        self.board.show_idle(&disabled, &faults);
        self.relay.webhooks.keep_only(&processes);
        self.errands.retain(|need, task| waiting.contains_key(need) && !task.is_finished());
        for (need, accounts) in waiting {
            if !self.errands.contains_key(&need) {
                self.errands.insert(need.clone(), self.meet(need, accounts));
            }
        }
        for plan in processes {
            if let Some(ground) =
                self.grounds.prepared(plan.host).filter(|_| !self.running.runs(&plan))
            {
                let (board, relay) = (self.board.clone(), self.relay.clone());
                let process = Process::new(ground, plan.clone(), config, board);
                self.running.start(plan, |stop| process.keep_alive(relay, stop));
            }
        }
        Ok(())
    }

    fn meet(&self, need: Need, accounts: Vec<AccountRef>) -> AbortOnDropHandle<()> {
        let (grounds, board) = (self.grounds.clone(), self.board.clone());
        let bridge = self.relay.bridge.clone();
        AbortOnDropHandle::new(tokio::spawn(async move {
            let show = |state, detail: String| {
                accounts.iter().for_each(|id| board.set_state(id, state, Some(detail.clone())));
            };
            let mut retry = NEED_RETRY;
            loop {
                match need.meet(&grounds, &|detail| show(AccountState::Starting, detail)).await {
                    Ok(fact) => return drop(bridge.send(News::Met(fact))),
                    Err(error) => {
                        show(AccountState::Degraded, format!("{error:#}; Kite keeps trying"))
                    }
                }
                retry.wait().await;
            }
        }))
    }
}
