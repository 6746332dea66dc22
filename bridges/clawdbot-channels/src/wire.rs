//! What crosses the pipe to Node. `node/wire.ts` is the other half.

use std::fmt;
use std::path::PathBuf;

use kite_protocol::{ChannelId, PlatformId, request};
use serde::{Deserialize, Serialize};

use crate::config::Block;
use crate::menu::MenuItem;

/// One bot on one channel.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct AccountRef {
    pub channel: ChannelId,
    pub account: PlatformId,
}

impl fmt::Display for AccountRef {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.channel, self.account)
    }
}

/// The first call. It fails unless the host is the version that Kite knows.
#[derive(Serialize, Deserialize)]
pub struct Setup {
    pub host: PathBuf,
    pub plugins: Vec<HostedPlugin>,
    pub commands: Vec<MenuItem>,
}
request!(Setup, "setup" => ());

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct HostedPlugin {
    pub channel: ChannelId,
    pub id: String,
    pub entry: PathBuf,
    /// The channel's block, checked and with the plugin's gates opened.
    pub config: Block,
}

/// Fails unless every hook of the channel's plugin is in place.
#[derive(Serialize, Deserialize)]
pub struct Load {
    pub channel: ChannelId,
}
request!(Load, "load" => ());

/// Asks the platform who the bot is, without polling or connecting.
#[derive(Serialize, Deserialize)]
pub struct Probe(pub AccountRef);
request!(Probe, "probe" => Result<Bot, Failure>);

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Bot {
    pub name: Option<String>,
    pub application_id: Option<String>,
    /// False when the platform keeps the text of ordinary group messages from the bot.
    pub reads_groups: Option<bool>,
}

/// Connects an account. Answered when it is halted or gives up.
#[derive(Serialize, Deserialize)]
pub struct Run(pub AccountRef);
request!(Run, "run" => Option<Failure>);

#[derive(Serialize, Deserialize)]
pub struct Halt(pub AccountRef);
request!(Halt, "halt" => ());

#[derive(Serialize, Deserialize)]
pub struct SendPart {
    #[serde(flatten)]
    pub from: AccountRef,
    pub direct: bool,
    pub chat: PlatformId,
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

/// The facts in a plugin's error.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Failure {
    pub message: String,
    pub status: Option<u16>,
    pub retry_after_seconds: Option<f64>,
}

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
    pub parent: Option<PlatformId>,
    pub thread: Option<PlatformId>,
    pub space: Option<PlatformId>,
    pub text: String,
    /// The kind of each.
    pub attachments: Vec<String>,
    pub mentioned: bool,
    pub reply_to: Option<PlatformId>,
}
request!(Inbound, "receive" => ());

/// From Node: how a running account's connection is doing.
#[derive(Serialize, Deserialize)]
pub struct LinkChanged {
    #[serde(flatten)]
    pub of: AccountRef,
    #[serde(flatten)]
    pub link: Link,
}
request!(LinkChanged, "link" => ());

#[derive(Default, Clone, Serialize, Deserialize)]
pub struct Link {
    pub connected: bool,
    pub error: Option<String>,
}
