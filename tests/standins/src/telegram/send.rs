//! Sending and editing messages, and the checks that they must pass.

use std::time::Instant;

use serde::Serialize;
use serde_json::{Value, json};

use super::bot::BotState;
use super::chat::{Chat, now};
use super::files::check_upload;
use super::html;
use super::methods::message_id;
use super::refusal::{Answer, Refusal};
use crate::Upload;
use crate::params::Params;

const MAX_TEXT_UNITS: usize = 4096;
const MAX_CAPTION_UNITS: usize = 1024;
const MAX_BUTTON_DATA_BYTES: usize = 64;

/// A message, or an edit of one, that Telegram took.
#[derive(Clone, Debug, Serialize)]
pub struct Sent {
    /// The text or caption as people see it, without markup.
    pub text: String,
    pub chat: i64,
    pub thread: Option<i64>,
    pub message_id: i64,
    pub reply_to: Option<i64>,
    pub is_edit: bool,
    pub uploads: Vec<Upload>,
    /// The label and the data of each.
    pub buttons: Vec<(String, String)>,
    /// The call's parameters. `params["text"]` has the markup.
    pub params: Value,
    #[serde(skip)]
    pub at: Instant,
}

impl BotState {
    pub fn send_text(&mut self, params: &Params) -> Answer {
        let text = message_text(params)?;
        self.send(json!({"text": text}), text, params)
    }

    pub fn send_file(&mut self, kind: &str, params: &Params) -> Answer {
        let caption = visible_text(params, "caption")?;
        if caption.encode_utf16().count() > MAX_CAPTION_UNITS {
            return Err(Refusal::bad_request("message caption is too long"));
        }
        let upload = params.uploads.first().map(|upload| upload.bytes.clone());
        let bytes = upload.or_else(|| self.file(params.text(kind)?));
        let missing = || Refusal::bad_request(format!("there is no {kind} in the request"));
        let bytes = bytes.ok_or_else(missing)?;
        check_upload(kind, &bytes)?;
        let file = self.store_file(bytes);
        let file = if kind == "photo" { json!([file]) } else { file };
        self.send(json!({kind: file, "caption": caption}), caption, params)
    }

    fn send(&mut self, mut content: Value, text: String, params: &Params) -> Answer {
        let me = self.user.clone();
        let (chat_id, chat) = self.chat(params)?;
        let thread = params.json("message_thread_id").as_i64();
        if thread.is_some_and(|thread| !chat.topics.contains(&thread)) {
            return Err(Refusal::bad_request("message thread not found"));
        }
        let reply_to = reply_target(chat, params)?;
        // A reply lands in the topic of the message that it answers.
        let thread = thread.or_else(|| chat.message(reply_to?)?["message_thread_id"].as_i64());
        if let Some(keyboard) = inline_keyboard(params)? {
            content["reply_markup"] = keyboard;
        }
        let (message_id, message) = chat.post(&me, thread, reply_to, content);
        chat.bot_has_spoken = true;
        self.record(Sent { thread, reply_to, ..Sent::new(chat_id, message_id, text, params) });
        Ok(message)
    }

    pub fn edit_text(&mut self, params: &Params) -> Answer {
        let (text, keyboard) = (message_text(params)?, inline_keyboard(params)?);
        let (me, id) = (self.user.id, message_id(params));
        let (chat_id, chat) = self.chat(params)?;
        let message = chat.message_mut(id);
        let message = message.ok_or_else(|| Refusal::bad_request("message to edit not found"))?;
        if message["from"]["id"] != me {
            return Err(Refusal::bad_request("message can't be edited"));
        }
        if message["text"] == text && message.get("reply_markup") == keyboard.as_ref() {
            return Err(Refusal::bad_request("message is not modified"));
        }
        message["text"] = text.as_str().into();
        message["edit_date"] = now().into();
        if let Some(fields) = message.as_object_mut() {
            fields.remove("reply_markup");
            fields.extend(keyboard.map(|keyboard| ("reply_markup".to_owned(), keyboard)));
        }
        let (thread, message) = (message["message_thread_id"].as_i64(), message.clone());
        self.record(Sent { thread, is_edit: true, ..Sent::new(chat_id, id, text, params) });
        Ok(message)
    }

    fn record(&mut self, sent: Sent) {
        self.sent.push(sent.clone());
        self.sent_to(sent.chat).push(sent);
    }
}

impl Sent {
    fn new(chat: i64, message_id: i64, text: String, params: &Params) -> Self {
        Self {
            text,
            chat,
            thread: None,
            message_id,
            reply_to: None,
            is_edit: false,
            uploads: params.uploads.clone(),
            buttons: buttons(&params.json("reply_markup")),
            params: params.fields.clone(),
            at: Instant::now(),
        }
    }
}

fn message_text(params: &Params) -> Answer<String> {
    let text = visible_text(params, "text")?;
    match text.encode_utf16().count() {
        0 => Err(Refusal::bad_request("message text is empty")),
        1..=MAX_TEXT_UNITS => Ok(text),
        _ => Err(Refusal::bad_request("message is too long")),
    }
}

/// Telegram's Markdown dialects are refused rather than let through unchecked.
fn visible_text(params: &Params, field: &str) -> Answer<String> {
    let source = params.text(field).unwrap_or_default();
    let text = match params.text("parse_mode").unwrap_or_default() {
        "" => source.to_owned(),
        mode if mode.eq_ignore_ascii_case("html") => html::strip(source)
            .map_err(|flaw| Refusal::bad_request(format!("can't parse entities: {flaw}")))?,
        _ => return Err(Refusal::bad_request("unsupported parse_mode")),
    };
    Ok(text.trim().to_owned())
}

fn reply_target(chat: &Chat, params: &Params) -> Answer<Option<i64>> {
    let (id, is_optional) = match params.json("reply_parameters") {
        Value::Null => {
            (params.json("reply_to_message_id"), params.json("allow_sending_without_reply") == true)
        }
        reply => (reply["message_id"].clone(), reply["allow_sending_without_reply"] == true),
    };
    match id.as_i64() {
        Some(id) if chat.message(id).is_some() => Ok(Some(id)),
        Some(_) if !is_optional => Err(Refusal::bad_request("message to be replied not found")),
        _ => Ok(None),
    }
}

fn inline_keyboard(params: &Params) -> Answer<Option<Value>> {
    let markup = params.json("reply_markup");
    let fits = |(_, data): &(String, String)| (1..=MAX_BUTTON_DATA_BYTES).contains(&data.len());
    if !buttons(&markup).iter().all(fits) {
        return Err(Refusal::bad_request("BUTTON_DATA_INVALID"));
    }
    Ok(markup["inline_keyboard"].is_array().then_some(markup))
}

fn buttons(markup: &Value) -> Vec<(String, String)> {
    let rows = markup["inline_keyboard"].as_array().into_iter().flatten();
    let read =
        |it: &Value| Some((it["text"].as_str()?.into(), it["callback_data"].as_str()?.into()));
    rows.filter_map(Value::as_array).flatten().filter_map(read).collect()
}
