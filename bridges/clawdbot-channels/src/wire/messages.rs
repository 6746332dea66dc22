//! The messages that cross the pipe. `node/messages.ts` is the other half.

use kite_protocol::{PlatformId, request};
use serde::{Deserialize, Serialize};

use super::{AccountRef, Failure};

/// From Node: a message as its plugin understood it. Answered once it is on the kernel's disk.
#[derive(Debug, Serialize, Deserialize)]
pub struct Inbound {
    #[serde(flatten)]
    pub to: AccountRef,
    pub message_id: Option<PlatformId>,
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
    /// The kind of each.
    pub attachments: Vec<String>,
    /// Left out by plugins whose platform delivers only what is meant for the bot.
    pub mentioned: Option<bool>,
    pub reply_to: Option<PlatformId>,
}
request!(Inbound, "receive" => ());

/// From Node: answered once a message that was received has no turn and no reply to come.
#[derive(Serialize, Deserialize)]
pub struct Answered(pub Inbound);
request!(Answered, "answered" => ());

#[derive(Serialize, Deserialize)]
pub struct SendPart {
    #[serde(flatten)]
    pub from: AccountRef,
    pub direct: bool,
    pub chat: PlatformId,
    pub address: Option<PlatformId>,
    pub thread: Option<PlatformId>,
    pub reply_to: Option<PlatformId>,
    /// The message that this answers, whether or not it is shown as a reply.
    pub answers: Option<PlatformId>,
    pub text: String,
}
request!(SendPart, "send" => Result<Sent, Failure>);

#[derive(Serialize, Deserialize)]
pub struct Sent {
    pub message_id: Option<PlatformId>,
}
