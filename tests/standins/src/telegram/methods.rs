//! The methods that answer at once.

use serde_json::{Value, json};

use super::bot::BotState;
use super::chat::Chat;
use super::refusal::{Answer, Refusal};
use crate::params::Params;

const MAX_COMMANDS: usize = 100;
/// Some of the fixed set that Telegram takes.
const REACTIONS: [&str; 8] = ["👍", "👎", "❤", "🔥", "🎉", "🤔", "👀", "👌"];

impl BotState {
    pub fn call(&mut self, method: &str, params: &Params) -> Answer {
        let done = Value::Bool(true);
        match method {
            "getMe" => Ok(self.describe()),
            "getWebhookInfo" => Ok(json!({
                "url": "",
                "has_custom_certificate": false,
                "pending_update_count": self.updates.unconfirmed(),
            })),
            "deleteWebhook" => {
                if params.json("drop_pending_updates") == true {
                    self.updates.drop_pending();
                }
                Ok(done)
            }
            "getMyCommands" => {
                Ok(self.menus.get(&menu_key(params)).cloned().unwrap_or_default().into())
            }
            "setMyCommands" => {
                self.menus.insert(menu_key(params), checked_commands(params)?);
                Ok(done)
            }
            "deleteMyCommands" => {
                self.menus.remove(&menu_key(params));
                Ok(done)
            }
            "getChat" => Ok(self.chat(params)?.1.info.clone()),
            "getFile" => self.locate_file(params.text("file_id").unwrap_or_default()),
            "sendMessage" => self.send_text(params),
            "sendPhoto" => self.send_file("photo", params),
            "sendDocument" => self.send_file("document", params),
            "sendVoice" => self.send_file("voice", params),
            "sendAudio" => self.send_file("audio", params),
            "sendVideo" => self.send_file("video", params),
            "editMessageText" => self.edit_text(params),
            "sendChatAction" => self.chat(params).map(|_| done),
            "setMessageReaction" => match self.chat(params)?.1.message(message_id(params)) {
                Some(_) => check_reaction(params).map(|()| done),
                None => Err(Refusal::bad_request("message to react not found")),
            },
            "deleteMessage" => match self.chat(params)?.1.delete(message_id(params)) {
                Some(_) => Ok(done),
                None => Err(Refusal::bad_request("message to delete not found")),
            },
            "answerCallbackQuery" => match params.json("callback_query_id").as_u64() {
                Some(id) if (1..=self.button_presses).contains(&id) => Ok(done),
                _ => Err(Refusal::bad_request(
                    "query is too old and response timeout expired or query ID is invalid",
                )),
            },
            _ => Err(Refusal::status(404)),
        }
    }

    /// The chat that a call names. A bot knows only those where someone has written.
    pub fn chat(&mut self, params: &Params) -> Answer<(i64, &mut Chat)> {
        if params.fields["chat_id"].is_null() {
            return Err(Refusal::bad_request("chat_id is empty"));
        }
        let id = params.json("chat_id").as_i64();
        let chat = id.and_then(|id| Some((id, self.chats.get_mut(&id)?)));
        chat.ok_or_else(|| Refusal::bad_request("chat not found"))
    }

    fn describe(&self) -> Value {
        let mut me = self.user.to_json();
        me["can_join_groups"] = true.into();
        me["can_read_all_group_messages"] = (!self.privacy_mode).into();
        for feature in ["supports_inline_queries", "can_connect_to_business", "has_main_web_app"] {
            me[feature] = false.into();
        }
        me
    }

    pub fn default_commands(&self) -> Vec<String> {
        let menu = self.menus.get(&menu_key(&Params::default())).into_iter().flatten();
        menu.filter_map(|entry| entry["command"].as_str().map(str::to_owned)).collect()
    }
}

pub(super) fn message_id(params: &Params) -> i64 {
    params.json("message_id").as_i64().unwrap_or_default()
}

/// A bot can set one, or none.
fn check_reaction(params: &Params) -> Answer<()> {
    match params.json("reaction").as_array().map_or(&[][..], Vec::as_slice) {
        [] => Ok(()),
        [one] if REACTIONS.iter().any(|emoji| one["emoji"] == *emoji) => Ok(()),
        _ => Err(Refusal::bad_request("REACTION_INVALID")),
    }
}

fn menu_key(params: &Params) -> String {
    let scope = Some(params.json("scope")).filter(|scope| scope["type"] != "default");
    format!("{} {}", scope.unwrap_or_default(), params.text("language_code").unwrap_or_default())
}

fn checked_commands(params: &Params) -> Answer<Vec<Value>> {
    let Value::Array(commands) = params.json("commands") else {
        return Err(Refusal::bad_request("expected an Array of BotCommand"));
    };
    if commands.len() > MAX_COMMANDS {
        return Err(Refusal::bad_request("BOT_COMMANDS_TOO_MUCH"));
    }
    for entry in &commands {
        let name = entry["command"].as_str().unwrap_or_default();
        let is_plain = name.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        if !is_plain || !(1..=32).contains(&name.len()) {
            return Err(Refusal::bad_request("BOT_COMMAND_INVALID"));
        }
        let description = entry["description"].as_str().unwrap_or_default();
        if !(1..=256).contains(&description.chars().count()) {
            return Err(Refusal::bad_request("BOT_COMMAND_DESCRIPTION_INVALID"));
        }
    }
    Ok(commands)
}
