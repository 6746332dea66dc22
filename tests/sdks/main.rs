//! Tests of modules as their authors write them: the SDKs, the runtimes, the examples and MCP.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod authoring;
mod conformance;
mod deno;
mod dependencies;
mod examples;
mod mcp;
mod owners;
mod reload;
