//! `kite setup`.

mod choices;
mod questions;

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use anyhow::Result;
use kite_home::{Home, Variables};
use kite_plugin_host::{Dialect, Host, Progress};

use self::choices::Choices;
use crate::output::{aside, say};

/// Without a terminal, progress within a step takes a line this often.
const PROGRESS_LINE_PERIOD: Duration = Duration::from_secs(5);

pub async fn run(home: &Home, yes: bool) -> Result<()> {
    let asks = !yes && has_terminal();
    write_home(home, asks).await?;
    provision().await?;
    if asks {
        questions::check_bots(home).await?;
    }
    say(format_args!(
        "Kite is set up in {}. Start it with: {}",
        home.root().display(),
        home.command("start")
    ));
    Ok(())
}

/// Does only what a start cannot do without. Once Kite runs, it reports on the bots itself.
pub async fn before_start(home: &Home) -> Result<()> {
    if !home.is_set_up() {
        write_home(home, has_terminal()).await?;
    }
    let has_bots = kite_clawdbot_channels::configured_channels(home).is_ok_and(|it| !it.is_empty());
    if has_bots && let Err(error) = provision().await {
        aside(format_args!("The bots cannot start yet, and Kite keeps trying: {error:#}"));
    }
    Ok(())
}

pub fn has_terminal() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Nothing is written until the last question is answered, so an interrupted set-up asks again.
async fn write_home(home: &Home, asks: bool) -> Result<()> {
    home.create()?;
    let variables = Variables::load(home)?;
    let choices = if asks {
        questions::ask(home, &variables).await?
    } else {
        Choices::from_environment(home, &variables)?
    };
    choices.write(home)?;
    choices
        .invites()
        .for_each(|url| say(format_args!("Invite the Discord bot to a server: {url}")));
    Ok(())
}

pub async fn provision() -> Result<Host> {
    provision_host(Dialect::OpenClaw).await
}

pub async fn provision_host(dialect: Dialect) -> Result<Host> {
    let cache = kite_home::cache_dir()?;
    if !io::stderr().is_terminal() {
        let mut last: Option<(Progress, Instant)> = None;
        let print = |progress: Progress| {
            if last.is_none_or(|(it, at)| {
                it.step != progress.step || at.elapsed() > PROGRESS_LINE_PERIOD
            }) {
                aside(progress);
                last = Some((progress, Instant::now()));
            }
        };
        return kite_plugin_host::provision(&cache, dialect, print).await;
    }

    let mut spinner = None;
    let show = |progress| {
        let start = || {
            let spinner = cliclack::spinner();
            spinner.start(progress);
            spinner
        };
        spinner.get_or_insert_with(start).set_message(progress);
    };
    let host = kite_plugin_host::provision(&cache, dialect, show).await;
    match (spinner, &host) {
        (Some(spinner), Ok(_)) => {
            spinner.stop(format!("Node and {dialect} are in {}", cache.display()))
        }
        (Some(spinner), Err(_)) => spinner.error(format!("Could not fetch Node and {dialect}")),
        (None, _) => {}
    }
    host
}
