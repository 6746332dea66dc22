//! The messages that cross the pipe. `node/messages.ts` is the other half.

use std::path::PathBuf;

use kite_protocol::action::Abilities;
use kite_protocol::channel::Quote;
use kite_protocol::media::{Media, MediaKind};
use kite_protocol::{PlatformId, request};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{AccountRef, Failure};

/// From Node: a message as its plugin understood it. Answered once it is on the kernel's disk.
#[derive(Debug, Serialize, Deserialize)]
pub struct Inbound {
    #[serde(flatten)]
    pub to: AccountRef,
    pub message_id: Option<PlatformId>,
    /// A press on a button is no message that could be replied to.
    pub press_id: Option<String>,
    pub sender: Option<PlatformId>,
    pub sender_name: Option<String>,
    pub from_bot: bool,
    pub direct: bool,
    pub chat: Option<PlatformId>,
    /// Where the plugin would send a reply.
    pub address: Option<PlatformId>,
    pub parent: Option<PlatformId>,
    pub thread: Option<PlatformId>,
    pub space: Option<PlatformId>,
    pub text: String,
    /// The text as the plugin would look for a command in it.
    pub command: Option<String>,
    pub attachments: Vec<Attachment>,
    /// Left out by plugins whose platform delivers only what is meant for the bot.
    pub mentioned: Option<bool>,
    pub reply_to: Option<PlatformId>,
    pub quote: Option<Quote>,
}
request!(Inbound, "receive" => ());

/// One without a `path` could not be had.
#[derive(Debug, Serialize, Deserialize)]
pub struct Attachment {
    pub kind: Option<MediaKind>,
    #[serde(rename = "type")]
    pub media_type: Option<String>,
    pub name: Option<String>,
    pub size: Option<u64>,
    pub path: Option<PathBuf>,
    pub error: Option<String>,
}

/// From Node: the most bytes to fetch of each of a message's files, or `None` to fetch none.
#[derive(Serialize, Deserialize)]
pub struct Allowance(pub Inbound);
request!(Allowance, "allowance" => Option<u64>);

/// From Node: answered once a message that was received has no turn and no reply to come.
#[derive(Serialize, Deserialize)]
pub struct Answered(pub Inbound);
request!(Answered, "answered" => ());

/// A chat, and the bot in it.
#[derive(Serialize, Deserialize)]
pub struct Place {
    #[serde(flatten)]
    pub from: AccountRef,
    pub direct: bool,
    pub chat: PlatformId,
    pub address: Option<PlatformId>,
    pub thread: Option<PlatformId>,
}

/// One message on the platform.
#[derive(Default, Serialize, Deserialize)]
pub struct Part {
    /// With a file, its caption.
    pub text: String,
    pub file: Option<Media>,
    pub buttons: Option<Buttons>,
}

#[derive(Serialize, Deserialize)]
pub struct Buttons {
    pub labels: Vec<String>,
    /// The text to send if they do not fit the platform.
    pub instead: String,
}

#[derive(Serialize, Deserialize)]
pub struct SendPart {
    #[serde(flatten)]
    pub place: Place,
    #[serde(flatten)]
    pub part: Part,
    pub reply_to: Option<PlatformId>,
    /// The message that this answers, whether or not it is shown as a reply.
    pub answers: Option<PlatformId>,
}
request!(SendPart, "send" => Result<Sent, Failure>);

#[derive(Serialize, Deserialize)]
pub struct Sent {
    pub message_id: Option<PlatformId>,
}

#[derive(Serialize, Deserialize)]
pub struct AskAbilities(pub AccountRef);
request!(AskAbilities, "abilities" => Abilities);

/// Answered with the plugin's result, as text.
#[derive(Serialize, Deserialize)]
pub struct RunAction {
    #[serde(flatten)]
    pub of: AccountRef,
    pub action: String,
    pub params: Map<String, Value>,
    /// Where it was asked for.
    pub place: Option<Place>,
    pub space: Option<PlatformId>,
    pub sender: Option<PlatformId>,
    pub is_owner: bool,
    pub folder: PathBuf,
}
request!(RunAction, "act" => Result<String, Failure>);

#[derive(Serialize, Deserialize)]
pub struct ShowTyping {
    #[serde(flatten)]
    pub place: Place,
    pub active: bool,
}
request!(ShowTyping, "typing" => ());
