//! One run of a command. A task owns its processes, and others watch its state.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use kite_protocol::tool::{Context, ToolOutput};
use kite_protocol::{PeerId, RpcError};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;
use tokio::process::ChildStdin;
use tokio::sync::{Mutex, OwnedMutexGuard, watch};
use tokio::time::{sleep, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::mask::Masker;
use super::shell::Shell;
use super::transcript::Transcript;
use crate::tool::{Result, failed, head};

const MAX_PRINTED_BYTES: usize = 32 << 20;
/// A process that could not be found may keep the output open.
const DRAIN_TIME: Duration = Duration::from_secs(1);
const WRITE_TIME: Duration = Duration::from_secs(10);

pub struct Job {
    pub id: String,
    pub workspace: PathBuf,
    pub starter: PeerId,
    /// The start of the command.
    pub title: String,
    state: watch::Sender<State>,
    input: Arc<Mutex<Option<ChildStdin>>>,
    kill: CancellationToken,
}

#[derive(Default)]
struct State {
    transcript: Transcript,
    status: Status,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    Running,
    Exited(i32),
    Killed,
    TimedOut(Duration),
    Flooded,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Running => write!(f, "Running"),
            Self::Exited(code) => write!(f, "Exit code {code}"),
            Self::Killed => write!(f, "Killed"),
            Self::TimedOut(limit) => write!(f, "Killed at the time limit of {limit:?}"),
            Self::Flooded => write!(f, "Killed after printing 32 MiB; send such output to a file"),
        }
    }
}

impl Job {
    pub fn new(context: &Context, command: &str) -> Self {
        Self {
            id: format!("p-{:08x}", rand::random::<u32>()),
            workspace: context.workspace.clone(),
            starter: context.peer_identity.clone(),
            title: head(command, 100).replace('\n', " "),
            state: watch::Sender::default(),
            input: Arc::default(),
            kill: CancellationToken::new(),
        }
    }

    pub fn start(
        self: &Arc<Self>,
        shell: Shell,
        masker: Masker,
        life: Duration,
        takes_input: bool,
    ) {
        // Taken now, so that a write cannot come before the input is there.
        let slot = self.input.clone().try_lock_owned().ok().filter(|_| takes_input);
        tokio::spawn(self.clone().supervise(shell, masker, life, slot));
    }

    async fn supervise(
        self: Arc<Self>,
        shell: Shell,
        masker: Masker,
        life: Duration,
        slot: Option<OwnedMutexGuard<Option<ChildStdin>>>,
    ) {
        let (mut processes, input, output) = shell.release().await;
        match slot {
            Some(mut slot) => *slot = Some(input),
            None => drop(input),
        }
        let flooded = CancellationToken::new();
        let mut recording = tokio::spawn(self.clone().record(output, masker, flooded.clone()));
        let status = tokio::select! {
            biased;
            () = flooded.cancelled() => Status::Flooded,
            exit = processes.exited() => {
                exit.ok().and_then(|it| it.code()).map_or(Status::Killed, Status::Exited)
            }
            () = self.kill.cancelled() => Status::Killed,
            () = sleep(life) => Status::TimedOut(life),
        };
        processes.end().await;
        let _ = timeout(DRAIN_TIME, &mut recording).await;
        recording.abort();
        self.state.send_modify(|state| state.status = status);
        *self.input.lock().await = None;
    }

    async fn record(
        self: Arc<Self>,
        mut output: pipe::Receiver,
        mut masker: Masker,
        flooded: CancellationToken,
    ) {
        let (mut buffer, mut printed) = (vec![0; 16 << 10], 0);
        while printed <= MAX_PRINTED_BYTES {
            let count = output.read(&mut buffer).await.unwrap_or(0);
            let text = masker.pass(&buffer[..count]);
            self.state.send_modify(|state| state.transcript.push(&text));
            if count == 0 {
                return;
            }
            printed += count;
        }
        flooded.cancel();
    }

    pub fn status(&self) -> Status {
        self.state.borrow().status
    }

    pub fn is_running(&self) -> bool {
        self.status() == Status::Running
    }

    /// Waits for the end, at most this long.
    pub async fn wait(&self, limit: Duration) {
        self.wait_for(limit, |_| false).await;
    }

    pub async fn wait_for_output(&self, limit: Duration) {
        self.wait_for(limit, |transcript| transcript.unread_bytes() > 0).await;
    }

    async fn wait_for(&self, limit: Duration, is_enough: fn(&Transcript) -> bool) {
        let mut state = self.state.subscribe();
        let news = state.wait_for(|it| it.status != Status::Running || is_enough(&it.transcript));
        let _ = timeout(limit, news).await;
    }

    pub fn kill_on_drop(&self) -> DropGuard {
        self.kill.clone().drop_guard()
    }

    pub async fn kill(&self) {
        self.kill.cancel();
        self.wait(Duration::MAX).await;
    }

    pub async fn write(&self, data: &str, then_close: bool) -> Result<()> {
        let mut slot = self.input.lock().await;
        let input = slot.as_mut().ok_or_else(|| {
            RpcError::invalid("its input is closed; only one started with `background` has any")
        })?;
        let written = timeout(WRITE_TIME, input.write_all(data.as_bytes())).await;
        written.map_err(|_| failed("it does not read its input"))?.map_err(failed)?;
        slot.take_if(|_| then_close);
        Ok(())
    }

    /// The output that no report has had yet, and the status that goes with it.
    pub fn take_news(&self) -> (String, Status) {
        let mut news = Default::default();
        self.state.send_modify(|it| news = (it.transcript.take_unread(), it.status));
        news
    }

    pub fn log(&self, offset: Option<usize>, limit: usize) -> (String, Status) {
        let state = self.state.borrow();
        (state.transcript.lines(offset, limit), state.status)
    }

    pub fn report(&self, (mut text, status): (String, Status)) -> ToolOutput {
        let (note, details) = match status {
            Status::Running => (
                format!("Still running. Follow it with `process`, sessionId {}", self.id),
                json!({ "status": "running", "sessionId": self.id }),
            ),
            Status::Exited(code) => {
                (status.to_string(), json!({ "status": "completed", "exitCode": code }))
            }
            _ => (status.to_string(), json!({ "status": "killed" })),
        };
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        ToolOutput { details, ..ToolOutput::text(format!("{text}[{note}]")) }
    }
}
