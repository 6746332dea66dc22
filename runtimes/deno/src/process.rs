//! A worker, as the module sees it. Dropping it kills it.

use std::io;
use std::path::Path;
use std::process::Stdio;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio_util::codec::{FramedRead, LengthDelimitedCodec};

use crate::wire::{self, Answer, Ask, FromWorker, Job, MAX_FRAME_BYTES, Outcome, Reply, ToWorker};
use crate::worker;

/// For each call. Further ones wait their turn.
const MAX_FETCHES: usize = 8;

pub struct Process {
    child: Child,
    input: ChildStdin,
    output: FramedRead<ChildStdout, LengthDelimitedCodec>,
    has_started: bool,
    is_reusable: bool,
}

impl Process {
    pub fn spawn(program: &Path, memory_mb: u32) -> io::Result<Self> {
        let mut child = Command::new(program)
            .args([worker::ARGUMENT, &memory_mb.to_string()])
            .env_clear()
            .envs(std::env::var_os("TZ").map(|zone| ("TZ", zone)))
            // QuickJS would keep compiled code in the user's cache folder.
            .env("V82JSC_NO_BC_CACHE", "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (input, output) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        let output =
            LengthDelimitedCodec::builder().max_frame_length(MAX_FRAME_BYTES).new_read(output);
        Ok(Self { child, input, output, has_started: false, is_reusable: true })
    }

    pub fn can_take_a_job(&mut self) -> bool {
        self.is_reusable && matches!(self.child.try_wait(), Ok(None))
    }

    pub async fn started(&mut self) -> io::Result<()> {
        if !self.has_started {
            self.has_started = matches!(self.receive().await?.0, FromWorker::Ready);
        }
        Ok(())
    }

    /// Runs a job to its end, and answers what the worker asks on the way.
    pub async fn run<F: Future<Output = Answer>>(
        &mut self,
        job: Job,
        answer: impl Fn(Ask, Vec<u8>) -> F,
    ) -> io::Result<Outcome> {
        self.is_reusable = false;
        self.send(&ToWorker::Job(job.into()), &[]).await?;
        let mut fetches = FuturesUnordered::new();
        loop {
            let (id, answer) = tokio::select! {
                Some(fetched) = fetches.next() => fetched,
                received = self.receive(), if fetches.len() < MAX_FETCHES => match received? {
                    (FromWorker::Ask { id, ask: ask @ Ask::Fetch(_) }, body) => {
                        let fetch = answer(ask, body);
                        fetches.push(async move { (id, fetch.await) });
                        continue;
                    }
                    // One at a time, so that files change in the order that was asked for.
                    (FromWorker::Ask { id, ask }, bytes) => (id, answer(ask, bytes).await),
                    (FromWorker::Done { outcome, is_reusable }, _) => {
                        self.is_reusable = is_reusable;
                        return Ok(outcome);
                    }
                    (FromWorker::Ready, _) => return Err(io::ErrorKind::InvalidData.into()),
                },
            };
            let (answer, bytes) = match answer {
                Ok(Reply { value, bytes }) => (Ok(value), bytes),
                Err(exception) => (Err(exception), Vec::new()),
            };
            // A worker that has gone may have said why, so that is for `receive` to find.
            let _ = self.send(&ToWorker::Answer { id, answer }, &bytes).await;
        }
    }

    async fn send(&mut self, message: &ToWorker, bytes: &[u8]) -> io::Result<()> {
        self.input.write_all(&wire::encode(message, bytes)?).await
    }

    async fn receive(&mut self) -> io::Result<(FromWorker, Vec<u8>)> {
        match self.output.next().await {
            Some(frame) => wire::decode(frame?.into()),
            None => Err(io::Error::other(self.child.wait().await?.to_string())),
        }
    }
}
