//! Tools and skills: offering them, listing them, and calling them through the gate.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::boot::Token;
use crate::channel::Chat;
use crate::{AgentId, ChannelId, ModuleId, PeerId, PlatformId, Role, SessionId, event, request};

/// An entry under `tools` in a registration. Its key is the method that the kernel calls, with an
/// [`Invocation`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ToolOffer {
    /// Defaults to the key, which can hold no dot and be used only once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub description: String,
    /// JSON Schema, or the short form `{"path": "string", "limit": "integer?"}`.
    pub parameters: Value,
    /// The plugin that has it. It stands for the module in the tool's full name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plugin: Option<String>,
    /// Wildcards do not grant it.
    pub optional: bool,
    /// Why every call needs an owner's yes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ask: Option<String>,
    /// What an operator should know before allowing it. `kite why` shows it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caveat: Option<String>,
    /// How long a call may take, in place of two minutes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    /// Its path under the module's `base_url`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<String>,
}

/// An entry under `skills` in a registration. To load it, the kernel calls [`LoadSkill`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SkillOffer {
    pub name: String,
    pub description: String,
    /// Those who may use the skill may read this folder.
    pub folder: PathBuf,
    /// It is offered only to those who may use `exec`.
    #[serde(default)]
    pub runs_commands: bool,
    /// Whether models are told of it.
    pub in_index: bool,
    /// The chat command that invokes it, without the slash.
    pub command: Option<String>,
    /// The tool that the command calls, in place of the model.
    pub command_tool: Option<String>,
    /// The folder that holds its `permissions/`, if that is not the registering module's.
    pub module_folder: Option<PathBuf>,
}

/// The kernel's call for a skill's body, once the gate has let it through.
#[derive(Debug, Serialize, Deserialize)]
pub struct LoadSkill(pub Invocation<SkillName>);
request!(LoadSkill, "skill.load" => ToolOutput);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SkillName {
    pub name: String,
}

/// Asks the module that offers a skill for the variables that its commands get. They are secrets.
#[derive(Debug, Serialize, Deserialize)]
pub struct GetSkillEnvironment {
    pub name: String,
}
request!(GetSkillEnvironment, "skill.environment" => std::collections::BTreeMap<String, String>);

/// Whom a caller says that it acts for. Other members are ignored, so a [`Context`] also does.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Claim {
    /// A peer's id, or one of their accounts.
    pub peer_identity: Option<String>,
    pub agent_identity: Option<AgentId>,
    pub channel: Option<ChannelId>,
    /// One of that peer's. It decides the agent, the channel and the chat.
    pub session: Option<SessionRef>,
}

impl Claim {
    pub fn in_session(peer: &PeerId, session: &SessionId) -> Self {
        let session = Some(SessionRef { id: session.clone() });
        Self { peer_identity: Some(peer.to_string()), session, ..Self::default() }
    }
}

impl From<&Context> for Claim {
    fn from(context: &Context) -> Self {
        Self {
            peer_identity: Some(context.peer_identity.to_string()),
            agent_identity: Some(context.agent_identity.clone()),
            channel: Some(context.channel.clone()),
            session: context.session.clone(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SessionRef {
    pub id: SessionId,
}

/// Whom a call is for, and where. The kernel fills in all of it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Context {
    pub peer_identity: PeerId,
    pub agent_identity: AgentId,
    /// The peer's role with this agent.
    pub role: Role,
    pub is_owner: bool,
    /// Without a session, the route: `cli`, `http` or `rpc`.
    pub channel: ChannelId,
    /// Which bot. Set with a session, as is `chat`.
    pub account: Option<PlatformId>,
    pub chat: Option<Chat>,
    pub session: Option<SessionRef>,
    /// The peer's id on the platform. Set during their turn.
    pub sender: Option<PlatformId>,
    /// The message that began that turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message_id: Option<PlatformId>,
    /// One for each agent and person, or agent and group or thread. It exists.
    pub workspace: PathBuf,
}

impl Context {
    pub fn is_in_group(&self) -> bool {
        self.chat.as_ref().is_some_and(Chat::is_group)
    }
}

/// A module that serves another protocol passes its client's token on, and the kernel then treats
/// the request as that token's.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Bearer {
    pub token: Token,
    /// Such as `http`.
    pub route: ChannelId,
}

/// Calls a tool through the gate, and returns its result as it gave it.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CallTool {
    /// A tool's bare or full name, `rpc:<module>.<method>`, or `skill:<name>` for a skill's body.
    pub name: String,
    pub args: Option<Box<RawValue>>,
    pub context: Claim,
    /// The model's id for the call. The kernel makes one if there is none.
    pub call_id: Option<String>,
    pub bearer: Option<Bearer>,
}
request!(CallTool, "tool.call" => Box<RawValue>);

/// What a provider gets, once the gate has let a call through. Its args fit its schema.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Invocation<Args = Box<RawValue>> {
    pub args: Args,
    pub context: Context,
    pub call_id: String,
    /// From the tool's file under `permissions/`.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub settings: Value,
}

/// The usual result of a tool. A module's may be any JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolOutput {
    pub content: Vec<Part>,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub details: Value,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Part {
    Text {
        text: String,
    },
    #[serde(other)]
    Other,
}

impl ToolOutput {
    pub fn text(text: impl Into<String>) -> Self {
        Self { content: vec![Part::Text { text: text.into() }], details: Value::Null }
    }

    /// Any tool's result, as a person or a model reads it.
    pub fn text_of(result: &RawValue) -> String {
        let Ok(Self { content, .. }) = serde_json::from_str(result.get()) else {
            return serde_json::from_str(result.get()).unwrap_or_else(|_| result.get().to_owned());
        };
        let texts = content.into_iter().map(|part| match part {
            Part::Text { text } => text,
            Part::Other => "[content that is not text]".into(),
        });
        texts.collect::<Vec<_>>().join("\n")
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ListTools {
    pub context: Claim,
    pub bearer: Option<Bearer>,
}
request!(ListTools, "tool.list" => Toolbox);

/// What one context may use, in an order that depends only on the names.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Toolbox {
    pub tools: Vec<ListedTool>,
    pub skills: Vec<ListedSkill>,
    /// The hook points at which a hook would run.
    pub hooks: Vec<crate::hook::Point>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListedTool {
    /// The bare name if that means this tool, and otherwise the full one.
    pub name: String,
    pub full_name: String,
    pub module: ModuleId,
    pub description: String,
    /// JSON Schema.
    pub parameters: Box<RawValue>,
    /// Whether a call waits for an owner's yes.
    pub ask: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListedSkill {
    #[serde(flatten)]
    pub skill: SkillOffer,
    pub module: ModuleId,
    pub ask: bool,
}

/// A tool that the gate let through has returned or failed.
#[derive(Debug, Serialize, Deserialize)]
pub struct ToolCompleted {
    /// The full name.
    pub tool: String,
    pub call_id: String,
    pub args: Box<RawValue>,
    pub result: Option<Box<RawValue>>,
    pub error: Option<String>,
    pub duration_ms: u64,
    pub context: Context,
}
event!(ToolCompleted, "agent.tool.completed");
