//! Fills a cache, and prints where its Node and hosts are.
//!
//! `cargo run -p kite-plugin-host --example provision -- target/tmp/cache`

use std::path::PathBuf;

use anyhow::Context;
use kite_plugin_host::{Dialect, provision};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let cache = PathBuf::from(std::env::args_os().nth(1).context("usage: provision CACHE")?);
    let fetch = |dialect| provision(&cache, dialect, |progress| eprintln!("{progress}"));
    let (openclaw, clawdbot) = (fetch(Dialect::OpenClaw).await?, fetch(Dialect::Clawdbot).await?);
    for path in [openclaw.node(), openclaw.dir(), clawdbot.dir()] {
        println!("{}", path.display());
    }
    Ok(())
}
