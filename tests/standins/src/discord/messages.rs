//! Posting and editing messages, and the checks that a bot's must pass.

use std::time::Instant;

use serde::Serialize;
use serde_json::{Value, json};

use super::bot::BotState;
use super::refusal::{Answer, Refusal};
use super::sessions::intent;
use super::{Channel, User, components, now, snowflake};
use crate::Upload;
use crate::params::Params;

const MAX_CONTENT_CHARS: usize = 2000;
const MAX_NONCE_CHARS: usize = 25;
/// For a bot in a server without boosts.
const MAX_UPLOAD_BYTES: usize = 10 << 20;
const REPLY_TYPE: u8 = 19;

/// A message, or an edit of one, that Discord took.
#[derive(Clone, Debug, Serialize)]
pub struct Sent {
    /// With the text in its components.
    pub text: String,
    pub channel: u64,
    pub message_id: u64,
    pub reply_to: Option<u64>,
    pub is_edit: bool,
    pub answers_interaction: bool,
    /// Only the person who used the command sees it.
    pub is_ephemeral: bool,
    /// Null when the bot set none, which lets every mention in the text ping.
    pub allowed_mentions: Value,
    pub uploads: Vec<Upload>,
    /// The label and the `custom_id` of each.
    pub buttons: Vec<(String, String)>,
    pub params: Value,
    #[serde(skip)]
    pub at: Instant,
}

pub(super) struct Draft<'a> {
    pub id: u64,
    pub author: &'a User,
    pub text: &'a str,
    pub reply_to: Option<u64>,
    pub uploads: &'a [Upload],
}

impl BotState {
    /// Stores a message and announces it, a bot's own included.
    pub fn post(&mut self, channel: &Channel, draft: Draft) -> Value {
        let attachments: Vec<_> = draft.uploads.iter().map(|file| self.attach(file)).collect();
        let mentioned = draft.text.split("<@").skip(1).filter_map(|rest| {
            self.users.get(&rest.split_once('>')?.0.trim_start_matches('!').parse().ok()?)
        });
        let pings_all = draft.text.contains("@everyone") || draft.text.contains("@here");
        let mut message = json!({
            "id": draft.id.to_string(),
            "type": 0,
            "channel_id": channel.id.to_string(),
            "author": draft.author.to_json(),
            "content": draft.text,
            "timestamp": now(),
            "edited_timestamp": null,
            "mentions": mentioned.map(User::to_json).collect::<Vec<_>>(),
            "mention_everyone": pings_all && channel.guild.is_some(),
            "mention_roles": [],
            "attachments": attachments,
            "embeds": [],
            "components": [],
            "tts": false,
            "pinned": false,
            "flags": 0,
        });
        let state = self.channels.get_mut(&channel.id).expect("posts go to known channels");
        if let Some(original) = draft.reply_to {
            message["type"] = REPLY_TYPE.into();
            message["message_reference"] = json!({
                "type": 0, "channel_id": channel.id.to_string(), "message_id": original.to_string(),
            });
            let mut original = state.messages.get(&original).cloned().unwrap_or_default();
            if let Some(fields) = original.as_object_mut() {
                fields.remove("referenced_message");
            }
            message["referenced_message"] = original;
        }
        state.messages.insert(draft.id, message.clone());
        self.announce(channel, draft.author, message.clone());
        message
    }

    fn attach(&mut self, Upload { name, bytes }: &Upload) -> Value {
        let (cdn, bot, index) = (&self.cdn_url, self.user.id, self.files.len());
        let url = format!("{cdn}/attachments/{bot}/{index}/{name}");
        self.files.push(bytes.clone());
        let content_type = match name.rsplit('.').next() {
            Some("png") => "image/png",
            Some("jpg" | "jpeg") => "image/jpeg",
            Some("ogg") => "audio/ogg",
            Some("txt") => "text/plain",
            _ => "application/octet-stream",
        };
        json!({
            "id": snowflake().to_string(),
            "filename": name,
            "size": bytes.len(),
            "content_type": content_type,
            "url": url,
            "proxy_url": url,
        })
    }

    fn announce(&mut self, channel: &Channel, author: &User, mut message: Value) {
        let Some(guild) = channel.guild else {
            return self.sessions.dispatch(intent::DIRECT_MESSAGES, "MESSAGE_CREATE", &message);
        };
        message["guild_id"] = guild.to_string().into();
        message["member"] = author.to_member();
        let withheld = self.without_intent(&message);
        for session in self.sessions.wanting(intent::GUILD_MESSAGES) {
            let seen = if session.wants(intent::MESSAGE_CONTENT) { &message } else { &withheld };
            session.push("MESSAGE_CREATE", seen);
        }
    }

