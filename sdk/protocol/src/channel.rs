//! Messages in, replies out, and the state of each bot account.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::media::Media;
use crate::{
    AgentId, ChannelId, Done, PeerId, PlatformId, RpcError, SessionId, Timestamp, event, request,
};

/// The most text that one message or reply may hold.
pub const MAX_CONTENT_BYTES: usize = 1 << 20;
/// Under one message.
pub const MAX_BUTTONS: usize = 20;
/// A press must carry its label back, and Telegram gives it 64 bytes.
pub const MAX_LABEL_BYTES: usize = 56;

pub struct Command {
    pub name: &'static str,
    pub description: &'static str,
    pub owners_only: bool,
}

/// Kite's chat commands, for help and for the platforms' menus.
pub const COMMANDS: [Command; 10] = {
    const fn command(name: &'static str, description: &'static str, owners_only: bool) -> Command {
        Command { name, description, owners_only }
    }
    [
        command("help", "List these commands", false),
        command("new", "Start a new conversation", false),
        command("stop", "Stop the answer in progress", false),
        command("whoami", "Show who you are here", false),
        command("link", "Join another of your accounts to this one", false),
        command("claim", "Become the first owner: /claim CODE", false),
        command("approve", "Let someone in: /approve CODE [ROLE]", true),
        command("allow", "Let everyone in this group talk: /allow here", true),
        command("yes", "Allow a call that waits: /yes ID", true),
        command("no", "Refuse a call that waits: /no ID", true),
    ]
};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChatType {
    #[default]
    Direct,
    Group,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Chat {
    /// For a thread, the id of the group that it is in.
    pub id: PlatformId,
    #[serde(rename = "type", default)]
    pub kind: ChatType,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread: Option<PlatformId>,
    /// A Discord server or a Slack workspace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub space: Option<PlatformId>,
    /// What the channel's module calls this chat when it sends. It gets it back with each reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<PlatformId>,
}

impl Chat {
    pub fn direct(id: PlatformId) -> Self {
        Self { id, kind: ChatType::Direct, thread: None, space: None, address: None }
    }

    pub fn is_group(&self) -> bool {
        self.kind == ChatType::Group
    }
}

/// A message from a platform. Publishing it is answered once it is on disk.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MessageReceived {
    pub channel: ChannelId,
    /// Which bot heard it. Defaults to `default`.
    pub account: Option<PlatformId>,
    pub sender: PlatformId,
    pub sender_name: Option<String>,
    /// Defaults to the direct chat whose id is the sender's.
    pub chat: Option<Chat>,
    pub message_id: Option<PlatformId>,
    pub content: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub media: Vec<Media>,
    /// Whether it mentions the bot or replies to it.
    #[serde(default)]
    pub mentioned: bool,
    pub reply_to: Option<PlatformId>,
    /// What the message that it replies to says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quote: Option<Quote>,
    /// The agent that should answer. Defaults to `main`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<AgentId>,
}
event!(MessageReceived, "channel.message.received");

impl MessageReceived {
    pub fn new(channel: ChannelId, sender: PlatformId, content: String) -> Self {
        Self {
            channel,
            account: None,
            sender,
            sender_name: None,
            chat: None,
            message_id: None,
            content,
            media: Vec::new(),
            mentioned: false,
            reply_to: None,
            quote: None,
            agent: None,
        }
    }

    pub fn add_line(&mut self, line: &str) {
        self.content = format!("{}\n{line}", self.content).trim_start().to_owned();
    }

    /// Where it came from, with the defaults filled in.
    pub fn route(&self) -> Route {
        Route {
            channel: self.channel.clone(),
            account: self.account.clone().unwrap_or_else(PlatformId::default_account),
            chat: self.chat.clone().unwrap_or_else(|| Chat::direct(self.sender.clone())),
        }
    }
}

/// The kernel drops the quoted words of someone who may not talk in that chat.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Quote {
    pub content: String,
    /// Who wrote them, if the platform says.
    pub sender: Option<PlatformId>,
    /// Whether this bot did.
    #[serde(default)]
    pub own: bool,
}

/// Asks whether a message would reach an agent, and so whether its files are worth fetching.
#[derive(Debug, Serialize, Deserialize)]
pub struct Admits(pub MessageReceived);
request!(Admits, "channel.admits" => bool);

/// A received message as subscribers get it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MessageAdmitted {
    #[serde(flatten)]
    pub message: MessageReceived,
    pub session_id: SessionId,
    pub peer_identity: PeerId,
    pub workspace: PathBuf,
}
event!(MessageAdmitted, "channel.message.received");

/// Whether a message that was published still has a turn or a reply to come.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AwaitsAnswer(pub MessageReceived);
request!(AwaitsAnswer, "channel.awaits_answer" => bool);

