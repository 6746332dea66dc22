//! Runs npm or micromamba so that it cannot outlive the set-up that started it.

use std::time::Duration;

use anyhow::{Result, bail};
use kite_cache::{CacheLock, Leash};
use tokio::process::Command;

const TICK: Duration = Duration::from_millis(250);
const LINES_QUOTED: usize = 12;

/// Runs `installer` to its end, calling `tick` now and then. A failure quotes its first words.
pub(super) async fn run(
    mut installer: Command,
    lock: &CacheLock,
    mut tick: impl FnMut(),
) -> Result<()> {
    let _leash = Leash::on(&mut installer)?;
    let output = installer.stdin(lock.as_stdin()?).output();
    tokio::pin!(output);
    let mut ticks = tokio::time::interval(TICK);
    let output = loop {
        tokio::select! {
            output = &mut output => break output?,
            _ = ticks.tick() => tick(),
        }
    };
    if !output.status.success() {
        let said = if output.stderr.is_empty() { &output.stdout } else { &output.stderr };
        let said = String::from_utf8_lossy(said);
        let lines: Vec<_> = said.trim().lines().take(LINES_QUOTED).collect();
        bail!("{}\n{}", output.status, lines.join("\n"));
    }
    tick();
    Ok(())
}
