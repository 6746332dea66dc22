//! Starts a Node process for some plugins, and calls into them within time limits.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use anyhow::Result;
use kite_home::Variables;
use kite_plugin_host::{Host, LOADER, NodeCommand, NodeProcess, Script, Secrets, scripts};
use kite_protocol::tool::Context;
use kite_protocol::{AgentId, ChannelId, ErrorCode, PeerId, Role, RpcError};
use kite_sdk::{Client, Router};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::Notify;
use tokio::time::timeout;

use crate::context::ToolContext;
use crate::plan::Plugin;
use crate::wire::{self, Load, Loaded, Setup};

const LONGEST_LOAD: Duration = Duration::from_secs(60);
const MAIN: &str = "clawdbot-skills/node/main.ts";
const SCRIPTS: &[Script] = scripts!["clawdbot-skills": "clawdbot-2026.1.24/memory.ts", "hosts.ts", "main.ts", "plugin.ts", "tools.ts"];

/// Where the plugins keep their state, within the module's data folder.
pub fn state_folder(data: &Path) -> PathBuf {
    data.join("openclaw")
}

/// What every plugin process of one host runs on.
pub struct Ground {
    host: Host,
    cache: PathBuf,
    script: PathBuf,
    state: PathBuf,
}

impl Ground {
    pub fn new(host: Host, data: &Path) -> Result<Self> {
        let cache = kite_home::cache_dir()?;
        let script = kite_plugin_host::unpack_scripts(&cache, &[LOADER, SCRIPTS].concat())?;
        Ok(Self { host, cache, script: script.join(MAIN), state: state_folder(data) })
    }

    pub async fn spawn(
        &self,
        plugins: &[Arc<Plugin>],
        variables: &Variables,
        router: Router,
    ) -> Result<NodeProcess> {
        let Self { host, cache, script, state } = self;
        let env = &plugins.iter().flat_map(|plugin| plugin.options.env.clone()).collect();
        let secrets = &plugins.iter().flat_map(|plugin| plugin.secrets()).collect();
        let command =
            NodeCommand { host, cache, script, state, variables, env, secrets, lock: None };
        let process = command.spawn(router)?;

        let setup =
            Setup { dialect: host.dialect(), host: host.package(), state_dir: state.clone() };
        match timeout(LONGEST_LOAD, process.client().call(&setup)).await {
            Ok(Ok(())) => Ok(process),
            Ok(Err(error)) => {
                anyhow::bail!("Node did not start ({}): {error}", process.stop().await)
            }
            Err(_) => anyhow::bail!("Node did not start in time"),
        }
    }

    /// Factories are shown an owner, who gets every tool, and folders that are nobody's.
    pub async fn load(&self, line: &Line, start_services: bool) -> Result<Loaded, RpcError> {
        let Plugin { package, config, options, host, may_move, .. } = &*line.plugin;
        let nobody = Context {
            peer_identity: PeerId::operator(),
            agent_identity: "survey".parse::<AgentId>()?,
            role: Role::owner(),
            is_owner: true,
            channel: ChannelId::cli(),
            account: None,
            chat: None,
            session: None,
            sender: None,
            message_id: None,
            workspace: self.state.join("tmp"),
        };
        let load = Load {
            id: &package.id,
            name: &package.name,
            version: &package.version,
            root_dir: &package.folder,
            entries: &package.entries,
            config,
            host_config: &options.host_config,
            probe: ToolContext::new(&nobody, package.dialect, &self.state),
            start_services,
            strict: *may_move,
        };
        let mut loaded: Loaded = line.call(wire::LOAD, &load, LONGEST_LOAD).await?;
        loaded.host = Some(*host);
        for tool in &mut loaded.tools {
            tool.optional |= package.declared_tools.get(&tool.name) == Some(&true);
        }
        Ok(loaded)
    }
}

/// The way to one plugin in one run of a process.
pub struct Line {
    pub plugin: Arc<Plugin>,
    node: Client,
    secrets: Secrets,
    unanswered: AtomicUsize,
    /// Tells the process's keeper that a call has run out of time.
    overdue: Arc<Notify>,
}

impl Line {
    pub fn new(plugin: Arc<Plugin>, node: Client, overdue: Arc<Notify>) -> Self {
        let secrets = plugin.secrets().into_iter().collect();
        Self { plugin, node, secrets, unanswered: AtomicUsize::new(0), overdue }
    }

    pub async fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        params: &impl Serialize,
        limit: Duration,
    ) -> Result<T, RpcError> {
        let id = self.plugin.id();
        self.unanswered.fetch_add(1, Relaxed);
        match timeout(limit, self.node.call_method(method, params)).await {
            Err(_) => {
                self.overdue.notify_one();
                Err(RpcError::timeout(&format!("the plugin {id}"), limit))
            }
            Ok(Err(RpcError { code: ErrorCode::UNAVAILABLE, .. })) => Err(RpcError::unavailable(
                format!("the process of {id} ended, so the outcome of this call is not known"),
            )),
            Ok(answer) => {
                self.unanswered.fetch_sub(1, Relaxed);
                answer.map_err(|error| RpcError::failed(self.secrets.mask(&error.message)))
            }
        }
    }

    /// Whether it has left a call unanswered, and so may be what ended or froze its process.
    pub fn is_suspect(&self) -> bool {
        self.unanswered.load(Relaxed) > 0
    }
}
