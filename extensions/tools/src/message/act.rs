//! `message` as one of a channel's own actions.

use kite_protocol::action::{Act, GetAbilities};
use kite_protocol::rpc::to_raw;
use kite_protocol::tool::{Context, ToolOutput};
use kite_protocol::{PlatformId, RpcError};
use serde_json::{Map, Value, json};

use super::rules::Asker;
use super::{Address, Message, SENDS, Tray, chat_id, message_id};
use crate::tool::{Call, MAX_RESULT_BYTES, Result, head};

/// The hosts' names for a parameter that is a file.
const FILE_PARAMS: [&str; 6] = ["media", "mediaUrl", "path", "filePath", "fileUrl", "image"];

impl Message {
    pub(super) async fn act(self, address: Address, call: &Call) -> Result {
        let (context, asker) = (&call.context, Asker::of(&call.context));
        let (channel, account) = (address.channel.clone(), address.account.clone());
        let asking = GetAbilities { channel: channel.clone(), account: account.clone() };
        let can = call.kernel().call(&asking).await?;
        if !can.actions.contains(&self.action) {
            let usable = can.actions.iter().map(String::as_str);
            let usable = usable.filter(|it| !SENDS.contains(it) && asker.may_use(it));
            let usable = ["send"].into_iter().chain(usable).collect::<Vec<_>>().join(", ");
            let list = format!("the actions of {channel} here are: {usable}");
            return match self.action.as_str() {
                "help" => Ok(ToolOutput::text(format!("{list}. An error names what one lacks."))),
                action => Err(RpcError::invalid(format!("no `{}`; {list}", head(action, 64)))),
            };
        }

        let (action, mut params) = (self.action.clone(), self.into_params(&address, context)?);
        if !asker.may_roam(&action) {
            params.retain(|name, value| !names_this_chat(name, value, context));
        }
        asker.check(&action, address.is_here, &params)?;

        let tray = Tray::new(call)?;
        for (name, value) in &mut params {
            if FILE_PARAMS.contains(&name.as_str()) || can.file_params.contains(name) {
                let not_text = || RpcError::invalid(format!("give `{name}` as one path or URL"));
                *value = json!(tray.add(value.as_str().ok_or_else(not_text)?).await?);
            }
        }
        let act = Act {
            channel,
            account,
            action,
            params,
            chat: context.chat.clone().filter(|_| address.is_this_bot),
            sender: context.sender.clone().filter(|_| address.is_this_bot),
            is_owner: context.is_owner,
            folder: tray.folder().into(),
        };
        let text = ToolOutput::text_of(&to_raw(&call.kernel().call(&act).await?));
        let shown = head(&text, MAX_RESULT_BYTES);
        let end =
            if shown.len() < text.len() { "\n[The rest is left out; set `limit`.]" } else { "" };
        Ok(ToolOutput::text(format!("{shown}{end}")))
    }

    fn into_params(self, address: &Address, context: &Context) -> Result<Map<String, Value>> {
        let mut params = self.params;
        let is_implied = self.action == "react" && self.message_id.is_empty() && address.is_here;
        let about = message_id(if is_implied { "current" } else { &self.message_id }, context)?;
        let id = |id: Option<PlatformId>| id.map(|id| id.to_string()).unwrap_or_default();
        let mut named = vec![
            ("message", self.message),
            ("media", self.media),
            ("emoji", self.emoji),
            ("messageId", id(about)),
            ("replyTo", id(message_id(&self.reply_to, context)?)),
        ];
        if !address.is_here {
            named.extend([("to", self.target), ("threadId", self.thread_id)]);
        }
        for (name, value) in named.into_iter().filter(|(_, value)| !value.is_empty()) {
            params.entry(name).or_insert(value.into());
        }
        Ok(params)
    }
}

/// Models repeat what they know. The channel fills these in itself.
fn names_this_chat(name: &str, value: &Value, context: &Context) -> bool {
    let (Some(chat), Some(text)) = (&context.chat, value.as_str()) else { return false };
    let own = match name {
        "channelId" | "chatId" => Some(chat.thread.as_ref().unwrap_or(&chat.id)),
        "guildId" => chat.space.as_ref(),
        _ => None,
    };
    own.is_some_and(|own| own.as_str() == chat_id(text, &context.channel))
}
