//! The messages on the pipe to Node. `node/wire.ts` mirrors them.

use std::path::PathBuf;

use kite_plugin_host::Dialect;
use kite_protocol::request;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::config::Block;
use crate::context::{HookContext, ToolContext};

/// The first call. Nothing of the host loads yet.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Setup {
    pub dialect: Dialect,
    /// The host's package.
    pub host: PathBuf,
    pub state_dir: PathBuf,
}
request!(Setup, "setup" => ());

/// Imports a plugin and lets it register. Answered with [`Loaded`].
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Load<'a> {
    pub id: &'a str,
    pub name: &'a str,
    pub version: &'a str,
    pub root_dir: &'a PathBuf,
    pub entries: &'a [PathBuf],
    pub config: &'a Block,
    pub host_config: &'a Block,
    /// What its factories are called with, to learn their tools.
    pub probe: ToolContext<'a>,
    pub start_services: bool,
    /// Fails a plugin that would load, but wants something that this host lacks.
    pub strict: bool,
}
pub const LOAD: &str = "load";

/// What a plugin has registered.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Loaded {
    pub tools: Vec<ToolInfo>,
    pub hooks: Vec<HookInfo>,
    /// The other methods of the API that it called, and the tools that are of no use.
    pub unserved: Vec<String>,
    /// Added by the manager.
    pub host: Option<Dialect>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ToolInfo {
    pub name: String,
    pub description: String,
    pub parameters: Value,
    pub optional: bool,
    /// Only a factory learns who calls.
    pub from_factory: bool,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct HookInfo {
    pub name: String,
    pub priority: i64,
}

/// Answered with the tool's result. Cancelling it aborts the tool's signal.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Execute<'a> {
    pub plugin: &'a str,
    pub tool: &'a str,
    pub call_id: &'a str,
    pub args: &'a RawValue,
    pub context: ToolContext<'a>,
}
pub const EXECUTE: &str = "execute";

/// Calls one handler, by its place in [`Loaded::hooks`]. Answered with what that returns.
#[derive(Serialize)]
pub struct RunHook<'a> {
    pub plugin: &'a str,
    pub index: usize,
    pub event: Value,
    pub context: HookContext<'a>,
}
pub const HOOK: &str = "hook";

/// Stops every plugin's services.
#[derive(Serialize, Deserialize)]
pub struct StopServices {}
request!(StopServices, "stop" => ());

/// From Node: a plugin threw where no call was waiting to hear it.
#[derive(Serialize, Deserialize)]
pub struct Fault {
    pub plugin: String,
    pub message: String,
}
request!(Fault, "fault" => ());
