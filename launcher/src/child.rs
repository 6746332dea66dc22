//! One process, with its descendants and its output.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Result, anyhow};
use kite_home::Home;
use kite_protocol::ModuleId;
use kite_protocol::boot::Token;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe;
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::log::Log;
use crate::strays;

const TERMINATE_TIME: Duration = Duration::from_secs(3);
/// A process that could not be ended may keep the output open.
const DRAIN_TIME: Duration = Duration::from_secs(1);
const WRITE_TIME: Duration = Duration::from_secs(1);
const LONGEST_LINE: u64 = 64 << 10;
const LAST_WORDS_CHARACTERS: usize = 400;

/// What becomes of a child's stdout. Its stderr is always logged.
pub enum Stdout {
    Logged,
    Kept,
}

pub struct Child {
    process: tokio::process::Child,
    pid: u32,
    mark: OsString,
    /// Held apart, since waiting for the process would close it.
    stdin: Option<ChildStdin>,
    /// Returns the line that best says why the process ended.
    logger: AbortOnDropHandle<Option<String>>,
}

pub struct Exit {
    pub is_success: bool,
    pub description: String,
}

impl Child {
    /// The process leads a group of its own, so that Ctrl-C reaches only the launcher.
    pub fn spawn(mut command: Command, home: &Home, id: &ModuleId, stdout: Stdout) -> Result<Self> {
        let (output, printed) = io::pipe()?;
        let mark = strays::mark(home, id);
        command.stdin(Stdio::piped()).stderr(printed.try_clone()?).stdout(match stdout {
            Stdout::Logged => printed.into(),
            Stdout::Kept => Stdio::piped(),
        });
        command.env(Home::VARIABLE, home.root()).env(strays::VARIABLE, &mark);
        let spawned = command.process_group(0).kill_on_drop(true).spawn();
        let mut process = spawned.map_err(|error| cannot_run(&command, &error))?;

        let output = pipe::Receiver::from_owned_fd(output.into())?;
        let (pid, stdin) = (process.id().expect("not yet waited for"), process.stdin.take());
        let mut log = Log::new(home.log_file(id));
        log.write(&format!("started as process {pid}"));
        let logger = tokio::spawn(log_lines(output, log));
        Ok(Self { process, pid, mark, stdin, logger: AbortOnDropHandle::new(logger) })
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    pub fn take_stdout(&mut self) -> Option<ChildStdout> {
        self.process.stdout.take()
    }

    /// A process that does not read is found out by not getting ready.
    pub async fn write(&mut self, text: &str) {
        if let Some(stdin) = &mut self.stdin {
            let _ = timeout(WRITE_TIME, stdin.write_all(text.as_bytes())).await;
        }
    }

    pub async fn exited(&mut self) {
        let _ = self.process.wait().await;
    }

    /// Ends the process, if it still runs, and all that it started.
    pub async fn end(mut self) -> Exit {
        self.signal_group(Signal::SIGTERM);
        let _ = timeout(TERMINATE_TIME, self.exited()).await;
        self.signal_group(Signal::SIGKILL);
        let _ = self.process.start_kill();
        let status = self.process.wait().await;
        strays::kill_marked(self.mark).await;

        let is_success = status.as_ref().is_ok_and(|status| status.success());
        let status = status.map_or_else(|error| error.to_string(), |status| status.to_string());
        let description = match timeout(DRAIN_TIME, self.logger).await {
            Ok(Ok(Some(last_words))) => format!("it ended ({status}), saying: {last_words}"),
            _ => format!("it ended ({status})"),
        };
        Exit { is_success, description }
    }

    fn signal_group(&self, signal: Signal) {
        // It fails once the group is empty.
        let _ = killpg(Pid::from_raw(self.pid.cast_signed()), signal);
    }
}

fn cannot_run(command: &Command, error: &io::Error) -> anyhow::Error {
    let program = std::path::Path::new(command.as_std().get_program());
    let fix = match error.kind() {
        ErrorKind::PermissionDenied => format!("run: chmod +x {}", kite_home::quote(program)),
        _ if program.is_file() => {
            "check its first line, `#!…`, and that it is built for this machine".into()
        }
        _ => "install it, or mend `launch.cmd` in module.md".into(),
    };
    anyhow!("cannot run {}: {error}; {fix}", program.display())
}

async fn log_lines(output: pipe::Receiver, mut log: Log) -> Option<String> {
    let (mut output, mut bytes) = (BufReader::new(output), Vec::new());
    let mut last_words = LastWords::default();
    while let Ok(1..) = (&mut output).take(LONGEST_LINE).read_until(b'\n', &mut bytes).await {
        let line = String::from_utf8_lossy(&bytes);
        log.write(line.trim_end());
        last_words.hear(line.trim());
        bytes.clear();
        // Buffered reads never yield, and one module that prints without pause must not stall all.
        tokio::task::coop::consume_budget().await;
    }
    last_words.line.map(|line| Token::mask_all(&line).chars().take(LAST_WORDS_CHARACTERS).collect())
}

/// The last line, unless one shortly before it names an error: Node ends a crash with its version.
#[derive(Default)]
struct LastWords {
    line: Option<String>,
    lines_to_outlast: u8,
}

impl LastWords {
    fn hear(&mut self, line: &str) {
        let names_error = line.contains("Error: ") || line.contains("error: ");
        if names_error || (self.lines_to_outlast == 0 && !line.is_empty()) {
            self.line = Some(line.to_owned());
        }
        self.lines_to_outlast =
            if names_error { 30 } else { self.lines_to_outlast.saturating_sub(1) };
    }
}
