//! Sessions, and the turns that the kernel gives to an agent module.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::channel::{MessageReceived, Route};
use crate::media::Media;
use crate::tool::Claim;
use crate::{
    AgentId, Done, PeerId, PlatformId, Role, SessionId, Timestamp, TurnId, event, request,
};

/// One conversation of an agent with a person, or in a group or thread.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Session {
    pub id: SessionId,
    pub agent: AgentId,
    /// The person, unless this is a group's session.
    pub peer: Option<PeerId>,
    /// Where its last message came from.
    pub route: Route,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    /// The session that spawned this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<SessionId>,
}

/// The kernel's call to an agent module: answer this message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub id: TurnId,
    pub session_id: SessionId,
    pub agent_identity: AgentId,
    pub peer_identity: PeerId,
    /// The sender's role with this agent, as it is now.
    pub role: Role,
    pub message: MessageReceived,
    pub received_at: Timestamp,
    /// Where the paths of its attachments start.
    #[serde(default)]
    pub workspace: PathBuf,
    /// What those who may talk said in the group since the last turn, oldest first.
    #[serde(default)]
    pub overheard: Vec<Overheard>,
    /// The person sent `/stop`: keep the message, and do not answer it.
    #[serde(default)]
    pub stopped: bool,
}
request!(Turn, "turn" => Answer);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Overheard {
    pub peer_identity: PeerId,
    pub sender_name: Option<String>,
    pub content: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub media: Vec<Media>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    /// The reply. The kernel queues it in the transaction that ends the turn.
    pub content: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SessionStarted {
    pub session_id: SessionId,
    pub agent_identity: AgentId,
    pub peer_identity: PeerId,
    #[serde(flatten)]
    pub route: Route,
}
event!(SessionStarted, "session.started");

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SessionEnded {
    pub session_id: SessionId,
}
event!(SessionEnded, "session.ended");

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TurnCompleted {
    pub session_id: SessionId,
    pub message_id: Option<PlatformId>,
    pub replied: bool,
}
event!(TurnCompleted, "session.turn.completed");

/// Lists sessions, newest first.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListSessions {
    pub peer: Option<PeerId>,
    /// Lists those older than this one.
    pub before: Option<SessionId>,
    pub limit: Option<u32>,
}
request!(ListSessions, "session.list" => Sessions);

#[derive(Debug, Serialize, Deserialize)]
pub struct Sessions {
    pub sessions: Vec<Session>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct GetSession {
    pub session_id: SessionId,
}
request!(GetSession, "session.get" => Session);

#[derive(Debug, Serialize, Deserialize)]
pub struct EndSession {
    pub session_id: SessionId,
}
request!(EndSession, "session.end" => Done);

/// Gives the agent a task in a session of its own, with the rights, workspace and chat of the turn
/// that is running in `context`. The answer goes to that chat, and ends the new session.
#[derive(Debug, Serialize, Deserialize)]
pub struct Spawn {
    pub context: Claim,
    pub task: String,
}
request!(Spawn, "session.spawn" => Session);

/// The module that takes an agent's turns is asked for the end of a session's history.
#[derive(Debug, Serialize, Deserialize)]
pub struct GetHistory {
    pub session_id: SessionId,
    pub limit: u32,
    /// Whether tool calls and their results count.
    #[serde(default)]
    pub include_tools: bool,
}
request!(GetHistory, "history" => Vec<HistoryEntry>);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct HistoryEntry {
    /// `user`, `assistant` or `tool`.
    pub role: String,
    pub content: String,
}

/// That module is told of words that were sent into a session's chat from outside it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Note {
    pub session_id: SessionId,
    pub content: String,
}
request!(Note, "note" => Done);
