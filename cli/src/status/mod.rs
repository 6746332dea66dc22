//! `kite status`.

mod offers;

use anyhow::Result;
use kite_home::{Home, Settings};
use kite_protocol::launcher::{GetKernelStatus, GetLauncherStatus, KernelStatus, ModuleStatus};
use serde::Serialize;

use self::offers::Offers;
use crate::connection::{Connection, call_launcher};
use crate::output::{self, say, table};

#[derive(Serialize)]
struct Status {
    modules: Vec<ModuleStatus>,
    #[serde(flatten)]
    kernel: KernelStatus,
    #[serde(flatten)]
    offers: Offers,
    console_url: Option<String>,
}

pub async fn run(home: &Home, json: bool, all_skills: bool) -> Result<()> {
    let launcher = call_launcher(home, &GetLauncherStatus {}).await?;
    let kite = Connection::open(home).await?;
    let offers = Offers::fetch(&kite).await;
    let mut kernel = kite.call(&GetKernelStatus {}).await?;
    kernel.problems.extend(launcher.problems);
    let status = Status { modules: launcher.modules, kernel, offers, console_url: None };
    if json {
        return output::json(&status);
    }
    print(&status, all_skills);
    next_steps(home).iter().for_each(|step| say(format_args!("\n{step}")));
    Ok(())
}

/// What a home that lacks a model or a bot should do next.
pub fn next_steps(home: &Home) -> Vec<String> {
    let setup = home.command("setup");
    let mut steps = Vec::new();
    if Settings::load(home).is_ok_and(|settings| settings.models.is_empty()) {
        let file = home.settings_file();
        steps.push(format!("No model is set. Add one to {}, or run: {setup}", file.display()));
    }
    if kite_clawdbot_channels::configured_channels(home).is_ok_and(|it| it.is_empty()) {
        let chat = home.command("chat");
        steps.push(format!("No bot is set. Add one with: {setup}\nOr talk in a terminal: {chat}"));
    }
    steps
}

fn print(Status { modules, kernel, offers, .. }: &Status, all_skills: bool) {
    let text = |detail: &Option<String>| detail.clone().unwrap_or_default();
    let module = |ModuleStatus { id, state, pid, restarts, detail }: &ModuleStatus| {
        let pid = pid.map(|pid| pid.to_string());
        [id.to_string(), state.to_string(), text(&pid), restarts.to_string(), text(detail)]
    };
    table(["MODULE", "STATE", "PID", "RESTARTS", ""], modules.iter().map(module));

    if !kernel.channels.is_empty() {
        say("");
        let rows = kernel.channels.iter().map(|it| {
            [
                it.channel.to_string(),
                it.account.to_string(),
                it.state.to_string(),
                text(&it.bot),
                text(&it.detail),
            ]
        });
        table(["CHANNEL", "ACCOUNT", "STATE", "BOT", ""], rows);
    }
    offers.print(all_skills);
    let notes = kernel.channels.iter().flat_map(|it| {
        it.notes.iter().map(move |note| format!("{}/{}: {note}", it.channel, it.account))
    });
    section("Notes", notes);
    let failures =
        kernel.failed_sends.iter().map(|it| format!("{}:{}: {}", it.channel, it.to, it.error));
    section("Replies that were given up", failures);
    section("Problems", kernel.problems.iter().cloned());

    if kernel.inbox + kernel.outbox > 0 {
        say(format_args!(
            "\nWaiting: {} to be answered, {} to be sent.",
            kernel.inbox, kernel.outbox
        ));
    }
    if let Some(code) = kernel.claim_code.clone().filter(|_| !kernel.channels.is_empty()) {
        say(format_args!("\n{}", kite_launcher::News::ClaimCode(code)));
    }
}

fn section(heading: &str, lines: impl Iterator<Item = String>) {
    let lines: String = lines.map(|line| format!("\n  {line}")).collect();
    if !lines.is_empty() {
        say(format_args!("\n{heading}:{lines}"));
    }
}
