//! `kite why`.

use anyhow::Result;
use clap::Args;
use kite_home::Home;
use kite_protocol::identity::{Explanation, PeerRef, Why};
use kite_protocol::{AgentId, ChannelId, PlatformId};

use crate::connection::ask;
use crate::output::{self, say};

#[derive(Args)]
pub struct Arguments {
    /// `talk`, a tool, skill:NAME or plugin:ID
    name: String,
    /// A peer's id or account [default: the owner]
    #[arg(long = "as", value_name = "PEER")]
    peer: Option<PeerRef>,
    /// [default: the channel of the peer's account]
    #[arg(long)]
    channel: Option<ChannelId>,
    /// [default: main]
    #[arg(long)]
    agent: Option<AgentId>,
    /// Ask about this group, and not a private chat
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    group: Option<PlatformId>,
    /// The server or workspace that the group is in
    #[arg(long, value_name = "ID")]
    space: Option<PlatformId>,
    /// Which bot [default: default]
    #[arg(long)]
    account: Option<PlatformId>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(home: &Home, arguments: Arguments) -> Result<()> {
    let Arguments { name, peer, channel, agent, group, space, account, json } = arguments;
    let question = Why { name, peer, channel, agent, group, space, account };
    let explanation = ask(home, &question).await?;
    if json {
        return output::json(&explanation);
    }
    let Explanation { verdict, peer, role, channel, agent, reason, file, line, problems } =
        explanation;
    say(format_args!(
        "{verdict}: {} for {peer} ({role}), on {channel}, with agent {agent}",
        question.name
    ));
    let place = match (file, line) {
        (Some(file), Some(line)) => format!("{file}:{line}: "),
        (file, _) => file.map(|file| file + ": ").unwrap_or_default(),
    };
    say(format_args!("  {place}{reason}"));
    problems.iter().for_each(|problem| say(format_args!("  note: {problem}")));
    Ok(())
}
