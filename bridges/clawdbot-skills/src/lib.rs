//! The clawdbot-skills module: Clawdbot's and OpenClaw's tool plugins as Kite tools and hooks.
//!
//! `config.json` and the installed packages become a plan: which plugins run, with what settings,
//! and why the others do not. The bridge keeps a Node process alive for them, and what each plugin
//! registers there goes on a board, from which the kernel is kept told. Every call comes from the
//! kernel, once its gate has let it through. Node only hosts the plugins and relays.
//!
//! Skills need no Node. They are the crate in `library/`, and are offered beside the tools.

mod board;
mod bridge;
mod bundled;
mod calls;
mod config;
mod context;
mod hooks;
mod http;
pub mod install;
mod known;
mod node;
mod offers;
mod plan;
mod process;
mod registrar;
pub mod status;
mod trial;
mod wire;

use std::future::ready;
use std::sync::Arc;

use kite_home::Home;
use kite_protocol::Done;
use kite_sdk::{Module, Router};
use kite_skills::Skills;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::board::Board;
use crate::bridge::Bridge;
use crate::calls::Calls;
pub use crate::config::create_folder;
use crate::http::Listener;
use crate::registrar::Registrar;
use crate::status::{CatchUp, ListPlugins, Plugins};

/// This module's `module.md`.
pub const MANIFEST: &str = include_str!("../module.md");

/// Serves until the module is told to stop, and returns once its Node processes are gone.
pub async fn run(module: Module, home: Home) -> anyhow::Result<()> {
    let listener = Listener::bind(module.data_dir()).await?;
    let board = Board::new(module.data_dir());
    let skills = Skills::new(&home);
    let bridge = Bridge::new(home, module.data_dir(), board.clone(), skills.clone())?;
    let calls = Arc::new(Calls::new(board.clone(), module.data_dir()));
    let base_url = listener.url();
    let registrar = Registrar {
        module: &module,
        board: board.clone(),
        skills: skills.clone(),
        calls: calls.clone(),
        base_url: base_url.clone(),
    };

    let (waiters, waiting) = mpsc::channel(1);
    let behind = (board.clone(), skills.clone(), waiters);
    let catch_up = move |CatchUp {}, _| {
        let (board, skills, waiters) = behind.clone();
        async move {
            tokio::join!(board.catch_up(), skills.catch_up());
            let (waiter, told) = oneshot::channel();
            let _ = waiters.send(waiter).await;
            let _ = told.await;
            Ok(Done {})
        }
    };
    let router = (skills.serve_on(Router::new()))
        .other_methods(move |method, params, caller| {
            calls.clone().answer(method.to_owned(), params, caller)
        })
        .method(catch_up)
        .method(move |ListPlugins {}, _| {
            ready(Ok(Plugins { base_url: base_url.clone(), plugins: board.statuses() }))
        });

    let stop = CancellationToken::new();
    let serve = async {
        let _stop_the_bridge = stop.drop_guard_ref();
        let first = registrar.registration();
        tokio::select! {
            biased;
            never = registrar.keep_registered(waiting) => match never {},
            served = module.serve(first, router) => anyhow::Ok(served?),
            served = listener.serve(module.client()) => Ok(served?),
        }
    };
    // The bridge goes first, so that the first registration has the plugins' earlier offers.
    let ((), served) = tokio::join!(biased; bridge.run(&stop), serve);
    served
}
