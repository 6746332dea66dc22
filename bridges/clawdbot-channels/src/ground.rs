//! What the plugin processes run on: each host, fetched when a channel first needs it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use kite_home::{Home, Variables};
use kite_plugin_host::{
    Dialect, FamilyLock, Host, LOADER, NodeCommand, NodeProcess, Script, Secrets, scripts,
};
use kite_sdk::Router;
use tokio::sync::OnceCell;

use crate::menu::menu;
use crate::wire::{HostedPlugin, Setup};

const MAIN: &str = "clawdbot-channels/node/main.ts";
const SCRIPTS: &[Script] = scripts!["clawdbot-channels":
    "actions.ts",
    "alias.ts",
    "attachments.ts",
    "buttons.ts",
    "channel.ts",
    "channels.ts",
    "clawdbot-2026.1.24/context.ts",
    "clawdbot-2026.1.24/discord-gateway.ts",
    "clawdbot-2026.1.24/discord.ts",
    "clawdbot-2026.1.24/divert.ts",
    "clawdbot-2026.1.24/files.ts",
    "clawdbot-2026.1.24/host.ts",
    "clawdbot-2026.1.24/retries.ts",
    "clawdbot-2026.1.24/telegram-poller.ts",
    "clawdbot-2026.1.24/telegram.ts",
    "contract.ts",
    "dialling.ts",
    "discord-buttons.ts",
    "discord-commands.ts",
    "failure.ts",
    "held.ts",
    "inbound.ts",
    "main.ts",
    "openclaw-2026.9.6/config.ts",
    "openclaw-2026.9.6/discord.ts",
    "openclaw-2026.9.6/divert.ts",
    "openclaw-2026.9.6/host.ts",
    "openclaw-2026.9.6/runtime.ts",
    "openclaw-2026.9.6/slack.ts",
    "openclaw-2026.9.6/telegram-poller.ts",
    "openclaw-2026.9.6/telegram.ts",
    "openclaw-2026.9.6/unused.ts",
    "outbound.ts",
    "register.ts",
    "status.ts",
    "telegram-buttons.ts",
    "telegram-files.ts",
    "visits.ts",
    "webhooks.ts",
];

/// Tells someone who waits what is going on.
pub type Show<'a> = &'a (dyn Fn(String) + Sync);

pub struct Grounds {
    pub home: Home,
    data: PathBuf,
    /// Whether accounts connect from here, which they must never do twice at once.
    connects: bool,
    prepared: BTreeMap<Dialect, OnceCell<Arc<Ground>>>,
}

impl Grounds {
    /// For the bridge. Plugins keep their state in `data`.
    pub fn to_connect(home: &Home, data: &Path) -> Self {
        Self { connects: true, ..Self::to_look(home, data) }
    }

    /// For a command, which may run beside the bridge.
    pub fn to_look(home: &Home, data: &Path) -> Self {
        let prepared = Dialect::ALL.map(|dialect| (dialect, OnceCell::new())).into();
        Self { home: home.clone(), data: data.to_owned(), connects: false, prepared }
    }

    pub fn prepared(&self, dialect: Dialect) -> Option<Arc<Ground>> {
        self.prepared[&dialect].get().cloned()
    }

    pub async fn prepare(&self, dialect: Dialect, show: Show<'_>) -> Result<Arc<Ground>> {
        self.prepared[&dialect].get_or_try_init(|| self.fetch(dialect, show)).await.cloned()
    }

    async fn fetch(&self, dialect: Dialect, show: Show<'_>) -> Result<Arc<Ground>> {
        let (cache, mut step) = (kite_home::cache_dir()?, None);
        let host = kite_plugin_host::provision(&cache, dialect, |progress| {
            if step.replace(progress.step) != Some(progress.step) {
                show(progress.step.to_string());
            }
        })
        .await?;
        let script = kite_plugin_host::unpack_scripts(&cache, &[LOADER, SCRIPTS].concat())?;
        let state = self.data.join(dialect.package());
        let lock = if self.connects { Some(lock(&state, show).await?) } else { None };
        Ok(Arc::new(Ground { host, cache, script: script.join(MAIN), state, lock }))
    }
}

/// A killed bridge's Node may still be polling. It holds this lock until it is gone.
async fn lock(state: &Path, show: Show<'_>) -> Result<FamilyLock> {
    let path = state.with_extension("lock");
    let waiting = || show(format!("waiting for the process that holds {}", path.display()));
    (FamilyLock::acquire(&path, waiting).await)
        .with_context(|| format!("cannot lock {}", path.display()))
}

pub struct Ground {
    pub host: Host,
    pub cache: PathBuf,
    /// Its path changes whenever Kite's scripts do.
    pub script: PathBuf,
    state: PathBuf,
    lock: Option<FamilyLock>,
}

impl Ground {
    /// The same, with a state folder that no account uses.
    pub fn aside(&self, state: &Path) -> Self {
        let Self { host, cache, script, .. } = self;
        let (host, cache, script) = (host.clone(), cache.clone(), script.clone());
        Self { host, cache, script, state: state.to_owned(), lock: None }
    }

    /// Those that its processes run from and work in.
    pub fn folders(&self) -> Vec<&Path> {
        let node = self.host.node().ancestors().nth(2);
        [self.cache.as_path(), self.host.dir(), &self.state].into_iter().chain(node).collect()
    }

    pub fn spawn(
        &self,
        variables: &Variables,
        env: &BTreeMap<String, String>,
        secrets: &Secrets,
        router: Router,
    ) -> Result<NodeProcess> {
        let Self { host, cache, script, state, lock } = self;
        let discord_api = "DISCORD_API_URL";
        let discord_api = variables.get(discord_api).map(|url| (discord_api.into(), url));
        let (env, lock) = (&discord_api.into_iter().chain(env.clone()).collect(), lock.as_ref());
        NodeCommand { host, cache, script, state, variables, env, secrets, lock }.spawn(router)
    }

    pub fn setup(&self, plugins: Vec<HostedPlugin>) -> Setup {
        Setup { dialect: self.host.dialect(), host: self.host.package(), plugins, commands: menu() }
    }
}
