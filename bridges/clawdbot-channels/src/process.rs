//! One Node process with its channels: starting it, and keeping it alive.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::future::{join_all, try_join_all};
use kite_home::{Home, Variables};
use kite_plugin_host::{NodeProcess, Secrets};
use kite_protocol::channel::AccountState;
use kite_protocol::{ErrorCode, RpcError};
use kite_sdk::{Backoff, Client, Router};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::account::{Account, STEADY};
use crate::blame::{Loss, LossKind};
use crate::board::Board;
use crate::bridge::News;
use crate::config::{ChannelPlan, Config, ProcessPlan};
use crate::confine;
use crate::ground::Ground;
use crate::outbound::Outbound;
use crate::plugins::load_fault;
use crate::relay::{Accounts, Relay};
use crate::wire::{Load, Offer};

const RESTART: Backoff = Backoff::new(Duration::from_millis(250), Duration::from_secs(60));
/// For one plugin. The first load of one in TypeScript transpiles it.
pub const LONGEST_LOAD: Duration = Duration::from_secs(90);

pub struct Process {
    ground: Arc<Ground>,
    plan: ProcessPlan,
    home: Home,
    variables: Variables,
    secrets: Secrets,
    accounts: Accounts,
}

impl Process {
    pub fn new(ground: Arc<Ground>, plan: ProcessPlan, config: &Config, board: Board) -> Self {
        let (home, variables, secrets) =
            (config.home.clone(), config.variables.clone(), plan.secrets());
        let account = |plan| Account::new(plan, home.clone(), board.clone(), secrets.clone());
        let accounts = plan.accounts().map(|it| (it.id.clone(), account(it.clone()))).collect();
        Self { ground, plan, home, variables, secrets, accounts: Arc::new(accounts) }
    }

    /// Runs the process, and another whenever it dies or freezes, until `stop`.
    pub async fn keep_alive(self, relay: Relay, stop: CancellationToken) {
        self.set_states(AccountState::Starting, None);
        let mut restart = RESTART;
        loop {
            let started = Instant::now();
            let cause = match self.run(&relay, &stop).await {
                Ok(None) => return,
                Ok(Some(loss)) => {
                    let _ = relay.bridge.send(News::Lost(loss.clone()));
                    loss.cause
                }
                Err(error) => format!("{error:#}"),
            };
            let detail = format!("{cause}; Kite starts it again. The bridge's log has more");
            self.set_states(AccountState::Degraded, Some(&detail));
            if started.elapsed() > STEADY {
                restart.reset();
            }
            if stop.run_until_cancelled(restart.wait()).await.is_none() {
                return;
            }
        }
    }

    pub fn spawn(&self, router: Router) -> Result<NodeProcess> {
        let Self { ground, plan, home, variables, secrets, .. } = self;
        let start = || ground.spawn(variables, &plan.env, secrets, router);
        if plan.channels.iter().all(|channel| channel.plugin.code.official) {
            return start();
        }
        confine::reading_only(&confine::readable(plan, home, variables, &ground.folders())?, start)
    }

    /// Loads the plugins, and returns the accounts of those that loaded. The others have failed. An
    /// error means that the process is of no more use.
    pub async fn load(&self, node: &Client) -> Result<Vec<(&Account, Offer)>, LossKind> {
        let plugins = self.plan.channels.iter().map(|channel| channel.plugin.clone()).collect();
        let set_up = node.call(&self.ground.setup(plugins)).await;
        if matches!(set_up, Err(RpcError { code: ErrorCode::UNAVAILABLE, .. })) {
            return Err(LossKind::Ended);
        }
        let mut loaded = Vec::new();
        for ChannelPlan { plugin, accounts } in &self.plan.channels {
            let accounts = accounts.iter().filter_map(|plan| self.accounts.get(&plan.id));
            let load = async {
                set_up.clone()?;
                node.call(&Load { channel: plugin.channel.clone() }).await
            };
            match timeout(LONGEST_LOAD, load).await {
                Ok(Ok(offer)) => loaded.extend(accounts.map(|account| (account, offer.clone()))),
                Err(_) | Ok(Err(RpcError { code: ErrorCode::UNAVAILABLE, .. })) => {
                    return Err(LossKind::WhileLoading(plugin.channel.clone()));
                }
                Ok(Err(RpcError { message, .. })) => {
                    let fault = load_fault(&plugin.code, &[(self.plan.host, message)], &self.home);
                    accounts.for_each(|it| it.set_state(AccountState::Failed, Some(&fault)));
                }
            }
        }
        Ok(loaded)
    }

    /// Runs one process. `None` means that it was asked to stop.
    async fn run(&self, relay: &Relay, stop: &CancellationToken) -> Result<Option<Loss>> {
        let node = Arc::new(OnceLock::new());
        let process = self.spawn(relay.router(&self.accounts, &self.secrets, node.clone()))?;
        node.get_or_init(|| process.client());

        let kind = stop.run_until_cancelled(self.serve(&process, &relay.outbound)).await;
        relay.outbound.disconnect(self.accounts.keys()).await;
        if kind.is_none() {
            let node = process.client();
            join_all(self.accounts.values().map(|account| account.leave(&node))).await;
        }
        let ending = process.stop().await;
        Ok(kind.map(|kind| {
            let cause = match &kind {
                LossKind::Ended => format!("the plugins' process ended ({ending})"),
                LossKind::Froze => "the plugins' process froze".into(),
                LossKind::WhileLoading(channel) => {
                    format!("the plugins' process did not get through loading {channel} ({ending})")
                }
            };
            let channels = self.plan.channels.iter().map(|it| it.plugin.channel.clone()).collect();
            Loss { channels, kind, cause }
        }))
    }

    /// Returns when the process is of no more use.
    async fn serve(&self, process: &NodeProcess, outbound: &Outbound) -> LossKind {
        let node = process.client();
        let accounts = match self.load(&node).await {
            Ok(accounts) => accounts,
            Err(loss) => return loss,
        };
        for (account, offer) in &accounts {
            outbound.connect(&account.plan, offer, node.clone(), self.secrets.clone());
        }
        let connected = accounts.iter().map(|(account, _)| account.keep_connected(&node));
        tokio::select! {
            () = process.lost() => LossKind::Ended,
            Err(_) = try_join_all(connected) => LossKind::Ended,
            () = process.frozen() => LossKind::Froze,
        }
    }

    fn set_states(&self, state: AccountState, detail: Option<&str>) {
        self.accounts.values().for_each(|account| account.set_state(state, detail));
    }
}
