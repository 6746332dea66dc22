//! A worker: one engine, which runs one job at a time.

mod confine;
mod engine;
mod failure;
mod link;
mod loader;
mod ops;

use anyhow::{Context, Result};

use self::engine::Engine;
use self::link::Link;
use crate::wire::FromWorker;

/// Makes `kite-deno` a worker. Its limit of memory follows.
pub const ARGUMENT: &str = "--worker";

pub fn run(memory_mb: &str) -> Result<()> {
    let memory_mb = memory_mb.parse()?;
    // Before any thread starts, since only later ones inherit it.
    confine::give_up_access().context("cannot confine the worker")?;
    let (link, mut jobs) = Link::open();
    tokio::runtime::Builder::new_current_thread().enable_time().build()?.block_on(async {
        let mut engine = Engine::start(link, memory_mb)?;
        confine::limit_growth(memory_mb).context("cannot limit the worker's memory")?;
        link::send(&FromWorker::Ready, &[])?;
        while let Some(job) = jobs.recv().await {
            let outcome = engine.run(job).await;
            link::finish(outcome, engine.is_reusable().await)?;
        }
        Ok(())
    })
}
