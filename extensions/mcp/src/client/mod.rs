//! The `mcp` module.
//!
//! Each server in `kite.json` has a `keeper`, which holds a `session` with it and makes a new one
//! when that fails. Keepers write on the `board`, from which the kernel is kept told, and on which
//! a `call` finds its server.

mod board;
mod call;
mod fault;
mod http;
mod keeper;
mod process;
mod secrets;
mod session;
pub mod status;
mod tools;

use std::convert::Infallible;
use std::future::{pending, ready};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use kite_home::{Home, Loaded, McpServer, McpServers, Settings, Watched};
use kite_plugin_host::Fleet;
use kite_protocol::ModuleId;
use kite_protocol::channel::Report;
use kite_protocol::event::ModuleShutdown;
use kite_sdk::{Module, Router};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use self::board::Board;
use self::keeper::Keeper;
use self::status::ListServers;

const SAVE_CHECK: Duration = Duration::from_millis(250);
const RETRY: Duration = Duration::from_secs(1);

/// Whether the module should run. A `kite.json` that does not parse leaves the answer as it was.
pub fn has_work(home: &Home) -> bool {
    static ANSWER: AtomicBool = AtomicBool::new(false);
    if let Ok(is_needed) = Settings::names_mcp_servers(home) {
        ANSWER.store(is_needed, Ordering::Relaxed);
    }
    ANSWER.load(Ordering::Relaxed)
}

/// Serves until the module is told to stop, and returns once its servers' processes are gone.
pub async fn run(module: Module, home: Home) -> anyhow::Result<()> {
    let board = Board::default();
    let (calls, statuses) = (board.clone(), board.clone());
    let leaving = CancellationToken::new();
    let (kernel, leave) = (module.client(), leaving.clone());
    let router = Router::new()
        .event(move |ModuleShutdown { module_id }, source| {
            // The kernel keeps a report when its module goes, as this one does with its last server.
            if module_id == ModuleId::mcp() && *source == ModuleId::launcher() {
                leave.cancel();
                let _ = kernel.notify(&Report::default());
            }
        })
        .method(move |ListServers {}, _| ready(Ok(statuses.statuses())))
        .other_methods(move |key, invocation, caller| {
            call::answer(calls.clone(), key.to_owned(), invocation, caller)
        });

    let settings = Watched::new([home.settings_file(), home.env_file()], {
        let home = home.clone();
        move || Settings::load_mcp_servers(&home)
    });
    let mut servers =
        Servers { home, data: module.data_dir(), board: &board, fleet: Fleet::default() };
    servers.apply(settings.current()).await;
    let follow_saves = async {
        loop {
            sleep(SAVE_CHECK).await;
            servers.apply(settings.current()).await;
        }
    };
    let report = async {
        tokio::select! {
            biased;
            () = leaving.cancelled() => pending().await,
            never = keep_registered(&module, &board) => never,
        }
    };
    let served = tokio::select! {
        biased;
        served = module.serve(board.offering().registration(), router) => served,
        never = report => match never {},
        never = follow_saves => never,
    };
    servers.fleet.keep_only(&[]).await;
    Ok(served?)
}

struct Servers<'a> {
    home: Home,
    data: &'a Path,
    board: &'a Board,
    fleet: Fleet<(String, McpServer)>,
}

impl Servers<'_> {
    /// A server whose entry has a mistake goes on as it was.
    async fn apply(&mut self, Loaded { value, error }: Loaded<McpServers>) {
        let entries = value.unwrap_or_default();
        let as_it_runs = |name: &String| self.fleet.plans().find(|plan| plan.0 == *name).cloned();
        let wanted = entries.iter().filter_map(|(name, entry)| match entry {
            Ok(server) => Some((name.clone(), server.clone())),
            Err(_) => as_it_runs(name),
        });
        let wanted: Vec<_> = wanted.collect();
        let mistakes = entries.values().filter_map(|entry| entry.as_ref().err()).chain(&error);
        self.board.set_mistakes(mistakes.map(ToString::to_string).collect());

        for (name, _) in self.fleet.plans().filter(|plan| !entries.contains_key(&plan.0)) {
            self.board.remove(name);
            tools::forget(&self.data.join(name));
        }
        self.fleet.keep_only(&wanted).await;
        for plan in wanted {
            if !self.fleet.runs(&plan) {
                let keeper = Keeper::enlist(&self.home, self.data, self.board, plan.clone());
                self.fleet.start(plan, |stop| keeper.run(stop));
            }
        }
    }
}

/// Tells the kernel of the tools and the problems, after each change and each reconnection.
async fn keep_registered(module: &Module, board: &Board) -> Infallible {
    let (kernel, mut changes, mut registered) = (module.client(), board.changes(), None);
    loop {
        kernel.connected().await;
        changes.mark_unchanged();
        let (offering, mut problems) = (board.offering(), board.problems());
        if registered.as_ref() != Some(&offering) {
            let refusal = module.register(offering.registration()).await.err();
            registered = refusal.is_none().then_some(offering);
            problems.extend(refusal.map(|it| format!("MCP tools were not registered: {it}")));
        }
        if let Err(error) = kernel.call(&Report { problems, ..Report::default() }).await {
            tracing::warn!("could not report to the kernel: {error}");
            sleep(RETRY).await;
            continue;
        }
        tokio::select! {
            _ = changes.changed() => {}
            () = kernel.disconnected() => {}
        }
    }
}
