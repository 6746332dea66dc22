//! What crosses the pipe to Node. `node/wire.ts` is the other half.

mod messages;

use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;

use kite_plugin_host::{Dialect, Package};
use kite_protocol::{ChannelId, PlatformId, request};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::messages::*;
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
    pub dialect: Dialect,
    pub host: PathBuf,
    pub plugins: Vec<HostedPlugin>,
    pub commands: Vec<MenuItem>,
}
request!(Setup, "setup" => ());

/// A plugin's package.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Code {
    pub id: String,
    pub name: String,
    pub version: String,
    pub folder: PathBuf,
    pub entries: Vec<PathBuf>,
    /// Whether it is by the host's makers.
    pub official: bool,
}

impl From<&Package> for Code {
    fn from(package: &Package) -> Self {
        let Package { id, name, version, folder, entries, .. } = package.clone();
        Self { id, name, version, folder, entries, official: package.maker().is_some() }
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct HostedPlugin {
    pub channel: ChannelId,
    pub code: Code,
    /// The channel's block, checked and with the plugin's gates opened.
    pub config: Block,
    /// Whether its HTTP routes are served.
    pub listens: bool,
}

/// Lets a plugin register, and starts nothing.
#[derive(Serialize, Deserialize)]
pub struct Inspect(pub Code);
request!(Inspect, "inspect" => Findings);

#[derive(Serialize, Deserialize)]
pub struct Findings {
    pub offers: Vec<Offer>,
    /// The imports for which it is better run on Clawdbot, if it was written for that.
    pub missing: Vec<String>,
}

/// What a plugin says of one of its channels.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Offer {
    pub channel: String,
    /// The JSON Schema of the channel's block.
    pub schema: Option<Value>,
    /// A label, help and `sensitive` for each key, by its dotted path.
    pub ui_hints: Option<Value>,
    /// The longest text that it sends as one message.
    pub text_limit: Option<usize>,
    /// Whether it has a log-in, as by QR code.
    pub logs_in: bool,
}

/// Fails unless every hook of the channel's plugin is in place.
#[derive(Serialize, Deserialize)]
pub struct Load {
    pub channel: ChannelId,
}
request!(Load, "load" => Offer);

/// Why the plugin will not start an account, in its own words.
#[derive(Serialize, Deserialize)]
pub struct Obstacle(pub AccountRef);
request!(Obstacle, "obstacle" => Option<String>);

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

/// Answered once the account's [`Run`] has ended.
#[derive(Serialize, Deserialize)]
pub struct Halt(pub AccountRef);
request!(Halt, "halt" => ());

/// Runs the plugin's own log-in, which speaks through [`Say`].
#[derive(Serialize, Deserialize)]
pub struct LogIn(pub AccountRef);
request!(LogIn, "log_in" => ());

/// From Node: text for the operator who is logging in.
#[derive(Serialize, Deserialize)]
pub struct Say {
    pub text: String,
}
request!(Say, "say" => ());

/// The facts in a plugin's error.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Failure {
    pub message: String,
    pub status: Option<u16>,
    pub retry_after_seconds: Option<f64>,
}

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

/// From Node: all the HTTP routes that a channel now has.
#[derive(Serialize, Deserialize)]
pub struct RoutesChanged {
    pub channel: ChannelId,
    pub routes: Vec<Route>,
}
request!(RoutesChanged, "routes" => ());

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Route {
    pub id: u32,
    /// Without one, the plugin itself tells whether a request is its own.
    pub path: Option<String>,
    pub prefix: bool,
}

/// Answered with nothing if the route's handler passes.
#[derive(Serialize, Deserialize)]
pub struct Webhook {
    pub route: u32,
    pub method: String,
    /// The path and the query.
    pub target: String,
    pub client: IpAddr,
    pub headers: Vec<(String, String)>,
    /// In base64.
    pub body: String,
}
request!(Webhook, "webhook" => Option<WebhookReply>);

#[derive(Serialize, Deserialize)]
pub struct WebhookReply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    /// In base64.
    pub body: String,
}
