//! The state of a running Kite, and the launcher's methods.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::channel::{AccountStatus, MessageFailed};
use crate::hook::{HookOffer, Point};
use crate::{Done, ModuleId, request};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModuleState {
    /// For a dependency.
    Waiting,
    Starting,
    Running,
    /// Exited, and about to be started again.
    Restarting,
    Stopped,
    Disabled,
    Failed,
}

impl fmt::Display for ModuleState {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModuleStatus {
    pub id: ModuleId,
    pub state: ModuleState,
    pub pid: Option<u32>,
    pub restarts: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct GetLauncherStatus {}
request!(GetLauncherStatus, "status" => LauncherStatus);

#[derive(Debug, Serialize, Deserialize)]
pub struct LauncherStatus {
    pub modules: Vec<ModuleStatus>,
    /// Whether every module has come as far as it can by itself.
    pub settled: bool,
    pub problems: Vec<String>,
}

/// Answered once no module is starting or reconnecting, or after five seconds. Events that are
/// published after that find their subscribers.
#[derive(Debug, Serialize, Deserialize)]
pub struct Settle {}
request!(Settle, "settle" => Done);

/// Reads a module's `module.md` anew and starts it, stopping it first if it runs. Answered once it
/// is ready. With no module, restarts all of Kite, and is answered before that begins.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Restart {
    pub module: Option<ModuleId>,
}
request!(Restart, "restart" => Done);

/// Stops a module. With none, stops all of Kite, and is answered before that begins.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stop {
    pub module: Option<ModuleId>,
}
request!(Stop, "stop" => Done);

/// Tells the kernel when a module will register. For the launcher only.
#[derive(Debug, Serialize, Deserialize)]
pub struct Expect {
    pub module: ModuleId,
    pub outlook: Outlook,
    /// Those that its folder declares. They hold before it has ever registered.
    pub required_hooks: Vec<(Point, HookOffer)>,
}
request!(Expect, "kernel.expect" => Done);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outlook {
    /// Calls to its tools and hooks wait for it.
    Soon,
    /// It has not come up. Its tools go, and its required hooks block.
    Later,
    /// It was stopped on purpose.
    Never,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct GetKernelStatus {}
request!(GetKernelStatus, "kernel.status" => KernelStatus);

#[derive(Debug, Serialize, Deserialize)]
pub struct KernelStatus {
    pub channels: Vec<AccountStatus>,
    /// Messages that wait for an answer.
    pub inbox: u64,
    /// Messages that wait to be sent.
    pub outbox: u64,
    /// The latest sends that were given up.
    pub failed_sends: Vec<MessageFailed>,
    /// Set while there is no owner.
    pub claim_code: Option<String>,
    pub problems: Vec<String>,
}
