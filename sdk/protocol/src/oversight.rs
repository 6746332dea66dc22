//! How owners oversee tool calls: approvals, and the audit trail.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{AgentId, ChannelId, PeerId, PlatformId, SessionId, Timestamp, event, request};

/// A call that waits for an owner's yes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    /// What `/yes` and `/no` take.
    pub id: String,
    pub call_id: String,
    pub peer: PeerId,
    pub agent: AgentId,
    pub channel: ChannelId,
    pub group: Option<PlatformId>,
    pub tool: String,
    /// The exact arguments, as JSON in which no character is hidden or ends a code block.
    pub args: String,
    /// Why the tool itself asks, if it does.
    pub reason: Option<String>,
    pub expires_at: Timestamp,
}
event!(Question, "tool.approval.requested");

impl Question {
    /// The question with the way to answer it in a chat.
    pub fn in_chat(&self) -> String {
        format!("{self}\nAnswer /yes {0} or /no {0}", self.id)
    }
}

impl fmt::Display for Question {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { peer, agent, channel, tool, args, .. } = self;
        let place = if self.group.is_some() { "in a group on" } else { "on" };
        write!(f, "May agent {agent} run `{tool}` for {peer}, {place} {channel}?")?;
        self.reason.iter().try_for_each(|reason| write!(f, " (It asks because {reason}.)"))?;
        write!(f, "\n```json\n{args}\n```")
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ListQuestions {}
request!(ListQuestions, "tool.approvals" => Vec<Question>);

#[derive(Debug, Serialize, Deserialize)]
pub struct AnswerQuestion {
    pub id: String,
    pub yes: bool,
}
request!(AnswerQuestion, "tool.answer" => Question);

/// Lists the audit trail, newest first.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListAudit {
    pub peer: Option<PeerId>,
    /// Lists those older than the entry with this id.
    pub before: Option<i64>,
    pub limit: Option<u32>,
}
request!(ListAudit, "tool.audit" => Vec<AuditEntry>);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AuditEntry {
    pub id: i64,
    pub at: Timestamp,
    pub peer: PeerId,
    pub agent: AgentId,
    pub channel: ChannelId,
    pub session: Option<SessionId>,
    pub tool: String,
    /// JSON, cut short if it is long.
    pub args: String,
    pub outcome: Fate,
    /// The switch that decided, as `file:line`, or another reason.
    pub ground: Option<String>,
    /// The owner who said yes or no.
    pub answered_by: Option<PeerId>,
    pub error: Option<String>,
    pub duration_ms: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// By the switches or a `permissions/` file.
    Denied,
    /// By a hook.
    Blocked,
    /// The arguments did not fit the schema.
    Invalid,
    /// It waits for an owner, or did when the kernel stopped.
    Asked,
    /// An owner said no, or none answered.
    Declined,
    /// It runs, or did when the kernel stopped.
    Started,
    Succeeded,
    Failed,
    Cancelled,
}

impl fmt::Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}
