//! The life of one module.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use kite_protocol::Event;
use kite_protocol::boot::{Announcement, Credentials};
use kite_protocol::event::{ModuleShutdown, ModuleStarting, ModuleStopped};
use kite_protocol::launcher::{ModuleState, Outlook};
use kite_protocol::rpc::to_raw;
use kite_sdk::Backoff;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::board::Entries;
use crate::child::{Child, Exit, Stdout};
use crate::command::Prepared;
use crate::kernel::Session;
use crate::manifest::Restart;
use crate::plan::Module;
use crate::{Context, command, installing};

const RECONNECT_TIME: Duration = Duration::from_secs(5);
const SHUTDOWN_TIME: Duration = Duration::from_secs(5);

/// The pauses between a process's runs. They grow while the runs are short.
pub struct Pace {
    backoff: Backoff,
    run_began: Instant,
}

impl Pace {
    const LONGEST: Duration = Duration::from_secs(30);

    pub fn new() -> Self {
        let backoff = Backoff::new(Duration::from_millis(100), Self::LONGEST);
        Self { backoff, run_began: Instant::now() }
    }

    pub async fn pause(&mut self) {
        if self.run_began.elapsed() > Self::LONGEST {
            self.backoff.reset();
        }
        self.backoff.wait().await;
        self.run_began = Instant::now();
    }
}

pub struct Supervisor {
    pub context: Arc<Context>,
    pub module: Module,
    pub stop: CancellationToken,
}

/// How one run of a module's process ended.
enum Run {
    Stopped,
    Exited(Exit),
    /// It lost its kernel, and did not find the next.
    Orphaned,
}

impl Supervisor {
    /// Returns once the module has been stopped or has ended for good, and its processes are gone.
    pub async fn run(self) {
        let (state, detail) = tokio::select! {
            ended = self.keep_running() => {
                ended.unwrap_or_else(|error| (ModuleState::Failed, Some(format!("{error:#}"))))
            }
            never = self.time_starts() => match never {},
        };
        self.show_down(state, detail).await;
    }

    /// A stop leaves the outlook to whoever asked for it.
    async fn show_down(&self, state: ModuleState, detail: Option<String>) {
        if !self.stop.is_cancelled() {
            self.context.expect(self.module.expected(Outlook::Later)).await;
        }
        self.context.board.show_down(&self.module.id, state, detail);
    }

    async fn keep_running(&self) -> Result<(ModuleState, Option<String>)> {
        let (board, id) = (&self.context.board, &self.module.id);
        let say = |text| board.show_progress(id, text);
        let complain = |cause| self.show_down(ModuleState::Restarting, Some(cause));
        let preparing = installing::patiently(&self.context.launcher, &self.module, say, complain);
        let Some(prepared) = self.stop.run_until_cancelled(preparing).await.transpose()? else {
            return Ok((ModuleState::Stopped, None));
        };
        let dependencies = board.wait_until(|entries| entries.awaited_by(id).is_none());
        self.stop.run_until_cancelled(dependencies).await;

        let mut pace = Pace::new();
        loop {
            let detail = match (self.run_once(&prepared).await?, self.module.manifest.restart) {
                (Run::Stopped, _) => return Ok((ModuleState::Stopped, None)),
                (Run::Orphaned, _) => "it did not reconnect after the kernel restarted".into(),
                (Run::Exited(exit), Restart::Never | Restart::OnFailure) if exit.is_success => {
                    return Ok((ModuleState::Stopped, Some(exit.description)));
                }
                (Run::Exited(exit), Restart::Never) => {
                    return Ok((ModuleState::Failed, Some(exit.description)));
                }
                (Run::Exited(exit), _) => exit.description,
            };
            self.show_down(ModuleState::Restarting, Some(detail)).await;
            self.stop.run_until_cancelled(pace.pause()).await;
        }
    }

