//! The `kite` command. The same binary is also the kernel and every built-in module.

mod arguments;
mod chat;
mod connection;
mod control;
mod extensions;
mod import;
mod login;
mod logs;
mod mcp;
mod new;
mod output;
mod oversight;
mod peers;
mod processes;
mod rpc;
mod setup;
mod start;
mod status;
mod token;
mod tool;
mod why;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use kite_home::Home;

use crate::arguments::{Arguments, Command};

/// One thread is enough for each of Kite's processes, and keeps them small.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run(Arguments::parse().command.unwrap_or(Command::Start)).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::aside(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

async fn run(command: Command) -> Result<()> {
    let home = Home::locate()?;
    match command {
        Command::Start => start::run(home).await,
        Command::Setup { yes } => setup::run(&home, yes).await,
        Command::Stop { module } => control::stop(&home, module).await,
        Command::Restart { module } => control::restart(&home, module).await,
        Command::Status { json, skills } => status::run(&home, json, skills).await,
        Command::Logs(arguments) => logs::run(&home, arguments).await,
        Command::Chat { agent } => chat::run(&home, agent).await,
        Command::Peers { command } => peers::run(&home, command).await,
        Command::Why(arguments) => why::run(&home, arguments).await,
        Command::Add { spec } => extensions::add(&home, &spec).await,
        Command::Remove { name } => extensions::remove(&home, &name).await,
        Command::Login(arguments) => login::run(&home, arguments).await,
        Command::Import(arguments) => import::run(&home, arguments).await,
        Command::New { kind } => new::run(&home, kind).await,
        Command::Tool(arguments) => tool::run(&home, arguments).await,
        Command::Mcp(arguments) => mcp::run(home, arguments).await,
        Command::Approvals { answer } => oversight::approvals(&home, answer).await,
        Command::Audit(arguments) => oversight::audit(&home, arguments).await,
        Command::Token(arguments) => token::run(&home, arguments).await,
        Command::Call { method, params } => rpc::call(&home, &method, params).await,
        Command::Watch { patterns } => rpc::watch(&home, patterns).await,
        Command::Kernel => processes::kernel(&home).await,
        Command::Module { id } => processes::built_in(home, &id).await,
    }
}
