//! `kite approvals` and `kite audit`.

use anyhow::Result;
use clap::{Args, Subcommand};
use kite_home::{Home, Lock};
use kite_protocol::PeerId;
use kite_protocol::oversight::{AnswerQuestion, AuditEntry, ListAudit, ListQuestions};

use crate::connection::Connection;
use crate::output::{self, say, table, time};

const ARGS_CHARACTERS: usize = 80;

#[derive(Subcommand)]
pub enum Answer {
    /// Allow a call
    Yes { id: String },
    /// Refuse a call
    No { id: String },
}

pub async fn approvals(home: &Home, answer: Option<Answer>) -> Result<()> {
    let kite = Connection::open(home).await?;
    let (id, yes, done) = match answer {
        Some(Answer::Yes { id }) => (id, true, "Allowed"),
        Some(Answer::No { id }) => (id, false, "Refused"),
        None => {
            let questions = kite.call(&ListQuestions {}).await?;
            questions.iter().for_each(|question| say(format_args!("{}: {question}", question.id)));
            if questions.is_empty() {
                say("No call waits for an owner.");
            }
            return Ok(());
        }
    };
    let question = kite.call(&AnswerQuestion { id, yes }).await?;
    say(format_args!("{done} {} for {}.", question.tool, question.peer));
    Ok(())
}

#[derive(Args)]
pub struct AuditArguments {
    /// Only the calls for this peer
    #[arg(long)]
    peer: Option<PeerId>,
    /// How many of the latest calls to show
    #[arg(short = 'n', long, default_value_t = 50, value_name = "N")]
    lines: u32,
    /// Print JSON, with each call's arguments and the switch that decided
    #[arg(long)]
    json: bool,
}

pub async fn audit(
    home: &Home,
    AuditArguments { peer, lines, json }: AuditArguments,
) -> Result<()> {
    let query = ListAudit { peer, before: None, limit: Some(lines) };
    // A running kernel may hold entries that are not on disk yet.
    let mut entries = match Lock::holder(&home.kernel_lock()) {
        Some(_) => Connection::open(home).await?.call(&query).await?,
        None => kite_kernel::read_audit(home, query).await?,
    };
    entries.reverse();
    if json {
        return output::json(&entries);
    }
    let row = |AuditEntry { at, peer, channel, tool, outcome, args, .. }| {
        let args = args.chars().take(ARGS_CHARACTERS).collect();
        [time(at), peer.to_string(), channel.to_string(), tool, outcome.to_string(), args]
    };
    table(["TIME", "PEER", "CHANNEL", "TOOL", "OUTCOME", ""], entries.into_iter().map(row));
    Ok(())
}
