//! `kite import`.

use std::path::PathBuf;

use anyhow::Result;
use kite_home::{Home, Lock};
use kite_import::{Existing, Plan, Source};

use crate::connection::ask;
use crate::extensions::Terminal;
use crate::output::say;
use crate::peers;
use crate::setup::{has_terminal, provision};

#[derive(clap::Args)]
pub struct Arguments {
    /// The other home, or its config file [default: ~/.openclaw, ~/.moltbot or ~/.clawdbot]
    folder: Option<PathBuf>,
    /// Carry out the plan without asking
    #[arg(short, long)]
    yes: bool,
}

pub async fn run(home: &Home, Arguments { folder, yes }: Arguments) -> Result<()> {
    let environment = std::env::vars_os();
    let environment =
        environment.filter_map(|(name, it)| name.into_string().ok().zip(it.into_string().ok()));
    let source = Source::read(folder.as_deref(), &environment.collect())?;
    // Asking would create the home.
    let peers = if home.kernel_database().exists() { peers::all(home).await? } else { Vec::new() };
    let plan = Plan::new(&source, &Existing::read(home, peers)?)?;
    say(format_args!("{plan}\n"));

    if plan.changes_nothing() {
        say("There is nothing more to import.");
        return Ok(());
    }
    let when = if is_running(home) { "first, as Kite is running" } else { "before Kite starts" };
    say(format_args!("A bot can serve only one program, so stop the old gateway {when}."));
    if yes || (has_terminal() && cliclack::confirm("Import this?").interact()?) {
        carry_out(home, &plan).await?;
    } else {
        let folder = folder.map(|folder| format!("{} ", kite_home::quote(&folder)));
        let again = home.command(&format!("import {}--yes", folder.unwrap_or_default()));
        say(format_args!("Nothing has been changed. To import this, run: {again}"));
    }
    Ok(())
}

async fn carry_out(home: &Home, plan: &Plan) -> Result<()> {
    let host = provision().await?;
    let mut left = plan.apply(async |peer| ask(home, &peer).await.map(drop)).await?;
    for package in &plan.packages {
        if let Err(error) = kite_installer::add(home, package, &Terminal::Installs).await {
            let add = home.command(&format!("add {}", kite_home::quote(package.as_ref())));
            left.push(format!("{package}: {error:#}\n  Try it again with: {add}"));
        }
    }
    left.extend(
        plan.open_channels(|channel| kite_installer::channel_schema(home, &host, channel))?,
    );
    if !left.is_empty() {
        say(format_args!("Also left behind\n  {}\n", left.join("\n  ")));
    }
    match is_running(home) {
        true => say(format_args!("Imported. See how the bots do with: {}", home.command("status"))),
        false => say(format_args!("Imported. Start Kite with: {}", home.command("start"))),
    }
    Ok(())
}

fn is_running(home: &Home) -> bool {
    Lock::holder(&home.launcher_lock()).is_some()
}
