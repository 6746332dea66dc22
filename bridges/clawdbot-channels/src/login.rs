//! `kite login`: a plugin's own log-in, such as WhatsApp's by QR code.

use std::future::ready;

use anyhow::{Context, Result, anyhow, bail};
use kite_home::Home;
use kite_protocol::{ModuleId, request};
use kite_sdk::Router;
use serde::{Deserialize, Serialize};

use crate::board::Board;
use crate::config::{Config, ProcessPlan};
use crate::ground::Grounds;
use crate::inspect::settled_plan;
use crate::process::Process;
use crate::wire::{AccountRef, LogIn, Say};

/// Has the running bridge start an account that has failed. Answers whether it had.
#[derive(Serialize, Deserialize)]
pub struct RetryAccount(pub AccountRef);
request!(RetryAccount, "retry" => bool);

/// Leaves the credentials where the bridge's plugin finds them. `print` gets all that the plugin says.
pub async fn log_in(home: &Home, id: &AccountRef, print: fn(&str)) -> Result<()> {
    let mut config = Config::load(home)?;
    if !config.accounts().contains(id) {
        let known: Vec<_> = config.accounts().iter().map(AccountRef::to_string).collect();
        let fix = kite_home::did_you_mean(&id.to_string(), known.iter().map(String::as_str));
        let fix =
            fix.unwrap_or_else(|| format!("give it a block, if only \"{}\": {{}}", id.channel));
        bail!("{} has no account {id}; {fix}", home.channel_config().display());
    }
    config.channels.retain(|channel| *channel == id.channel);

    let grounds = Grounds::to_look(home, &home.module_data(&ModuleId::channel_bridge()));
    let show = |step| print(&format!("{step}…\n"));
    let mut plan = settled_plan(&config, &grounds, &show).await?;
    if let Some(fault) = plan.faults.remove(id) {
        bail!(fault);
    }
    let runs_it = |process: &ProcessPlan| process.accounts().any(|account| account.id == *id);
    let plan = (plan.processes.pop().filter(runs_it))
        .with_context(|| format!("{id} has `enabled` false; switch it on first"))?;

    let (board, secrets) = (Board::default(), plan.secrets());
    board.list(&config.accounts());
    let process =
        Process::new(grounds.prepare(plan.host, &show).await?, plan, &config, board.clone());
    let masks = secrets.clone();
    let node = process.spawn(Router::new().method(move |Say { text }, _| {
        print(&masks.mask(&text));
        ready(Ok(()))
    }))?;
    let outcome = match process.load(&node.client()).await {
        Ok(loaded) if !loaded.is_empty() => {
            let logged_in = node.client().call(&LogIn(id.clone())).await;
            logged_in
                .map_err(|error| anyhow!("the log-in failed: {}", secrets.mask(&error.message)))
        }
        _ => {
            let detail = board.status(id).and_then(|status| status.detail);
            Err(anyhow!(
                detail.unwrap_or_else(|| "the plugin ended its process as it loaded".into())
            ))
        }
    };
    node.stop().await;
    outcome
}
