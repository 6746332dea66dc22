//! Hooks: modules and plugins that change, stop or follow a step.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::request;
use crate::tool::{Claim, Context};

/// Each says who runs it, and what its `data` holds.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Point {
    /// The agent, in a session's first turn: `{messages}`, which stay at the head of its requests.
    SessionStart,
    /// The agent, before each request: `{messages, model_override, round}`. `round` counts from 0
    /// within the turn named by `turn_id`.
    BeforeLlmCall,
    /// The kernel: `{tool, name, call_id, args}`, with the full name and the bare one.
    BeforeToolCall,
    /// The kernel: `{content, channel, to}`.
    BeforeMessageSend,
    BeforeCompaction,

    /// The kernel: the data of `channel.message.received`.
    MessageReceived,
    /// The kernel: `{tool, name, call_id, args, result, error, duration_ms}`.
    AfterToolCall,
    /// The agent, once it has its answer: `{messages, success, duration_ms}`.
    TurnEnd,
    /// The kernel: `{content, channel, to}`.
    MessageSent,
    /// The kernel: `{session_id}`.
    SessionEnd,
}

impl Point {
    pub const ALL: [Self; 10] = [
        Self::SessionStart,
        Self::BeforeLlmCall,
        Self::BeforeToolCall,
        Self::BeforeMessageSend,
        Self::BeforeCompaction,
        Self::MessageReceived,
        Self::AfterToolCall,
        Self::TurnEnd,
        Self::MessageSent,
        Self::SessionEnd,
    ];

    /// Whether the step waits for its hooks. The others are only told.
    pub fn is_modifying(self) -> bool {
        self <= Self::BeforeCompaction
    }

    /// The method that the kernel calls, with a [`HookCall`].
    pub fn method(self) -> String {
        format!("hooks.{self}")
    }
}

impl std::fmt::Display for Point {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// An entry under `hooks` in a registration, by point. A list of them is also taken.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct HookOffer {
    /// The highest runs first.
    pub priority: i64,
    /// If it fails, the step is blocked. Otherwise it is skipped.
    pub required: bool,
    /// In place of ten seconds.
    pub timeout_ms: Option<u64>,
    /// It runs only where `plugin:<id>` is allowed without asking.
    pub plugin: Option<String>,
}

pub type Data = Map<String, Value>;

/// The members of a hook's result that are merged into the data.
pub const CHANGEABLE: [&str; 4] = ["messages", "model_override", "args", "content"];

/// Its result may hold any of [`CHANGEABLE`], or `block: true` with a `reason`.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct HookCall {
    pub data: Data,
    /// `None` for a step that is taken for nobody, at which no plugin's hook runs.
    pub context: Option<Context>,
    /// Whose hook is meant, where a module has several at one point.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plugin: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct RunHooks {
    pub point: Point,
    #[serde(default)]
    pub data: Data,
    pub context: Option<Claim>,
}
request!(RunHooks, "hook.run" => ChainResult);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ChainResult {
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub block: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(flatten)]
    pub data: Data,
}