    /// A guild's message as a bot without Message Content sees it.
    pub fn without_intent(&self, message: &Value) -> Value {
        let me = self.user.id.to_string();
        let mentioned = message["mentions"].as_array().into_iter().flatten();
        let mut seen = message.clone();
        if mentioned.chain([&message["author"]]).all(|user| user["id"] != me) {
            seen["content"] = "".into();
            seen["attachments"] = json!([]);
        }
        seen
    }

    pub fn send(&mut self, channel: &Channel, params: &Params) -> Answer {
        self.send_as(channel, params, |sent| sent)
    }

    pub fn send_as(
        &mut self,
        channel: &Channel,
        params: &Params,
        describe: impl FnOnce(Sent) -> Sent,
    ) -> Answer {
        let text = checked_content(params)?;
        let nonce = checked_nonce(params)?;
        let earlier = nonce.as_ref().and_then(|nonce| self.messages_by_nonce.get(nonce));
        if let Some(earlier) = earlier.filter(|_| params.fields["enforce_nonce"] == true) {
            return Ok(earlier.clone());
        }
        let reply_to = self.reply_target(channel, &params.fields["message_reference"])?;
        let (id, me) = (snowflake(), self.user.clone());
        let message =
            self.post(channel, Draft { id, author: &me, text, reply_to, uploads: &params.uploads });
        if let Some(components) = params.fields.get("components") {
            self.message(channel, id)?["components"] = components.clone();
        }
        self.messages_by_nonce.extend(nonce.map(|nonce| (nonce, message.clone())));
        self.record(describe(Sent { reply_to, ..Sent::new(channel, id, text, params) }));
        Ok(message)
    }

    pub fn edit(&mut self, channel: &Channel, id: u64, params: &Params) -> Answer {
        let (text, me) = (checked_content(params)?, self.user.id.to_string());
        let message = self.message(channel, id)?;
        if message["author"]["id"] != me {
            return Err(Refusal::new(403, 50005, "Cannot edit a message authored by another user"));
        }
        message["content"] = text.into();
        message["edited_timestamp"] = now().into();
        let message = message.clone();
        self.record(Sent { is_edit: true, ..Sent::new(channel, id, text, params) });
        Ok(message)
    }

    pub fn message(&mut self, channel: &Channel, id: u64) -> Answer<&mut Value> {
        let message = self.channels.get_mut(&channel.id).and_then(|it| it.messages.get_mut(&id));
        message.ok_or_else(|| Refusal::new(404, 10008, "Unknown Message"))
    }

    fn reply_target(&mut self, channel: &Channel, reference: &Value) -> Answer<Option<u64>> {
        let id = reference["message_id"].as_str().and_then(|id| id.parse().ok());
        match id.filter(|id| self.message(channel, *id).is_ok()) {
            None if !reference.is_null() && reference["fail_if_not_exists"] != false => Err(
                Refusal::invalid("message_reference", "REPLIES_UNKNOWN_MESSAGE", "Unknown message"),
            ),
            found => Ok(found),
        }
    }

    fn record(&mut self, sent: Sent) {
        self.sent.push(sent.clone());
        self.sent_to(sent.channel).push(sent);
    }
}

impl Sent {
    fn new(channel: &Channel, message_id: u64, text: &str, params: &Params) -> Self {
        Self {
            text: text.to_owned() + &components::text(&params.fields),
            channel: channel.id,
            message_id,
            reply_to: None,
            is_edit: false,
            answers_interaction: false,
            is_ephemeral: false,
            allowed_mentions: params.fields["allowed_mentions"].clone(),
            uploads: params.uploads.clone(),
            buttons: components::buttons(&params.fields),
            params: params.fields.clone(),
            at: Instant::now(),
        }
    }
}

fn checked_content(params: &Params) -> Answer<&str> {
    let text = params.text("content").unwrap_or_default();
    if text.chars().count() > MAX_CONTENT_CHARS {
        return Err(Refusal::too_long("content", MAX_CONTENT_CHARS));
    }
    if params.uploads.iter().any(|upload| upload.bytes.len() > MAX_UPLOAD_BYTES) {
        return Err(Refusal::new(413, 40005, "Request entity too large"));
    }
    components::check(&params.fields)?;
    let has = |field| params.fields[field].as_array().is_some_and(|list| !list.is_empty());
    if text.trim().is_empty()
        && params.uploads.is_empty()
        && !has("embeds")
        && !has("components")
        && params.fields["poll"].is_null()
    {
        return Err(Refusal::new(400, 50006, "Cannot send an empty message"));
    }
    Ok(text.trim())
}

fn checked_nonce(params: &Params) -> Answer<Option<String>> {
    match &params.fields["nonce"] {
        Value::Null => Ok(None),
        Value::String(nonce) if nonce.chars().count() > MAX_NONCE_CHARS => {
            Err(Refusal::too_long("nonce", MAX_NONCE_CHARS))
        }
        nonce => Ok(Some(nonce.to_string())),
    }
}
