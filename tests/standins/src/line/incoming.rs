//! What people write, as webhook events.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Line;
use super::account::Account;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct User {
    /// `U`, then 32 hexadecimal digits. Case matters.
    pub id: String,
    pub name: String,
}

impl User {
    pub fn new(number: u64, name: &str) -> Self {
        Self { id: format!("U{number:a>32x}"), name: name.into() }
    }
}

/// A message to the bot. [`Line::MENTION`] and `@All` in a group's text are mentions.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Incoming {
    from: User,
    text: String,
    #[serde(default)]
    in_group: bool,
    picture: Option<Vec<u8>>,
    #[serde(default)]
    is_press: bool,
}

impl Incoming {
    pub fn private(from: &User, text: impl Into<String>) -> Self {
        Self {
            from: from.clone(),
            text: text.into(),
            in_group: false,
            picture: None,
            is_press: false,
        }
    }

    /// A message in [`Line::GROUP`].
    pub fn group(from: &User, text: impl Into<String>) -> Self {
        Self { in_group: true, ..Self::private(from, text) }
    }

    /// Makes it a press on the button whose `data` is the text.
    pub fn pressed(self) -> Self {
        Self { is_press: true, ..self }
    }

    /// A picture in private. LINE's have no captions.
    pub fn picture(from: &User, png: impl Into<Vec<u8>>) -> Self {
        Self { picture: Some(png.into()), ..Self::private(from, "") }
    }
}

impl Account {
    pub fn receive(
        &mut self,
        Incoming { from, text, in_group, picture, is_press }: Incoming,
    ) -> Value {
        let mut message = self.new_message();
        let id = message["id"].as_str().expect("a message has an id").to_owned();
        if let Some(picture) = picture {
            message["type"] = "image".into();
            message["contentProvider"] = json!({"type": "line"});
            self.contents.insert(id.clone(), picture.into());
        } else {
            let mentionees = mentionees(&text);
            if in_group && !mentionees.is_empty() {
                message["mention"] = json!({"mentionees": mentionees});
            }
            message["type"] = "text".into();
            message["text"] = text.into();
        }

        let (chat, source) = if in_group {
            (Line::GROUP, json!({"type": "group", "groupId": Line::GROUP, "userId": from.id}))
        } else {
            (&*from.id, json!({"type": "user", "userId": from.id}))
        };
        let reply_token = format!("reply-{id}");
        self.reply_tokens.insert(reply_token.clone(), chat.into());
        self.users.insert(from.id.clone(), from);
        let (kind, content) = if is_press {
            ("postback", json!({"data": message["text"]}))
        } else {
            ("message", message)
        };
        let event = json!({
            "type": kind,
            "mode": "active",
            "timestamp": jiff::Timestamp::now().as_millisecond(),
            "webhookEventId": format!("{id:0>26}"),
            "deliveryContext": {"isRedelivery": false},
            "replyToken": reply_token,
            "source": source,
            kind: content,
        });
        self.latest_event.insert(event).clone()
    }
}

fn mentionees(text: &str) -> Vec<Value> {
    let bot = json!({"type": "user", "userId": Line::BOT, "isSelf": true});
    let names = [(Line::MENTION, bot), ("@All", json!({"type": "all"}))];
    let found = names.into_iter().filter_map(|(name, mut mentionee)| {
        mentionee["index"] = text.split_once(name)?.0.encode_utf16().count().into();
        mentionee["length"] = name.len().into();
        Some(mentionee)
    });
    found.collect()
}