/// One chat, as one bot sees it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Route {
    pub channel: ChannelId,
    pub account: PlatformId,
    pub chat: Chat,
}

/// A turn is slow. It is repeated every few seconds, and comes once more when the turn has ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Typing {
    #[serde(flatten)]
    pub route: Route,
    /// The message that waits for its answer.
    pub answers: Option<PlatformId>,
    pub active: bool,
}
event!(Typing, "channel.typing");

/// Queues a message, for a session or else for `channel` and `to`. Answered once it is on disk.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct QueueSend {
    pub session_id: Option<SessionId>,
    pub channel: Option<ChannelId>,
    pub account: Option<PlatformId>,
    pub to: Option<PlatformId>,
    pub thread: Option<PlatformId>,
    #[serde(default)]
    pub content: String,
    /// The kernel copies each, so the caller may remove it once this is answered.
    #[serde(default)]
    pub media: Vec<Media>,
    /// Labels. A press comes back as a message with that text.
    #[serde(default)]
    pub buttons: Vec<String>,
    pub reply_to: Option<PlatformId>,
    /// A repeated key sends nothing, and returns the first id.
    pub key: Option<String>,
}
request!(QueueSend, "channel.send" => Queued);

impl QueueSend {
    /// Whether it is only text, which any channel can send.
    pub fn is_plain(&self) -> bool {
        self.media.is_empty() && self.buttons.is_empty()
    }
}

/// The text for a channel that cannot show these buttons.
pub fn with_labels(text: &str, buttons: &[String]) -> String {
    buttons.iter().fold(format!("{text}\n"), |text, label| format!("{text}\n• {label}"))
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Queued {
    pub id: String,
}

/// The kernel's call to a channel module: send the next part of this message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Deliver {
    /// The same in every attempt and for every part.
    pub id: String,
    pub channel: ChannelId,
    pub account: PlatformId,
    pub to: PlatformId,
    pub chat_type: ChatType,
    pub thread: Option<PlatformId>,
    /// The chat's `address`, unless the send names a chat that no message came from.
    pub address: Option<PlatformId>,
    pub content: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub media: Vec<Media>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub buttons: Vec<String>,
    /// The message to show this as a reply to.
    pub reply_to: Option<PlatformId>,
    /// The message that this answers, whether or not it should be shown as a reply.
    pub answers: Option<PlatformId>,
    /// How many parts the platform already has.
    pub parts_sent: u32,
}
request!(Deliver, "send" => Delivered);

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Delivered {
    pub message_id: Option<PlatformId>,
    /// Parts remain: the kernel records this one and calls again.
    pub more: bool,
}

/// The data of a failed `send`. An error without it is retried a few times.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Retry {
    pub retry: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after_ms: Option<u64>,
}

impl Retry {
    /// The platform refused for good.
    pub const NEVER: Self = Self { retry: false, retry_after_ms: None };
    /// A passing fault: the kernel backs off, and keeps trying.
    pub const LATER: Self = Self { retry: true, retry_after_ms: None };

    pub fn after(delay: Duration) -> Self {
        Self { retry: true, retry_after_ms: delay.as_millis().try_into().ok() }
    }

    pub fn because(self, cause: impl Into<String>) -> RpcError {
        RpcError::failed(cause).with_data(&self)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MessageSent {
    #[serde(flatten)]
    pub message: Deliver,
    pub message_id: Option<PlatformId>,
}
event!(MessageSent, "channel.message.sent");

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct MessageFailed {
    pub id: String,
    pub channel: ChannelId,
    pub account: PlatformId,
    pub to: PlatformId,
    pub error: String,
    pub failed_at: Timestamp,
}
event!(MessageFailed, "channel.message.failed");

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AccountState {
    Starting,
    Connected,
    /// Not hearing messages, and trying to recover.
    Degraded,
    Stopped,
    /// Down until the operator acts.
    Failed,
}

impl fmt::Display for AccountState {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AccountStatus {
    pub channel: ChannelId,
    pub account: PlatformId,
    pub state: AccountState,
    /// The bot's name on the platform.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bot: Option<String>,
    /// Why it is not connected, and the fix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// Advice for the operator, such as an invite address.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}
event!(AccountStatus, "channel.state.changed");

impl AccountStatus {
    pub fn new(channel: ChannelId, account: PlatformId, state: AccountState) -> Self {
        Self { channel, account, state, bot: None, detail: None, notes: Vec::new() }
    }
}

/// Replaces all that a module has said about its accounts.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Report {
    pub accounts: Vec<AccountStatus>,
    /// Faults that belong to no account, such as a broken config file.
    #[serde(default)]
    pub problems: Vec<String>,
}
request!(Report, "channel.report" => Done);
