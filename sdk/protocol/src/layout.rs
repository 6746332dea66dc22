//! What a module's folder declares. The launcher reads the folder, so that no SDK has to.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::hook::{HookOffer, Point};
use crate::tool::ToolOffer;

/// Names a file that holds a [`Layout`], as JSON.
pub const LAYOUT_VARIABLE: &str = "KITE_MODULE_LAYOUT";
pub const TOOL_FILE: &str = "tool.md";

/// A tool's name is also its method's. The error is the rule that it breaks.
pub fn check_tool_name(name: &str) -> Result<(), &'static str> {
    let is_settings =
        matches!(name.strip_suffix("_settings"), Some("apply" | "get" | "update" | "reset"));
    if is_settings || matches!(name, "event" | "rpc" | "health_check") {
        return Err("every module has a use of its own for this name");
    }
    crate::ids::check_name(name)
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Layout {
    /// The module's folder. Errors name files from here.
    pub folder: PathBuf,
    /// From `module.md`, for the registration.
    pub name: Option<String>,
    pub version: Option<String>,
    pub module_type: Option<String>,
    /// Each `tools/<folder>/`, by the tool's name.
    pub tools: BTreeMap<String, ToolFolder>,
    /// Each `hooks/<point>.<ending>`.
    pub hooks: Vec<HookFile>,
    /// The JSON Schema of the module's settings, if it has any.
    pub settings: Option<Value>,
    /// For `runtime: deno`.
    pub sandbox: Sandbox,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolFolder {
    pub offer: ToolOffer,
    /// The file that has `execute`, and perhaps `check_permission`.
    pub handler: PathBuf,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HookFile {
    pub point: Point,
    pub offer: HookOffer,
    /// The file that has `handle`.
    pub handler: PathBuf,
}

/// All that a sandboxed handler may reach.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sandbox {
    /// Files and folders, from the module's folder. `$workspace` is the caller's, and `$data` the
    /// module's own.
    pub read: Vec<String>,
    pub write: Vec<String>,
    /// `host` or `host:port`.
    pub net: Vec<String>,
    /// Names of variables.
    pub env: Vec<String>,
    /// Seconds for one call.
    pub timeout: u32,
    pub memory_mb: u32,
}

impl Default for Sandbox {
    fn default() -> Self {
        let (read, write, net, env) = Default::default();
        Self { read, write, net, env, timeout: 10, memory_mb: 128 }
    }
}
