//! Kite beside the OpenClaw gateway. `docs/benchmarks.md` gives the method.

mod kite;
mod openclaw;
mod process;
mod report;
mod scenario;
mod stage;
mod usage;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};

use crate::stage::Stage;

#[derive(Parser)]
struct Args {
    /// Measure one side only.
    only: Option<Side>,
    /// Set by `cargo bench`, and not by `cargo test --all-targets`.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Side {
    Kite,
    Openclaw,
}

#[tokio::main]
async fn main() -> Result<()> {
    let args = Args::parse();
    if !args.bench {
        eprintln!("This benchmark takes minutes, and runs only under `cargo bench`.");
        return Ok(());
    }
    ensure!(cfg!(target_os = "linux"), "the benchmark reads /proc, so it needs Linux");
    // Returning drops the running side, which ends its processes.
    tokio::select! {
        outcome = compare(args.only) => outcome,
        _ = tokio::signal::ctrl_c() => anyhow::bail!("interrupted"),
    }
}

async fn compare(only: Option<Side>) -> Result<()> {
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let cache = scratch.join("cache");
    eprintln!("Finding or fetching Node and OpenClaw in {}", cache.display());
    let host =
        kite_plugin_host::provision(&cache, kite_plugin_host::Dialect::OpenClaw, |_| {}).await?;

    let measure = async |side| -> Result<_> {
        if only.is_some_and(|only| only != side) {
            return Ok(None);
        }
        eprintln!("Measuring {side:?}");
        let stage = Stage::new(scratch).await?;
        let mut start = match side {
            Side::Kite => kite::install(&stage, &cache).await?,
            Side::Openclaw => openclaw::install(&stage, &host)?,
        };
        let figures = scenario::run(&stage, &mut start).await;
        figures.map(Some).with_context(|| stage.last_words())
    };
    let (kite, openclaw) = (measure(Side::Kite).await?, measure(Side::Openclaw).await?);
    println!("\n{}", report::table(kite.as_ref(), openclaw.as_ref()));
    Ok(())
}
