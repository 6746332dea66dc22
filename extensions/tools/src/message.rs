//! `message`: text for a chat, apart from the turn's answer.

use kite_protocol::channel::QueueSend;
use kite_protocol::registry::Lookup;
use kite_protocol::rpc::to_raw;
use kite_protocol::tool::{Context, ToolOutput};
use kite_protocol::{ChannelId, PlatformId, RpcError};
use schemars::JsonSchema;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::tool::{Call, Result, Tool};

/// Send text now: to this chat, or for an owner to another. Your answer is sent without this.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Message {
    #[serde(default, rename = "action")]
    _action: Action,
    message: String,
    // Models fill in "" for what they do not mean to give.
    #[serde(default)]
    channel: String,
    /// A chat's id
    #[serde(default, alias = "to")]
    target: String,
    #[serde(default)]
    account_id: String,
    #[serde(default)]
    thread_id: String,
    #[serde(default)]
    reply_to: String,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    #[default]
    Send,
}

impl Tool for Message {
    async fn run(self, call: Call) -> Result {
        let letter = self.addressed(&call.context)?;
        if let Some(channel) = &letter.channel {
            check_channel(&call, channel).await?;
        }
        send(&call, letter).await?;
        Ok(ToolOutput::text("Queued for delivery."))
    }
}

impl Message {
    fn addressed(self, context: &Context) -> Result<QueueSend> {
        let channel = given(&self.channel)?.unwrap_or_else(|| context.channel.clone());
        let to = given::<PlatformId>(chat_id(&self.target, &channel))?;
        let (account, thread) = (given(&self.account_id)?, given(&self.thread_id)?);
        let (content, reply_to) = (self.message, given(&self.reply_to)?);
        let letter = QueueSend { content, reply_to, ..QueueSend::default() };

        let is_this_channel = channel == context.channel;
        let is_here = context.chat.as_ref().is_some_and(|chat| {
            is_this_channel
                && to.as_ref().is_none_or(|to| *to == chat.id)
                && (account.is_none() || account == context.account)
                && (thread.is_none() || thread == chat.thread)
        });
        if let Some(session) = context.session.as_ref().filter(|_| is_here) {
            return Ok(QueueSend { session_id: Some(session.id.clone()), ..letter });
        }
        if !context.is_owner {
            let fix = "leave out `channel` and `target` to write in this one";
            return Err(RpcError::forbidden(format!(
                "only an owner may write to another chat; {fix}"
            )));
        }
        if to.is_none() {
            return Err(RpcError::invalid("give `channel`, and the chat's id as `target`"));
        }
        let account = account.or(context.account.clone().filter(|_| is_this_channel));
        Ok(QueueSend { channel: Some(channel), account, to, thread, ..letter })
    }
}

fn given<T: std::str::FromStr<Err: Into<RpcError>>>(text: &str) -> Result<Option<T>> {
    (!text.is_empty()).then(|| text.parse().map_err(Into::into)).transpose()
}

/// Clawdbot's skills write a target as `channel:123`, `user:123` or `telegram:123`.
fn chat_id<'a>(target: &'a str, channel: &ChannelId) -> &'a str {
    let prefixes = [channel.as_str(), "channel", "group", "user"];
    prefixes.into_iter().fold(target, |rest, prefix| {
        rest.strip_prefix(prefix).and_then(|it| it.strip_prefix(':')).unwrap_or(rest)
    })
}

/// A message for a channel that nothing serves would wait in the outbox, and seem sent.
async fn check_channel(call: &Call, channel: &ChannelId) -> Result<()> {
    let found = call.kernel().call(&Lookup { field: "channels".into(), module: None }).await?;
    let names = found.results.iter().filter_map(|entry| entry.value.as_array()).flatten();
    let names: Vec<_> = names.filter_map(|name| name.as_str()).collect();
    if !names.contains(&channel.as_str()) {
        let message = format!("there is no channel `{channel}`; `channel` is one of {names:?}");
        return Err(RpcError::not_found(message));
    }
    Ok(())
}

/// Sends once for one call, however often it is made. Models reuse ids, so the id alone won't do.
pub async fn send(call: &Call, letter: QueueSend) -> Result<()> {
    let identity = to_raw(&(&call.context, &call.id, &letter));
    let key = Some(hex::encode(Sha256::digest(identity.get())));
    call.kernel().call(&QueueSend { key, ..letter }).await.map(drop)
}
