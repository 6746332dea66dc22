//! A side while it runs.

use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::process::{Child, Command};
use tokio::time::timeout;

use crate::usage::{self, Usage};

const TIME_TO_STOP: Duration = Duration::from_secs(60);

/// Kills the whole process tree if it is dropped without [`Running::stop`].
pub struct Running(Child);

impl Running {
    pub fn spawn(command: &mut Command) -> Result<Self> {
        Ok(Self(command.spawn()?))
    }

    pub fn usage(&self) -> Result<Usage> {
        Usage::of_tree(self.pid()?)
    }

    pub async fn unexpected_exit(&mut self) -> Error {
        self.0.wait().await.map_or_else(Error::from, |status| anyhow!("it ended with {status}"))
    }

    pub async fn stop(mut self) -> Result<()> {
        kill(self.pid()?, Signal::SIGTERM)?;
        timeout(TIME_TO_STOP, self.0.wait()).await.context("it outlasted SIGTERM")??;
        Ok(())
    }

    fn pid(&self) -> Result<Pid> {
        Ok(Pid::from_raw(self.0.id().context("it has ended")?.try_into()?))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        for process in self.pid().and_then(usage::tree).unwrap_or_default() {
            // One that has just ended needs no signal.
            kill(process.pid, Signal::SIGKILL).ok();
        }
    }
}
