//! Starts, watches and restarts Kite's processes.
//!
//! The `plan` says which modules there are, and which of them can start. The `roster` gives each of
//! those a `supervisor`: one task that owns the module's `child` process, waits for its
//! dependencies, and starts it again when it dies. The `kernel` has such a task too. All of them
//! write their state on one `board`, from which status and the operator's `news` are read.
//! `saves` has the roster reload a module when its files change.

mod board;
mod child;
mod command;
mod dependencies;
mod folder;
mod installing;
mod kernel;
mod log;
mod manifest;
mod methods;
mod news;
mod plan;
mod roster;
mod runtime;
mod saves;
mod scaffold;
mod settings;
mod sources;
mod strays;
mod supervisor;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use kite_home::{Home, Lock};
use kite_protocol::ModuleId;
use kite_protocol::launcher::Expect;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use crate::board::Board;
use crate::kernel::{Kernel, Session};
pub use crate::log::rotated_files;
use crate::news::Desk;
pub use crate::news::News;
use crate::roster::Roster;
pub use crate::runtime::Runtime;
use crate::saves::Saves;
pub use crate::scaffold::{Destination, Written};

/// What a launcher needs of the program that it is part of.
pub struct Launcher {
    pub home: Home,
    /// `PROGRAM kernel` runs the kernel, and `PROGRAM module ID` a built-in module.
    pub program: PathBuf,
    /// The `module.md` of each built-in module.
    pub built_ins: Vec<&'static str>,
    /// Whether a built-in module has anything to do. It is asked again when `kite.json` is saved.
    pub has_work: fn(&Home, &ModuleId) -> bool,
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
    desk: Arc<Desk>,
    /// The kernel that is up, if one is.
    kernel: watch::Sender<Option<Session>>,
}

impl Context {
    fn session(&self) -> Option<Session> {
        self.kernel.borrow().clone()
    }

    /// A kernel that comes later is told by [`Kernel`].
    async fn expect(&self, expectation: Expect) {
        if let Some(session) = self.session() {
            session.expect(&expectation).await;
        }
    }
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
        let kernel = watch::Sender::default();
        let context = Arc::new(Context { launcher: self, board, desk: desk.clone(), kernel });
        let roster = Roster::new(context.clone());
        let (end, mut endings) = mpsc::channel(1);
        let router = desk.listen(methods::router(roster.clone(), end));
        let kernel = Kernel::new(context.clone(), roster.clone(), router);

        let stop_kernel = CancellationToken::new();
        let modules = async {
            let planned = roster.plan();
            planned.iter().for_each(|(id, module)| roster.enlist(id, module.clone()));
            let ending = tokio::select! {
                _ = interrupt.recv() => Ending::Stop,
                _ = terminate.recv() => Ending::Stop,
                Some(ending) = endings.recv() => ending,
                never = desk.follow(&context, &roster) => match never {},
                never = Saves::follow(context.clone(), roster.clone(), planned) => match never {},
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
