//! MCP both ways, against the official SDKs and the reference server.

mod failing;
mod offering;
mod servers;
mod stage;
mod wire;
