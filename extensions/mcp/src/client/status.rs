//! What `kite status` shows of the servers.

use std::fmt;

use kite_protocol::request;
use serde::{Deserialize, Serialize};

/// The name has a dot, which no tool's key has.
#[derive(Debug, Serialize, Deserialize)]
pub struct ListServers {}
request!(ListServers, "servers.list" => Vec<ServerStatus>);

#[derive(Debug, Serialize, Deserialize)]
pub struct ServerStatus {
    pub name: String,
    pub state: ServerState,
    /// Why it failed, and the fix.
    pub detail: Option<String>,
    /// The version of MCP that it speaks with Kite.
    pub protocol: Option<String>,
    pub tools: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ServerState {
    Starting,
    Running,
    /// It is tried again.
    Failed,
}

impl fmt::Display for ServerState {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl ServerStatus {
    /// What it offers. The cause of a failure is among the problems.
    pub fn summary(&self) -> String {
        let Self { name, tools, .. } = self;
        match self.state {
            ServerState::Running if *tools == 1 => format!("1 tool, as {name}__*"),
            ServerState::Running => format!("{tools} tools, as {name}__*"),
            ServerState::Starting => "it has not answered yet".into(),
            ServerState::Failed => String::new(),
        }
    }
}
