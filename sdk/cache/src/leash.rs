//! Keeps an installer from outliving whoever started it.

use std::process::Stdio;

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::process::{Child, Command};

/// A process group that ends when this is dropped, and also when this process is killed.
pub struct Leash {
    group: Pid,
    /// Leads the group, and kills it when the pipe from us closes.
    _guard: Child,
}

impl Leash {
    /// `command` joins the group when it is spawned.
    pub fn on(command: &mut Command) -> Result<Self> {
        let guard = Command::new("/bin/sh")
            .args(["-c", "read -r line; kill -s KILL 0"])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .context("cannot run /bin/sh")?;
        let group = guard.id().context("/bin/sh ended at once")?.try_into()?;
        command.process_group(group);
        Ok(Self { group: Pid::from_raw(group), _guard: guard })
    }
}

impl Drop for Leash {
    /// Sooner than the guard would, so that what follows finds the group gone.
    fn drop(&mut self) {
        let _ = killpg(self.group, Signal::SIGKILL);
    }
}
