//! Keeps one server connected.

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow};
use kite_home::{Home, McpServer, McpTransport};
use kite_sdk::Backoff;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::board::{Board, Entry, State};
use super::process::Process;
use super::secrets::Mask;
use super::session::{Greeting, Recheck, Session};
use super::tools::Tools;
use super::{fault, http};

const BACKOFF: Backoff = Backoff::new(Duration::from_millis(250), Duration::from_secs(60));
/// After a run this long, the next pause is short again.
const STEADY: Duration = Duration::from_secs(30);
/// A server that keeps saying that its tools have changed must not keep the kernel busy.
const LISTING_PAUSE: Duration = Duration::from_millis(200);
/// Nothing else shows that an HTTP server which keeps no stream open has gone.
const HTTP_CHECK_PERIOD: Duration = Duration::from_secs(60);

pub struct Keeper {
    name: String,
    server: McpServer,
    home: Home,
    folder: PathBuf,
    board: Board,
    mask: Mask,
    tools: Tools,
    greeting: Greeting,
    process: Option<Process>,
    session: Option<Session>,
}

impl Keeper {
    /// Puts the server on the board, with the tools that it had last.
    pub fn enlist(home: &Home, data: &Path, board: &Board, plan: (String, McpServer)) -> Self {
        let (name, server) = plan;
        let folder = data.join(&name);
        let (tools, mask) = (Tools::recall(&folder), Mask::of(&server));
        let (state, time_limit) = (State::Starting, server.time_limit);
        board.insert(&name, Entry { state, tools: tools.clone(), time_limit, mask: mask.clone() });
        let (home, board, greeting) = (home.clone(), board.clone(), Greeting::Newest);
        let (process, session) = (None, None);
        Self { name, server, home, folder, board, mask, tools, greeting, process, session }
    }

    pub async fn run(mut self, stop: CancellationToken) {
        stop.run_until_cancelled(self.stay_connected()).await;
        self.hang_up().await;
    }

    async fn stay_connected(&mut self) -> Infallible {
        let mut backoff = BACKOFF;
        loop {
            let began = Instant::now();
            let Err(error) = self.attend().await;
            let cause = self.explain(&error).await;
            let cause = self.mask.apply(&cause);
            tracing::warn!("{}: {cause}", self.name);
            self.board.update(&self.name, |entry| entry.state = State::Failed(cause));
            self.hang_up().await;
            if began.elapsed() > STEADY {
                backoff.reset();
            }
            backoff.wait().await;
        }
    }

    /// Connects, and follows the server's tools until something fails.
    async fn attend(&mut self) -> Result<Infallible> {
        let recheck = Recheck::default();
        let (session, check_period) = match &self.server.transport {
            McpTransport::Http(endpoint) => {
                let transport = http::transport(endpoint, recheck.clone())?;
                (Session::open(transport, Greeting::Newest, recheck).await?, HTTP_CHECK_PERIOD)
            }
            McpTransport::Stdio(program) => {
                let work = self.folder.join("work");
                let (process, pipes) = Process::spawn(&self.name, program, &work, &self.mask)?;
                let opening = Session::open(pipes, self.greeting, recheck);
                let opened = self.process.insert(process).during(opening).await;
                // Some old servers die of a request that they do not know.
                (opened.inspect_err(|_| self.greeting = self.greeting.other())?, Duration::MAX)
            }
        };
        let session = self.session.insert(session);
        let following = async {
            loop {
                let tools = Tools::new(&self.name, session.list(self.server.time_limit).await?)?;
                if tools != self.tools {
                    tools.keep(&self.folder);
                    self.tools = tools;
                }
                self.board.update(&self.name, |entry| {
                    entry.tools.clone_from(&self.tools);
                    entry.state = State::Running(session.line());
                });
                sleep(LISTING_PAUSE).await;
                timeout(check_period, session.changed()).await.unwrap_or(Ok(()))?;
            }
        };
        match &mut self.process {
            Some(process) => process.during(following).await,
            None => following.await,
        }
    }

    async fn explain(&mut self, error: &anyhow::Error) -> String {
        let Some(process) = &mut self.process else { return fault::explain(error) };
        // A pipe that broke says less than the exit that broke it.
        let exit = process.exit_soon().await.map(|status| anyhow!("it ended ({status})"));
        let cause = fault::explain(exit.as_ref().unwrap_or(error));
        format!("{cause}; for what it printed, run: {}", self.home.command("logs mcp"))
    }

    async fn hang_up(&mut self) {
        if let Some(session) = self.session.take() {
            session.close().await;
        }
        if let Some(process) = self.process.take() {
            process.stop().await;
        }
    }
}
