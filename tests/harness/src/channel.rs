//! A native channel that the test speaks through, for what needs no plugin.

use std::future::ready;
use std::sync::atomic::{AtomicU64, Ordering};

use kite_protocol::channel::{Deliver, Delivered};
use kite_sdk::{Client, Link, Router};
use kite_standins::Log;
use serde_json::{Value, json};

use super::Kite;

pub struct Channel {
    pub sent: Log<Deliver>,
    name: String,
    client: Client,
    _link: Link,
}

impl Channel {
    pub async fn open(kite: &Kite, name: &str) -> Self {
        let sent = Log::new(format!("what was sent on {name}"));
        let log = sent.clone();
        let router = Router::new().method(move |message: Deliver, _| {
            log.push(message);
            ready(Ok(Delivered::default()))
        });
        let (client, link) = kite.connect(router).await;
        let _: Value =
            client.call_method("registry.register", &json!({ "channels": [name] })).await.unwrap();
        Self { sent, name: name.into(), client, _link: link }
    }

    /// Publishes a message with these members, and returns its id once it is on disk.
    pub async fn receive(&self, mut data: Value) -> String {
        static COUNT: AtomicU64 = AtomicU64::new(1);
        let id = COUNT.fetch_add(1, Ordering::Relaxed).to_string();
        data["channel"] = self.name.as_str().into();
        data["message_id"] = id.as_str().into();
        let event = json!({ "event": "channel.message.received", "data": data });
        let _: Value = self.client.call_method("event.publish", &event).await.unwrap();
        id
    }

    pub async fn say(&self, sender: &str, text: &str) -> String {
        self.receive(json!({ "sender": sender, "content": text })).await
    }

    /// A message that starts with `@` mentions the bot.
    pub async fn say_in(&self, group: &str, sender: &str, text: &str) -> String {
        let (chat, mention) = (json!({ "id": group, "type": "group" }), text.strip_prefix('@'));
        let (content, mentioned) = (mention.unwrap_or(text), mention.is_some());
        self.receive(
            json!({ "sender": sender, "chat": chat, "content": content, "mentioned": mentioned }),
        )
        .await
    }

    pub async fn answer_to(&self, message_id: &str) -> String {
        let answers =
            |it: &Deliver| it.answers.as_ref().is_some_and(|id| id.as_str() == message_id);
        self.sent.find(answers).await.content
    }

    pub async fn ask(&self, sender: &str, text: &str) -> String {
        self.answer_to(&self.say(sender, text).await).await
    }

    pub async fn ask_in(&self, group: &str, sender: &str, text: &str) -> String {
        self.answer_to(&self.say_in(group, sender, text).await).await
    }

    /// Waits for a message to this chat that holds `part`.
    pub async fn told(&self, chat: &str, part: &str) -> String {
        self.sent.find(|it| it.to.as_str() == chat && it.content.contains(part)).await.content
    }

    pub fn all_sent_to(&self, chat: &str) -> Vec<String> {
        let sent = self.sent.all().into_iter().filter(|it| it.to.as_str() == chat);
        sent.map(|it| it.content).collect()
    }
}
