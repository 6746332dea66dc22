//! `kite tool`.

use std::io::{self, IsTerminal};

use anyhow::{Result, anyhow};
use clap::Args;
use kite_home::Home;
use kite_protocol::identity::PeerRef;
use kite_protocol::oversight::{AnswerQuestion, Fate, Question};
use kite_protocol::tool::{CallTool, Claim, ListTools, ToolOutput, Toolbox};
use kite_protocol::{AgentId, ChannelId};
use kite_sdk::Router;
use tokio::sync::mpsc;

use crate::connection::Connection;
use crate::output::{self, aside, say, table};
use crate::rpc::read_json;

/// Every account on the channel `cli` is the owner whom the terminal acts as.
pub const TERMINAL: &str = "cli:terminal";
const SUMMARY_CHARACTERS: usize = 80;

#[derive(Args)]
pub struct Arguments {
    /// A tool, or skill:NAME. Without it, lists what the peer may use
    name: Option<String>,
    /// The arguments, or - to read them from stdin
    #[arg(value_name = "JSON")]
    args: Option<String>,
    /// A peer's id or account [default: the owner]
    #[arg(long = "as", value_name = "PEER")]
    peer: Option<PeerRef>,
    /// Whose switches apply
    #[arg(long, default_value = "cli")]
    channel: ChannelId,
    /// [default: main]
    #[arg(long)]
    agent: Option<AgentId>,
    /// Print the whole result as JSON, and not only its text
    #[arg(long)]
    json: bool,
}

pub async fn run(home: &Home, arguments: Arguments) -> Result<()> {
    let Arguments { name, args, peer, channel, agent, json } = arguments;
    let peer_identity = Some(peer.clone().unwrap_or_else(|| TERMINAL.into()));
    let context = Claim {
        peer_identity,
        agent_identity: agent.clone(),
        channel: Some(channel.clone()),
        session: None,
    };
    let Some(name) = name else {
        let toolbox =
            Connection::open(home).await?.call(&ListTools { context, bearer: None }).await?;
        if json {
            return output::json(&toolbox);
        }
        print(&toolbox);
        return Ok(());
    };

    let call_id = format!("cli-{:016x}", rand::random::<u64>());
    let call = CallTool {
        name,
        args: Some(read_json(args)?),
        context,
        call_id: Some(call_id.clone()),
        bearer: None,
    };
    let (sender, mut questions) = mpsc::unbounded_channel();
    let router = Router::new().event(move |question: Question, _| {
        if question.call_id == call_id {
            let _ = sender.send(question);
        }
    });
    let kite = Connection::with_router(home, router).await?;
    let answering = async {
        while let Some(question) = questions.recv().await {
            put_question(home, &kite, question).await;
        }
        std::future::pending().await
    };
    let outcome = tokio::select! {
        outcome = kite.call(&call) => outcome,
        never = answering => never,
    };

    let result = outcome.map_err(|error| match error.data() {
        Some(Fate::Denied) => {
            let option =
                |name, value: Option<&str>| value.map(|it| format!(" --{name} {}", quote(it)));
            let options = [
                option("as", peer.as_deref()),
                option("agent", agent.as_ref().map(AgentId::as_str)),
            ];
            let options: String = options.into_iter().flatten().collect();
            let why =
                home.command(&format!("why {}{options} --channel {channel}", quote(&call.name)));
            anyhow!("{error}; to see why: {why}")
        }
        _ => error.into(),
    })?;
    if json {
        return output::json(&result);
    }
    say(ToolOutput::text_of(&result));
    Ok(())
}

fn quote(word: &str) -> String {
    kite_home::quote(word.as_ref())
}

/// Whoever sits at the terminal is an owner. The others can still answer first.
async fn put_question(home: &Home, kite: &Connection, question: Question) {
    aside(&question);
    let Question { id, .. } = question;
    if !io::stdin().is_terminal() {
        return aside(format_args!(
            "Waiting for an owner. To allow it: {}",
            home.command(&format!("approvals yes {id}"))
        ));
    }
    aside("Type yes to allow it, or anything else to refuse.");
    let (sender, typed) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || sender.send(io::stdin().lines().next()));
    let line = typed.await.ok().flatten().and_then(Result::ok).unwrap_or_default();
    let yes = matches!(line.trim().to_lowercase().as_str(), "y" | "yes");
    let _ = kite.call(&AnswerQuestion { id, yes }).await;
}

fn print(Toolbox { tools, skills, .. }: &Toolbox) {
    let row = |name: String, ask: bool, description: &str| {
        let summary = description.chars().take_while(|c| *c != '\n').take(SUMMARY_CHARACTERS);
        [name, if ask { "ask" } else { "allow" }.into(), summary.collect()]
    };
    let tools = tools.iter().map(|it| row(it.name.clone(), it.ask, &it.description));
    let skills = skills
        .iter()
        .map(|it| row(format!("skill:{}", it.skill.name), it.ask, &it.skill.description));
    table(["NAME", "VERDICT", ""], tools.chain(skills));
}
