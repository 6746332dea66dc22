//! The session tools. A session's key is its id.

mod reach;

use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};
use kite_home::Profile;
use kite_protocol::channel::QueueSend;
use kite_protocol::session::{GetHistory, HistoryEntry, Note, Session, Spawn};
use kite_protocol::tool::{Claim, ToolOutput};
use kite_protocol::{ModuleId, RpcError};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::message;
use crate::tool::{Call, MAX_RESULT_BYTES, Result, Tool, failed, head};

const USUAL_COUNT: u32 = 20;
const MAX_COUNT: u32 = 100;
const MAX_ENTRY_BYTES: usize = 4000;
const TIME_FORMAT: &str = "%a %Y-%m-%d %H:%M %:z";

/// List conversations, newest first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct List {
    limit: Option<u32>,
    /// Part of a person's, channel's or chat's id
    #[serde(default)]
    search: String,
}

impl Tool for List {
    async fn run(self, call: Call) -> Result {
        let search = self.search.to_lowercase();
        let is_wanted = |session: &Session| whose(session).to_lowercase().contains(&search);
        let sessions = reach::list(&call, count(self.limit) as usize, is_wanted).await?;
        let lines = sessions.iter().map(|session| describe(&call, session));
        Ok(lines_or(lines.collect(), "[No sessions.]"))
    }
}

/// Read the end of a conversation.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct History {
    session_key: String,
    limit: Option<u32>,
    #[serde(default)]
    include_tools: bool,
}

impl Tool for History {
    async fn run(self, call: Call) -> Result {
        let session_id = reach::find(&call, &self.session_key).await?.id;
        let request =
            GetHistory { session_id, limit: count(self.limit), include_tools: self.include_tools };
        let entries = call.kernel().call_module(&agent_module(&call)?, &request).await?;
        Ok(lines_or(latest(&entries), "[No messages.]"))
    }
}

/// As many of the last entries as fit in a result.
fn latest(entries: &[HistoryEntry]) -> Vec<String> {
    let (mut lines, mut bytes) = (Vec::new(), 0);
    for HistoryEntry { role, content } in entries.iter().rev() {
        let cut = if content.len() > MAX_ENTRY_BYTES { "…" } else { "" };
        // Indented, so that nobody's words can pass for another entry.
        let line = format!("{role}: {}{cut}", head(content, MAX_ENTRY_BYTES).replace('\n', "\n  "));
        bytes += line.len() + 1;
        if bytes > MAX_RESULT_BYTES {
            lines.push("[Earlier messages are left out.]".into());
            break;
        }
        lines.push(line);
    }
    lines.reverse();
    lines
}

/// Send text into another conversation's chat.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Tell {
    session_key: String,
    message: String,
}

impl Tool for Tell {
    async fn run(self, call: Call) -> Result {
        let Session { id, ended_at, .. } = reach::find(&call, &self.session_key).await?;
        if ended_at.is_some() {
            return Err(RpcError::invalid(
                "that session has ended; `sessions_list` shows the rest",
            ));
        }
        let (module, content) = (agent_module(&call)?, self.message);
        let (session_id, note) =
            (Some(id.clone()), Note { session_id: id, content: content.clone() });
        message::queue(&call, QueueSend { session_id, content, ..QueueSend::default() }).await?;

        // This session's history has the call itself. An error would get the words sent twice.
        if reach::current(&call.context) != Some(&note.session_id)
            && let Err(error) = call.kernel().call_module(&module, &note).await
        {
            let text = format!("Queued for delivery, but not added to that history: {error}");
            return Ok(ToolOutput::text(text));
        }
        Ok(ToolOutput::text("Queued for delivery."))
    }
}

/// Start a task in a session of its own. Its answer goes to this chat later.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Delegate {
    task: String,
}

impl Tool for Delegate {
    async fn run(self, call: Call) -> Result {
        let request = Spawn { context: Claim::from(&call.context), task: self.task };
        let id = call.kernel().call(&request).await?.id;
        Ok(ToolOutput::text(format!("Started as session {id}. Its answer will go to this chat.")))
    }
}

/// Show the time, who is asking, the model and the workspace.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Status {
    #[serde(default)]
    session_key: String,
}

impl Tool for Status {
    async fn run(self, call: Call) -> Result {
        let context = &call.context;
        let session = if self.session_key.is_empty() && context.session.is_none() {
            "none".into()
        } else {
            describe(&call, &reach::find(&call, &self.session_key).await?)
        };
        let model = profile(&call)?.model.unwrap_or_else(|| "default".into());
        let lines = [
            format!("Time: {}", Zoned::now().strftime(TIME_FORMAT)),
            format!("For: {} ({}) on {}", context.peer_identity, context.role, context.channel),
            format!("Agent: {}, with the model `{model}`", context.agent_identity),
            format!("Workspace: {}", context.workspace.display()),
            format!("Session: {session}"),
        ];
        Ok(ToolOutput::text(lines.join("\n")))
    }
}

fn count(limit: Option<u32>) -> u32 {
    limit.unwrap_or(USUAL_COUNT).clamp(1, MAX_COUNT)
}

fn lines_or(lines: Vec<String>, if_none: &str) -> ToolOutput {
    ToolOutput::text(if lines.is_empty() { if_none.into() } else { lines.join("\n") })
}

fn whose(Session { peer, route, .. }: &Session) -> String {
    let who = peer.as_ref().map_or("a group", |peer| peer.as_str());
    let thread = route.chat.thread.as_ref().map(|thread| format!(", thread {thread}"));
    format!("{who} on {}, chat {}{}", route.channel, route.chat.id, thread.unwrap_or_default())
}

fn describe(call: &Call, session: &Session) -> String {
    let started = Timestamp::from_millisecond(session.started_at).unwrap_or_default();
    let started = started.to_zoned(TimeZone::system()).strftime(TIME_FORMAT);
    let marks = [
        (reach::current(&call.context) == Some(&session.id), ", current"),
        (session.parent.is_some(), ", spawned"),
        (session.ended_at.is_some(), ", ended"),
    ];
    let marks: String =
        marks.into_iter().filter_map(|(holds, mark)| holds.then_some(mark)).collect();
    format!("{}: {}, since {started}{marks}", session.id, whose(session))
}

fn profile(call: &Call) -> Result<Profile> {
    Profile::load(&call.shared.home, &call.context.agent_identity).map_err(failed)
}

/// The module that takes this agent's turns, and so keeps its histories.
fn agent_module(call: &Call) -> Result<ModuleId> {
    Ok(profile(call)?.module.unwrap_or_else(ModuleId::conversation))
}
