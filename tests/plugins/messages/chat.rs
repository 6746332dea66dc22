//! Files, buttons and typing, in one shape for both platforms.

use std::time::Instant;

use kite_standins::{Call, Log, Upload, discord, telegram};
use serde_json::Value;

use crate::chat::{Chat, Person};

impl Chat {
    pub fn share(&self, from: &Person, text: &str, name: &str, bytes: Vec<u8>) -> u64 {
        match self {
            Self::Telegram { bot, id, .. } => {
                let message = match *id {
                    group @ ..0 => telegram::Incoming::group(group, &from.telegram, text),
                    _ => telegram::Incoming::private(&from.telegram, text),
                };
                let id = bot.receive(match name.rsplit('.').next() {
                    Some("png") => message.with_photo(bytes),
                    Some("ogg") => message.with_voice(bytes),
                    _ => message.with_file(name, bytes),
                });
                id.cast_unsigned()
            }
            Self::Discord { bot, channel } => {
                let message = discord::Incoming::new(channel, &from.discord, text);
                bot.receive(message.with_file(name, bytes))
            }
        }
    }

    /// Has the agent call `message`, and returns the result.
    pub async fn have_done(&self, by: &Person, args: Value) -> String {
        self.say(by, &format!("@bot do {args}"));
        loop {
            if let Some(result) = self.next().await.text.strip_prefix("did: ") {
                return result.into();
            }
        }
    }

    /// The files that the bot has sent here, each with its caption.
    pub fn uploads(&self) -> Vec<(Upload, String)> {
        let sent: Vec<_> = match self {
            Self::Telegram { bot, id, .. } => {
                bot.sent_to(*id).all().into_iter().map(|it| (it.uploads, it.text)).collect()
            }
            Self::Discord { bot, channel } => {
                bot.sent_to(channel).all().into_iter().map(|it| (it.uploads, it.text)).collect()
            }
        };
        sent.into_iter().filter_map(|(mut files, text)| Some((files.pop()?, text))).collect()
    }

    /// Presses a button on the first message here that has any.
    pub async fn press(&self, by: &Person, label: &str) {
        let data = |all: Vec<(String, String)>| all.into_iter().find(|it| it.0 == label).unwrap().1;
        match self {
            Self::Telegram { bot, id, .. } => {
                let sent = bot.sent_to(*id).find(|it| !it.buttons.is_empty()).await;
                bot.press_button(&by.telegram, *id, sent.message_id, &data(sent.buttons));
            }
            Self::Discord { bot, channel } => {
                let sent = bot.sent_to(channel).find(|it| !it.buttons.is_empty()).await;
                bot.press_button(channel, &by.discord, sent.message_id, &data(sent.buttons));
            }
        }
    }

    pub fn calls(&self) -> Log<Call> {
        match self {
            Self::Telegram { bot, .. } => bot.calls(),
            Self::Discord { bot, .. } => bot.calls(),
        }
    }

    pub fn typing(&self) -> Vec<Instant> {
        let is_here = |call: &Call| {
            call.method == format!("POST /channels/{}/typing", self.id())
                || (call.method == "sendChatAction"
                    && call.params["chat_id"].to_string().contains(&self.id()))
        };
        self.calls().all().into_iter().filter(is_here).map(|call| call.at).collect()
    }
}