    async fn run_once(&self, prepared: &Prepared) -> Result<Run> {
        let (Context { launcher, board, .. }, id) = (&*self.context, &self.module.id);
        let Some((mut session, credentials)) =
            self.stop.run_until_cancelled(self.admission()).await
        else {
            return Ok(Run::Stopped);
        };
        self.announce(&ModuleStarting { module_id: id.clone() }).await;
        let command = command::for_module(launcher, &self.module, prepared, &credentials)?;
        let mut child = Child::spawn(command, &launcher.home, id, Stdout::Logged)?;
        board.show_process(id, child.pid());
        self.boot(&mut child, &credentials).await;

        let attending = self.attend(&mut child, &mut session);
        let is_orphaned = self.stop.run_until_cancelled(attending).await;
        if is_orphaned.is_none() && session.stops_gracefully(id).await {
            self.announce(&ModuleShutdown { module_id: id.clone() }).await;
            let _ = timeout(SHUTDOWN_TIME, child.exited()).await;
        }
        let exit = child.end().await;
        self.announce(&ModuleStopped { module_id: id.clone() }).await;
        Ok(match is_orphaned {
            None => Run::Stopped,
            Some(true) => Run::Orphaned,
            Some(false) => Run::Exited(exit),
        })
    }

    /// Hands the process from each kernel to the next. Returns when it exits, or `true` when it has
    /// lost its kernel for good.
    async fn attend(&self, child: &mut Child, session: &mut Session) -> bool {
        loop {
            tokio::select! {
                biased;
                () = session.client.disconnected() => {}
                () = child.exited() => return false,
            }
            if !self.module.manifest.launch.boot_stdin {
                return true;
            }
            self.context.board.show_reconnecting(&self.module.id);
            let credentials;
            (*session, credentials) = self.admission().await;
            self.boot(child, &credentials).await;
            tokio::select! {
                () = child.exited() => return true,
                () = session.client.disconnected() => {}
                ready = timeout(RECONNECT_TIME, self.wait_until_running(true)) => if ready.is_err() {
                    return true;
                },
            }
        }
    }

    /// Waits for a kernel, and has it mint the module's token.
    async fn admission(&self) -> (Session, Credentials) {
        let mut kernel = self.context.kernel.subscribe();
        loop {
            let session = kernel.borrow_and_update().clone();
            if let Some(session) = session
                && let Some(credentials) = session.credentials_for(&self.module).await
            {
                return (session, credentials);
            }
            // The sender lives in the context, so the wait cannot fail.
            let _ = kernel.changed().await;
        }
    }

    async fn boot(&self, child: &mut Child, credentials: &Credentials) {
        if self.module.manifest.launch.boot_stdin {
            let port = Announcement::KernelPort { kernel_port: credentials.kernel_port };
            child.write(&format!("{}\n{}\n", to_raw(credentials), to_raw(&port))).await;
        }
    }

    /// Names the module whenever it takes too long to get ready, however often it exits meanwhile.
    async fn time_starts(&self) -> Infallible {
        let (board, id) = (&self.context.board, &self.module.id);
        let limit = self.module.manifest.launch.timeout;
        board.wait_until(|entries| entries.state(id) != Some(ModuleState::Waiting)).await;
        loop {
            if timeout(limit, self.wait_until_running(true)).await.is_err() {
                let logs = self.context.launcher.home.command(&format!("logs {id}"));
                let detail = format!("it has not published module.ready in {limit:?}; see: {logs}");
                board.show_overdue(id, detail);
                self.context.expect(self.module.expected(Outlook::Later)).await;
                self.wait_until_running(true).await;
            }
            self.wait_until_running(false).await;
        }
    }

    async fn wait_until_running(&self, wanted: bool) {
        let is_running = |it: &Entries| it.state(&self.module.id) == Some(ModuleState::Running);
        self.context.board.wait_until(|entries| is_running(entries) == wanted).await;
    }

    async fn announce(&self, event: &impl Event) {
        if let Some(session) = self.context.session() {
            session.announce(event).await;
        }
    }
}
