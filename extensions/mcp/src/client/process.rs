//! The process of a server that speaks over stdio.

use std::env;
use std::ffi::OsString;
use std::future::ready;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use futures_util::StreamExt;
use kite_home::{McpProgram, Variables, strays};
use kite_plugin_host::{Dialect, Host};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::secrets::Mask;

/// All that a server inherits, beside PATH and the network's variables. By the last, the launcher
/// finds what a module that was killed has left.
const INHERITED: [&str; 9] =
    ["HOME", "LANG", "LC_ALL", "LOGNAME", "SHELL", "TMPDIR", "TZ", "USER", strays::VARIABLE];
const EXIT_GRACE: Duration = Duration::from_millis(500);

/// It leads a process group, since `npx` and the like run the server as a child. Dropping it kills
/// the group.
pub struct Process {
    child: Child,
    group: Pid,
    logger: JoinHandle<()>,
}

impl Process {
    /// It runs in `work` unless it has a `cwd`. In the home it might load Kite's `.env`.
    pub fn spawn(
        name: &str,
        program: &McpProgram,
        work: &Path,
        mask: &Mask,
    ) -> Result<(Self, (ChildStdout, ChildStdin))> {
        std::fs::create_dir_all(work)
            .with_context(|| format!("cannot create {}", work.display()))?;
        let mut child = command(program, program.cwd.as_deref().unwrap_or(work))?
            .spawn()
            .with_context(|| format!("cannot run `{}`", program.command.display()))?;
        let piped = "it was just spawned with pipes";
        let group = Pid::from_raw(child.id().expect(piped).cast_signed());
        let pipes = (child.stdout.take().expect(piped), child.stdin.take().expect(piped));

        let (name, mask) = (name.to_owned(), mask.clone());
        let printed = kite_plugin_host::lines(child.stderr.take().expect(piped));
        let logger = tokio::spawn(printed.for_each(move |line| {
            tracing::info!("{name}: {}", mask.apply(&line));
            ready(())
        }));
        Ok((Self { child, group, logger }, pipes))
    }

    /// Runs `work`, unless the process exits first.
    pub async fn during<T>(&mut self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            outcome = work => outcome,
            status = self.child.wait() => Err(anyhow!("it ended ({})", status?)),
        }
    }

    pub async fn exit_soon(&mut self) -> Option<ExitStatus> {
        timeout(EXIT_GRACE, self.child.wait()).await.ok()?.ok()
    }

    /// Its stdin is closed by now, which is MCP's way to ask.
    pub async fn stop(mut self) {
        for signal in [Signal::SIGTERM, Signal::SIGKILL] {
            self.exit_soon().await;
            self.signal(signal);
        }
        // Its last words belong in the log.
        let _ = timeout(EXIT_GRACE, &mut self.logger).await;
    }

    fn signal(&self, signal: Signal) {
        // An error means that the group is gone.
        let _ = killpg(self.group, signal);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.signal(Signal::SIGKILL);
    }
}

fn command(program: &McpProgram, cwd: &Path) -> Result<Command> {
    ensure!(cwd.is_dir(), "there is no folder {}; mend `cwd` in kite.json", cwd.display());
    let path = search_path(program)?;
    let found = which::which_in(&program.command, Some(&path), cwd).map_err(|_| {
        match program.command.to_string_lossy() {
            // It is not quoted, since an option's value may be a secret.
            typed if typed.contains(' ') => {
                anyhow!("its `command` names no program; put any arguments in `args`")
            }
            typed => anyhow!(
                "there is no program `{typed}`; install it, or give its full path as `command` in \
                 kite.json"
            ),
        }
    })?;

    // The launcher has put the network's variables from `.env` into this module's environment.
    let own = Variables::default();
    let mut command = Command::new(found);
    command
        .args(program.args.iter().map(|arg| &arg.0))
        .current_dir(cwd)
        .env_clear()
        .envs(own.among(&INHERITED))
        .envs(own.network())
        .envs(program.env.iter().map(|(name, value)| (name, &value.0)))
        .env("PATH", path)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .process_group(0);
    Ok(command)
}

/// Ends with the folder of Kite's own Node, so that there is always an `npx`.
fn search_path(program: &McpProgram) -> Result<OsString> {
    let given = program.env.get("PATH").map(|path| OsString::from(&path.0));
    let given = given.or_else(|| env::var_os("PATH")).unwrap_or_else(|| "/usr/bin:/bin".into());
    let host = Host::cached(&kite_home::cache_dir()?, Dialect::OpenClaw);
    let spare = host.and_then(|host| Some(host.node().parent()?.to_owned()));
    Ok(env::join_paths(env::split_paths(&given).chain(spare))?)
}
