//! The clawdbot-bridge module: OpenClaw's and Clawdbot's channel plugins as Kite channels.
//!
//! `config.json` is checked against the installed plugins and becomes a plan: which accounts run,
//! in which Node process, and why the others do not. The bridge keeps those processes alive, and
//! within each a task keeps every account connected. Node only hosts the plugins and relays;
//! what a message means, how a reply is split and whether a failure is retried is decided here.

mod account;
mod actions;
mod attachments;
mod blame;
mod board;
mod bridge;
mod config;
mod confine;
mod ground;
mod inbound;
mod inspect;
mod login;
mod mention;
mod menu;
mod outbound;
mod parts;
mod platform;
mod plugins;
mod process;
mod relay;
mod setup;
mod split;
mod trouble;
mod webhooks;
mod wire;

use std::future::ready;

use kite_home::Home;
use kite_sdk::Module;
use tokio_util::sync::CancellationToken;

use crate::board::Board;
use crate::bridge::Bridge;
pub use crate::config::is_kites;
pub use crate::inspect::inspect;
pub use crate::login::{RetryAccount, log_in};
use crate::outbound::Outbound;
pub use crate::platform::{comes_with_kite, discord_invite_url};
pub use crate::setup::{FIRST_CONFIG, check, configured_channels, create_folder, switch_channel};
use crate::webhooks::Webhooks;
pub use crate::wire::{AccountRef, Offer};

/// This module's `module.md`.
pub const MANIFEST: &str = include_str!("../module.md");

/// Serves until the module is told to stop, and returns once its Node processes are gone.
pub async fn run(module: Module, home: Home) -> anyhow::Result<()> {
    let board = Board::default();
    let outbound = Outbound::new(board.clone());
    let webhooks = Webhooks::default();
    let bridge =
        Bridge::new(&module, home.clone(), board.clone(), outbound.clone(), webhooks.clone());
    let retries = board.clone();
    let router = outbound
        .router()
        .method(move |RetryAccount(account), _| ready(Ok(retries.retry(&account))));

    let stop = CancellationToken::new();
    let serve = async {
        let _stop_the_bridge = stop.drop_guard_ref();
        tokio::select! {
            served = module.serve(board.registration(), router) => served,
            never = board.keep_reporting(&module) => match never {},
            never = webhooks.keep_listening(&home, &board) => match never {},
        }
    };
    let (served, ()) = tokio::join!(serve, bridge.run(&stop));
    Ok(served?)
}
