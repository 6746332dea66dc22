//! Starts a command's shell, and ends all that it has started.
//!
//! The shell is spawned by a thread that has confined itself. While that thread lives, it is a way
//! from the confined side into this process. So the shell first waits for a line on its input, and
//! nothing that the caller chose takes effect until then.

use std::io;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};

use kite_protocol::RpcError;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;
use tokio::process::{Child, ChildStdin, Command};

use super::grants::Grants;
use super::{Confinement, Variables};
use crate::tool::{Result, failed};

/// Marks a command's processes, so that those that leave its group are found.
const MARK: &str = "KITE_COMMAND";
const WAIT_THEN_RUN: &str = r#"read -r _ && exec /usr/bin/env "$@""#;

pub struct Script {
    pub command: String,
    pub workdir: PathBuf,
    /// The operator's, which may be secret and so stay off the command line.
    pub variables: Variables,
    /// The caller's, which could load code into the shell that waits.
    pub overrides: Variables,
}

/// A shell that waits to be released.
pub struct Shell {
    processes: Processes,
    /// Both stdout and stderr.
    output: pipe::Receiver,
}

/// The shell, and all that it starts.
pub struct Processes {
    child: Child,
    group: Pid,
    mark: String,
}

impl Script {
    /// Blocks. The command runs once the shell is released.
    pub fn spawn(
        self,
        confinement: Confinement,
        grants: impl FnOnce() -> Grants + Send,
    ) -> Result<Shell> {
        let runtime = tokio::runtime::Handle::current();
        let confined = || {
            let _runtime = runtime.enter();
            let shell = which::which("bash").unwrap_or_else(|_| "/bin/sh".into());
            confinement.restrict_thread(grants)?;
            self.spawn_here(shell)
        };
        let spawned = std::thread::scope(|scope| scope.spawn(confined).join());
        spawned.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map_err(|error| {
            if error.kind() == io::ErrorKind::ArgumentListTooLong {
                return RpcError::invalid(
                    "the command is too long; write it to a file and run that",
                );
            }
            failed(format!("cannot start the command: {error}"))
        })
    }

    fn spawn_here(self, shell: PathBuf) -> io::Result<Shell> {
        let (output, printed) = io::pipe()?;
        let mark = format!("{:032x}", rand::random::<u128>());
        let child = Command::new("/bin/sh")
            .args(["-c", WAIT_THEN_RUN, "sh"])
            .args(self.overrides.iter().map(|(name, value)| format!("{name}={value}")))
            .arg(shell)
            .args(["-c", "--", &self.command])
            .env_clear()
            .envs(self.variables)
            .env(MARK, &mark)
            .current_dir(self.workdir)
            .stdin(Stdio::piped())
            .stdout(printed.try_clone()?)
            .stderr(printed)
            .process_group(0)
            .kill_on_drop(true)
            .spawn()?;
        let group = Pid::from_raw(child.id().expect("not yet waited for").cast_signed());
        let output = pipe::Receiver::from_owned_fd(output.into())?;
        Ok(Shell { processes: Processes { child, group, mark }, output })
    }
}

impl Shell {
    /// Lets the command run. Returns it, its input and its output.
    pub async fn release(mut self) -> (Processes, ChildStdin, pipe::Receiver) {
        let mut input = self.processes.child.stdin.take().expect("it is piped");
        // If the shell is gone, its exit says why.
        let _ = input.write_all(b"\n").await;
        (self.processes, input, self.output)
    }
}

impl Processes {
    pub async fn exited(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    pub async fn end(mut self) {
        // It fails once the group is empty.
        let _ = killpg(self.group, Signal::SIGKILL);
        let _ = self.child.kill().await;
        let sweep = move || kite_home::strays::kill_where(MARK, |it| it == self.mark.as_bytes());
        let _ = tokio::task::spawn_blocking(sweep).await;
    }
}
