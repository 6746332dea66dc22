//! Fills a cache, and prints where its Node and host are.
//!
//! `cargo run -p kite-plugin-host --example provision -- target/tmp/cache`

use std::path::PathBuf;

use anyhow::Context;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let cache = PathBuf::from(std::env::args_os().nth(1).context("usage: provision CACHE")?);
    let host = kite_plugin_host::provision(&cache, |progress| eprintln!("{progress}")).await?;
    println!("{}\n{}", host.node().display(), host.dir().display());
    Ok(())
}
