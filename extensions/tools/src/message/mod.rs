//! `message`: words and files for a chat, apart from the turn's answer, and a channel's actions.

mod act;
mod rules;
mod send;
mod tray;

use kite_protocol::registry::Lookup;
use kite_protocol::tool::Context;
use kite_protocol::{ChannelId, PlatformId, RpcError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::send::queue;
pub use self::tray::Tray;
use crate::tool::{Call, Result, Tool};

/// The hosts' actions that only send. They go through the outbox like any other message.
const SENDS: [&str; 6] = ["", "send", "reply", "thread-reply", "upload-file", "sendAttachment"];

/// Send text or a file now, or act in a chat. Your answer is sent without this.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Message {
    // Models fill in "" for what they do not mean to give.
    /// send, react, read, edit, pin…; help lists them
    action: String,
    #[serde(alias = "caption")]
    message: String,
    /// Path or URL
    #[serde(alias = "path", alias = "filePath", alias = "mediaUrl")]
    media: String,
    as_voice: bool,
    /// Labels. A press comes back as a message
    buttons: Vec<String>,
    /// A message's id, or current
    reply_to: String,
    message_id: String,
    emoji: String,
    /// The action's other parameters
    params: Map<String, Value>,
    channel: String,
    /// Another chat's id
    #[serde(alias = "to")]
    target: String,
    account_id: String,
    thread_id: String,
    /// Clawdbot's skills put an action's parameters here.
    #[serde(flatten)]
    #[schemars(skip)]
    others: Map<String, Value>,
}

impl Tool for Message {
    async fn run(mut self, call: Call) -> Result {
        self.params.append(&mut self.others);
        self.params.retain(|_, value| !value.is_null() && *value != "");
        let address = Address::of(&self, &call.context)?;
        if !address.is_here {
            check_elsewhere(&call, &address.channel).await?;
        }
        if SENDS.contains(&self.action.as_str()) {
            self.send(address, &call).await
        } else {
            self.act(address, &call).await
        }
    }
}

/// Where a call is aimed.
struct Address {
    channel: ChannelId,
    account: Option<PlatformId>,
    to: Option<PlatformId>,
    thread: Option<PlatformId>,
    /// Whether the bot is the one that the call came through.
    is_this_bot: bool,
    /// Whether the chat is, too.
    is_here: bool,
}

impl Address {
    fn of(message: &Message, context: &Context) -> Result<Self> {
        let channel = given(&message.channel)?.unwrap_or_else(|| context.channel.clone());
        let to = given::<PlatformId>(chat_id(&message.target, &channel))?;
        let thread = given(&message.thread_id)?;
        let is_this_channel = channel == context.channel;
        let own_account = context.account.clone().filter(|_| is_this_channel);
        let account = given(&message.account_id)?.or(own_account);
        let is_this_bot = is_this_channel && account == context.account;
        let is_here = context.chat.as_ref().is_some_and(|chat| {
            is_this_bot
                && to.as_ref().is_none_or(|to| *to == chat.id)
                && (thread.is_none() || thread == chat.thread)
        });
        Ok(Self { channel, account, to, thread, is_this_bot, is_here })
    }
}

fn given<T: std::str::FromStr<Err: Into<RpcError>>>(text: &str) -> Result<Option<T>> {
    (!text.is_empty()).then(|| text.parse().map_err(Into::into)).transpose()
}

/// A message's id. `current` stands for the one that began the turn.
fn message_id(text: &str, context: &Context) -> Result<Option<PlatformId>> {
    if text == "current" { Ok(context.message_id.clone()) } else { given(text) }
}

/// Clawdbot's skills write a target as `channel:123`, `user:123` or `telegram:123`.
fn chat_id<'a>(target: &'a str, channel: &ChannelId) -> &'a str {
    channel.id_within(target, &["channel", "group", "user"])
}

async fn check_elsewhere(call: &Call, channel: &ChannelId) -> Result<()> {
    if !call.context.is_owner {
        let fix = "leave out `channel` and `target` to stay in this one";
        return Err(RpcError::forbidden(format!("only an owner may reach another chat; {fix}")));
    }
    // A message for a channel that nothing serves would wait in the outbox, and seem sent.
    let found = call.kernel().call(&Lookup { field: "channels".into(), module: None }).await?;
    let names = found.results.iter().filter_map(|entry| entry.value.as_array()).flatten();
    let names: Vec<_> = names.filter_map(|name| name.as_str()).collect();
    if !names.contains(&channel.as_str()) {
        return Err(RpcError::not_found(format!(
            "there is no channel `{channel}`; give `channel`, one of {names:?}, and `target`"
        )));
    }
    Ok(())
}
