//! Starts, watches and restarts Kite's processes.
//!
//! The `plan` says which modules there are, and which of them can start. The `roster` gives each of
//! those a `supervisor`: one task that owns the module's `child` process, waits for its
//! dependencies, and starts it again when it dies. The `kernel` has such a task too. All of them
//! write their state on one `board`, from which status and the operator's `news` are read.

mod board;
mod child;
mod command;
mod dependencies;
mod kernel;
mod log;
mod manifest;
mod news;
mod plan;
mod roster;
mod strays;
mod supervisor;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use kite_home::{Home, Lock};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use crate::board::Board;
use crate::kernel::{Kernel, Session};
pub use crate::log::rotated_files;
use crate::news::Desk;
pub use crate::news::News;
use crate::roster::Roster;

/// What a launcher needs of the program that it is part of.
pub struct Launcher {
    pub home: Home,
    /// `PROGRAM kernel` runs the kernel, and `PROGRAM module ID` a built-in module.
    pub program: PathBuf,
    /// The `module.md` of each built-in module.
    pub built_ins: Vec<&'static str>,
    /// Finds a Node for modules, where PATH has none.
    pub spare_node: fn() -> Option<PathBuf>,
}

/// Why a launcher has returned. Either way, its processes are gone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Stop,
    Restart,
}

/// What all of a launcher's tasks share.
struct Context {
    launcher: Launcher,
    board: Board,
    /// The kernel that is up, if one is.
    kernel: watch::Sender<Option<Session>>,
}

impl Launcher {
    /// Runs Kite until a signal or a call ends it. `_lock` is the home's [`Home::launcher_lock`].
    pub async fn run(
        self,
        _lock: &Lock,
        tell: impl Fn(News) + Send + Sync + 'static,
    ) -> Result<Ending> {
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        strays::kill_all(&self.home).await;

        let desk = Arc::new(Desk::new(&self.home, tell));
        let board = Board::new(desk.clone());
        let context = Arc::new(Context { launcher: self, board, kernel: watch::Sender::default() });
        let roster = Roster::new(context.clone());
        let (end, mut endings) = mpsc::channel(1);
        let kernel = Kernel::new(context.clone(), desk.listen(roster.router(end)));

        let stop_kernel = CancellationToken::new();
        let modules = async {
            roster.start_all();
            let ending = tokio::select! {
                _ = interrupt.recv() => Ending::Stop,
                _ = terminate.recv() => Ending::Stop,
                Some(ending) = endings.recv() => ending,
                never = desk.follow(&context, &roster) => match never {},
            };
            desk.tell(News::Stopping);
            roster.stop_all().await;
            stop_kernel.cancel();
            Ok(ending)
        };
        // No module starts before the first kernel, so if that fails there is nothing to stop.
        let (ending, ()) = tokio::try_join!(modules, kernel.keep_running(&stop_kernel))?;
        Ok(ending)
    }
}
