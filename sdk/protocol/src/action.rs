//! What a channel can do besides sending text. The kernel passes both calls on to the channel's
//! module, under the same names.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::channel::Chat;
use crate::{ChannelId, PlatformId, request};

/// A module that lacks this method can do none of it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GetAbilities {
    pub channel: ChannelId,
    /// The kernel chooses one if there is none.
    pub account: Option<PlatformId>,
}
request!(GetAbilities, "channel.abilities" => Abilities);

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Abilities {
    pub files: bool,
    pub buttons: bool,
    /// Such as `react` and `pin`.
    pub actions: Vec<String>,
    /// The actions' parameters that name a file, besides the usual ones such as `media`.
    pub file_params: Vec<String>,
}

/// Carries out an action, and returns what a tool would. The kernel takes it only from the
/// `message` tool, which is behind the gate.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Act {
    pub channel: ChannelId,
    /// The kernel chooses one if there is none.
    pub account: Option<PlatformId>,
    pub action: String,
    pub params: Map<String, Value>,
    /// The chat that the call came from, if this bot is in it. `params.to` can name another.
    pub chat: Option<Chat>,
    /// Who asked, if they did so in `chat`.
    pub sender: Option<PlatformId>,
    pub is_owner: bool,
    /// Holds the files that `params` names. The channel must read no others.
    pub folder: PathBuf,
}
request!(Act, "channel.act" => Value);
