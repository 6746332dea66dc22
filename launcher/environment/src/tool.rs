//! Runs pip, npm or cargo.

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use kite_cache::{CacheLock, Leash};
use kite_protocol::boot;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::unix::pipe;
use tokio::process::Command;

use crate::{Failure, Installer};

const LONGEST_LINE: u64 = 64 << 10;
const KEPT_BYTES: usize = 8 << 20;
/// A process that has left the installer's group may keep the output open.
const DRAIN_TIME: Duration = Duration::from_secs(1);
/// How cargo begins a line that is meant for a program.
pub const FOR_MACHINES: &str = r#"{"reason":"#;

impl Installer<'_> {
    pub(crate) fn command(&self, program: impl AsRef<OsStr>, folder: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(folder).envs(self.variables.iter().cloned());
        command.env("NO_COLOR", "1").env("GIT_TERMINAL_PROMPT", "0");
        command.env_remove(boot::TOKEN_VARIABLE);
        command
    }

    /// Runs `command` to its end, and returns what it printed. If it fails, `explain` reads that.
    pub(crate) async fn run(
        &self,
        mut command: Command,
        lock: Option<&CacheLock>,
        explain: impl FnOnce(&str) -> Failure,
    ) -> Result<String> {
        let (output, printed) = io::pipe()?;
        let leash = Leash::on(&mut command)?;
        command.stdin(lock.map_or(Ok(Stdio::null()), CacheLock::as_stdin)?);
        command.stdout(printed.try_clone()?).stderr(printed);
        let mut process = command.spawn().with_context(|| {
            format!("cannot run {}; install it again", command.as_std().get_program().display())
        })?;
        // It holds the pipe open.
        drop(command);

        let mut text = String::new();
        let status = {
            let reading = self.read(pipe::Receiver::from_owned_fd(output.into())?, &mut text);
            tokio::pin!(reading);
            tokio::select! {
                () = &mut reading => process.wait().await?,
                status = process.wait() => {
                    drop(leash);
                    let _ = tokio::time::timeout(DRAIN_TIME, reading).await;
                    status?
                }
            }
        };
        match status.code() {
            Some(0) => Ok(text),
            Some(_) => Err(explain(&text).into()),
            None => {
                let cause = format!("it ended ({status})");
                Err(Failure::passing(&cause, "check that the machine has memory to spare").into())
            }
        }
    }

    async fn read(&self, output: pipe::Receiver, text: &mut String) {
        let (mut output, mut bytes) = (BufReader::new(output), Vec::new());
        while let Ok(1..) = (&mut output).take(LONGEST_LINE).read_until(b'\n', &mut bytes).await {
            let line = String::from_utf8_lossy(&bytes);
            if !line.starts_with(FOR_MACHINES) {
                (self.log)(line.trim_end());
            }
            text.push_str(&line);
            if text.len() > KEPT_BYTES {
                text.drain(..text.floor_char_boundary(KEPT_BYTES / 2));
            }
            bytes.clear();
            tokio::task::coop::consume_budget().await;
        }
    }
}
