//! One Node process with its channels: starting it, and keeping it alive.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures_util::future::{ready, try_join_all};
use kite_home::{Home, Variables};
use kite_plugin_host::{FamilyLock, Host, NodeCommand, NodeProcess, Script, Secrets, scripts};
use kite_protocol::channel::AccountState;
use kite_protocol::{ErrorCode, RpcError};
use kite_sdk::{Backoff, Client, Router};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::account::{Account, STEADY};
use crate::board::Board;
use crate::config::{ChannelPlan, ProcessPlan};
use crate::inbound;
use crate::menu::menu;
use crate::outbound::Outbound;
use crate::plugins::Plugins;
use crate::wire::{AccountRef, Inbound, LinkChanged, Load, Setup};

const RESTART: Backoff = Backoff::new(Duration::from_millis(250), Duration::from_secs(60));
const LONGEST_LOAD: Duration = Duration::from_secs(120);

const MAIN: &str = "clawdbot-channels/node/main.ts";
const SCRIPTS: &[Script] = scripts!["clawdbot-channels":
    "main.ts",
    "openclaw-2026.9.6/channel.ts",
    "openclaw-2026.9.6/config.ts",
    "openclaw-2026.9.6/discord-commands.ts",
    "openclaw-2026.9.6/discord.ts",
    "openclaw-2026.9.6/divert.ts",
    "openclaw-2026.9.6/host.ts",
    "openclaw-2026.9.6/runtime.ts",
    "openclaw-2026.9.6/telegram-poller.ts",
    "openclaw-2026.9.6/telegram.ts",
    "openclaw-2026.9.6/unused.ts",
];

/// What every plugin process of one bridge runs on.
pub struct Ground {
    pub plugins: Plugins,
    home: Home,
    host: Host,
    cache: PathBuf,
    script: PathBuf,
    state: PathBuf,
    lock: Option<FamilyLock>,
}

impl Ground {
    pub fn new(home: &Home, host: Host, state: &Path, lock: Option<FamilyLock>) -> Result<Self> {
        let cache = kite_home::cache_dir()?;
        let script = kite_plugin_host::unpack_scripts(&cache, SCRIPTS)?.join(MAIN);
        let plugins = Plugins { bridge: home.channel_bridge(), host: host.dir().to_owned() };
        Ok(Self { plugins, home: home.clone(), host, cache, script, state: state.to_owned(), lock })
    }
}

pub struct Process {
    ground: Arc<Ground>,
    plan: ProcessPlan,
    variables: Variables,
    secrets: Secrets,
    board: Board,
    accounts: Arc<BTreeMap<AccountRef, Account>>,
}

impl Process {
    pub fn new(ground: Arc<Ground>, plan: ProcessPlan, variables: Variables, board: Board) -> Self {
        let secrets = plan.secrets();
        let account =
            |plan| Account::new(plan, ground.home.clone(), board.clone(), secrets.clone());
        let accounts = plan.accounts().map(|it| (it.id.clone(), account(it.clone()))).collect();
        Self { ground, plan, variables, secrets, board, accounts: Arc::new(accounts) }
    }

    /// Runs the process, and another whenever it dies, until `stop`.
    pub async fn keep_alive(self, kernel: Client, outbound: Outbound, stop: CancellationToken) {
        self.set_states(AccountState::Starting, None);
        let mut restart = RESTART;
        loop {
            let started = Instant::now();
            let cause = match self.spawn(self.router(&kernel)) {
                Ok(node) => {
                    let fault = stop.run_until_cancelled(self.serve(&node, &outbound)).await;
                    outbound.disconnect(self.accounts.keys()).await;
                    let ending = node.stop().await;
                    let Some(fault) = fault else { return };
                    fault.unwrap_or_else(|| format!("the plugins' process ended ({ending})"))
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
        let Ground { host, cache, script, state, lock, .. } = &*self.ground;
        let mut env = BTreeMap::new();
        let discord_api = "DISCORD_API_URL";
        env.extend(self.variables.get(discord_api).map(|url| (discord_api.into(), url)));
        env.extend(self.plan.env.clone());
        let (variables, secrets, lock) = (&self.variables, &self.secrets, lock.as_ref());
        NodeCommand { host, cache, script, state, variables, env: &env, secrets, lock }
            .spawn(router)
    }

    /// Loads the plugins, and returns the accounts of those that loaded. The others have failed.
    pub async fn load(&self, node: &Client) -> Result<Vec<&Account>, RpcError> {
        let set_up = node.call(&self.setup()).await;
        let mut loaded = Vec::new();
        for ChannelPlan { plugin, accounts } in &self.plan.channels {
            let accounts = accounts.iter().filter_map(|plan| self.accounts.get(&plan.id));
            let load = Load { channel: plugin.channel.clone() };
            let outcome = if set_up.is_ok() { node.call(&load).await } else { set_up.clone() };
            match outcome {
                Ok(()) => loaded.extend(accounts),
                Err(gone) if gone.code == ErrorCode::UNAVAILABLE => return Err(gone),
                Err(RpcError { message, .. }) => {
                    let version = self.ground.host.dialect().version();
                    let detail = format!(
                        "the plugin did not load: {message}. Install one made for OpenClaw {version}"
                    );
                    accounts.for_each(|it| it.set_state(AccountState::Failed, Some(&detail)));
                }
            }
        }
        Ok(loaded)
    }

    /// Returns when the process is of no more use, with the reason unless it simply died.
    async fn serve(&self, process: &NodeProcess, outbound: &Outbound) -> Option<String> {
        let node = process.client();
        let work = async {
            let accounts = timeout(LONGEST_LOAD, self.load(&node))
                .await
                .context("the plugins did not load in time")??;
            for account in &accounts {
                outbound.connect(&account.plan, node.clone(), self.secrets.clone());
            }
            try_join_all(accounts.iter().map(|account| account.keep_connected(&node))).await?;
            anyhow::Ok(())
        };
        tokio::select! {
            biased;
            () = process.lost() => None,
            Err(fault) = work => Some(fault.to_string()),
        }
    }

    fn router(&self, kernel: &Client) -> Router {
        let (accounts, board, kernel) = (self.accounts.clone(), self.board.clone(), kernel.clone());
        let receive = move |heard: Inbound, _| {
            let bot = board.status(&heard.to).and_then(|status| status.bot);
            let account = accounts.get(&heard.to);
            let message =
                account.and_then(|it| inbound::translate(heard, &it.plan, bot.as_deref()));
            let kernel = kernel.clone();
            async move {
                if let Some(message) = message {
                    inbound::publish(&kernel, &message).await;
                }
                Ok(())
            }
        };
        let accounts = self.accounts.clone();
        Router::new().method(receive).method(move |LinkChanged { of, link }, _| {
            if let Some(account) = accounts.get(&of) {
                account.link.send_replace(link);
            }
            ready(Ok(()))
        })
    }

    fn setup(&self) -> Setup {
        Setup {
            host: self.ground.host.package(),
            plugins: self.plan.channels.iter().map(|channel| channel.plugin.clone()).collect(),
            commands: menu(),
        }
    }

    fn set_states(&self, state: AccountState, detail: Option<&str>) {
        self.accounts.values().for_each(|account| account.set_state(state, detail));
    }
}
