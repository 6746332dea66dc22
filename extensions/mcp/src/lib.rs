//! MCP, both ways.
//!
//! As a `client`, this is the module that keeps a session with each server in `kite.json`, and
//! offers their tools to the kernel. As a `server`, it is `kite mcp`, which offers one peer's tools
//! to an MCP client. Either way every call passes the kernel's gate.

mod client;
mod server;

use rmcp::model::Implementation;

pub use crate::client::status::{ListServers, ServerState, ServerStatus};
pub use crate::client::{has_work, run};
pub use crate::server::gate::{Connect, Gate};
pub use crate::server::serve;

/// This module's `module.md`.
pub const MANIFEST: &str = include_str!("../module.md");

/// In a tool's `_meta`: a Kite has it from an MCP server. No Kite takes such a tool, so one that
/// names itself as a server, or two that name each other, do not pass tools round for ever.
const RELAYED: &str = "kite/relayed";

fn identity() -> Implementation {
    Implementation::new("kite", env!("CARGO_PKG_VERSION"))
}
