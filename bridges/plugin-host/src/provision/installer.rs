//! Runs npm or micromamba so that it cannot outlive the set-up that started it.

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::process::Command;

use super::CacheLock;

const TICK: Duration = Duration::from_millis(250);
const LINES_QUOTED: usize = 12;

/// Runs `installer` to its end, calling `tick` now and then. A failure quotes its first words.
pub(super) async fn run(
    mut installer: Command,
    lock: &CacheLock,
    mut tick: impl FnMut(),
) -> Result<()> {
    // The guard leads the installer's process group, and kills it when the pipe from us closes:
    // on return, on cancellation, and when this process is killed.
    let guard = Command::new("/bin/sh")
        .args(["-c", "read -r line; kill -s KILL 0"])
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .context("cannot run /bin/sh")?;
    let group = guard.id().context("/bin/sh ended at once")?.try_into()?;

    let output = installer.process_group(group).stdin(lock.as_stdin()?).output();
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
