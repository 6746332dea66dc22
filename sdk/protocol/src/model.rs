//! The model module's methods.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{AgentId, PeerId, RpcError, SessionId, TurnId, event, request};

/// The longest that `complete` takes, retries included.
pub const TIME_LIMIT: Duration = Duration::from_secs(300);

/// Asks a model for the next message. An error's `data` is a [`Failure`].
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Complete {
    /// A name under `models` in `kite.json`. Defaults to `default`.
    pub model: Option<String>,
    pub messages: Vec<Message>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<ToolDefinition>,
}
request!(Complete, "complete" => Completion);

impl Complete {
    pub const DEFAULT_MODEL: &str = "default";
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ToolDefinition {
    /// Any text. The module maps it to a name that providers take, and back.
    pub name: String,
    pub description: String,
    /// JSON Schema.
    pub parameters: Value,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    System {
        content: String,
    },
    User {
        content: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pictures: Vec<Picture>,
    },
    Assistant(Speech),
    /// One follows for each call that the model has made.
    Tool {
        call_id: String,
        name: String,
        content: String,
    },
}

impl Message {
    pub fn user(content: impl Into<String>) -> Self {
        Self::User { content: content.into(), pictures: Vec::new() }
    }

    pub fn assistant(content: impl Into<String>) -> Self {
        Self::Assistant(Speech { content: content.into(), ..Speech::default() })
    }

    pub fn content(&self) -> &str {
        let (Self::System { content }
        | Self::User { content, .. }
        | Self::Assistant(Speech { content, .. })
        | Self::Tool { content, .. }) = self;
        content
    }

    pub fn pictures(&self) -> &[Picture] {
        if let Self::User { pictures, .. } = self { pictures } else { &[] }
    }
}

/// A JPEG, PNG, GIF or WebP file. One that cannot be shown is left out, and the model is told.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Picture {
    pub folder: PathBuf,
    /// From `folder`, which no link leads out of.
    pub path: PathBuf,
}

/// A model's message. It has content or calls, or both.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Speech {
    /// Without the model's reasoning.
    pub content: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// Opaque. Providers want their reasoning back with the calls that it led to.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub reasoning: Value,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Distinct within its message.
    pub id: String,
    pub name: String,
    pub args: Value,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Completion {
    #[serde(flatten)]
    pub speech: Speech,
    pub model: String,
    pub usage: Usage,
}

/// Zero where the provider gives no count.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
}

impl Usage {
    pub fn total(self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    /// The cause and the fix, for the operator. It may hold addresses and paths, but never a key.
    pub message: String,
    /// An empty or filtered answer still uses tokens.
    #[serde(default)]
    pub usage: Usage,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), usage: Usage::default() }
    }
}

impl From<Failure> for RpcError {
    fn from(failure: Failure) -> Self {
        Self::failed(&failure.message).with_data(&failure)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    NoModel,
    BadConfig,
    BadKey,
    UnknownModel,
    Quota,
    RateLimit,
    TooLong,
    /// The request has tools, and the model or its server takes none.
    NoTools,
    Unreachable,
    Timeout,
    ServerFault,
    EmptyAnswer,
    Filtered,
    /// For any other reason.
    #[serde(other)]
    Refused,
}

/// An agent got an answer from its model.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LlmCompleted {
    pub turn_id: TurnId,
    pub session_id: SessionId,
    pub agent_identity: AgentId,
    pub peer_identity: PeerId,
    pub model: String,
    pub usage: Usage,
    pub duration_ms: u64,
}
event!(LlmCompleted, "agent.llm.completed");
