//! The processes that the launcher starts from this binary.

use std::io;

use anyhow::{Result, bail};
use kite_home::Home;
use kite_kernel::Server;
use kite_protocol::ModuleId;
use kite_sdk::Module;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::output;

pub const MANIFESTS: [&str; 6] = [
    kite_clawdbot_channels::MANIFEST,
    kite_clawdbot_skills::MANIFEST,
    kite_conversation::MANIFEST,
    kite_mcp::MANIFEST,
    kite_model::MANIFEST,
    kite_tools::MANIFEST,
];

pub fn has_work(home: &Home, id: &ModuleId) -> bool {
    *id != ModuleId::mcp() || kite_mcp::has_work(home)
}

pub async fn built_in(home: Home, id: &ModuleId) -> Result<()> {
    log_to_stderr();
    let module = Module::boot().await?;
    match id.as_str() {
        "clawdbot-bridge" => kite_clawdbot_channels::run(module, home).await,
        "clawdbot-skills" => kite_clawdbot_skills::run(module, home).await,
        "conversation" => kite_conversation::run(module, home).await,
        "mcp" => kite_mcp::run(module, home).await,
        "model" => kite_model::run(module, home).await,
        "tools" => kite_tools::run(module, home).await,
        _ => bail!("there is no built-in module `{id}`"),
    }
}

pub async fn kernel(home: &Home) -> Result<()> {
    log_to_stderr();
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    // A read through tokio would hold up the runtime's shutdown.
    let (closed, stdin_closed) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || closed.send(io::copy(&mut io::stdin(), &mut io::sink())));

    let server = Server::start(home).await?;
    output::json(&server.announcement())?;
    let stop = async {
        tokio::select! {
            _ = stdin_closed => {}
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    };
    server.serve(stop).await
}

/// The launcher adds the time.
fn log_to_stderr() {
    let format = tracing_subscriber::fmt().without_time().with_target(false);
    // Its own complaint about a closed stderr would panic.
    let logger = format.log_internal_errors(false).with_writer(io::stderr).finish();
    // rmcp quotes servers' addresses and answers, which may hold secrets.
    let targets = Targets::new().with_target("rmcp", LevelFilter::OFF);
    logger.with(targets.with_default(LevelFilter::INFO)).init();
}
