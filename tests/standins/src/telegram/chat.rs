//! A chat that the bot is in, with its messages.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::incoming::User;

pub(super) struct Chat {
    /// The API's `Chat` object.
    pub info: Value,
    pub topics: HashSet<i64>,
    pub bot_has_spoken: bool,
    messages: HashMap<i64, Value>,
    last_message_id: i64,
}

impl Chat {
    /// A positive id is the private chat with `first_sender`, a negative one a group.
    pub fn new(id: i64, first_sender: &User) -> Self {
        let info = if id > 0 {
            json!({"id": id, "type": "private", "first_name": first_sender.name})
        } else {
            json!({"id": id, "type": "supergroup", "title": format!("Group {}", -id)})
        };
        let (topics, messages) = Default::default();
        Self { info, topics, bot_has_spoken: false, messages, last_message_id: 0 }
    }

    /// Makes the chat a forum. A topic's id is that of the service message which opened it.
    pub fn open_topic(&mut self, topic: i64, creator: &User) {
        if self.topics.insert(topic) {
            self.info["is_forum"] = true.into();
            let created = json!({"name": format!("Topic {topic}"), "icon_color": 0x6F_B9_F0});
            let opening = json!({"forum_topic_created": created});
            self.store(topic, creator, Some(topic), opening);
            self.last_message_id = self.last_message_id.max(topic);
        }
    }

    /// Completes `content` to a `Message` object, and returns that with its id.
    pub fn post(
        &mut self,
        from: &User,
        topic: Option<i64>,
        reply_to: Option<i64>,
        mut content: Value,
    ) -> (i64, Value) {
        // In a topic, a message that answers no other counts as a reply to the topic's opening.
        if let Some(mut original) = reply_to.or(topic).and_then(|id| self.message(id).cloned()) {
            if let Some(fields) = original.as_object_mut() {
                fields.remove("reply_to_message");
            }
            content["reply_to_message"] = original;
        }
        self.last_message_id += 1;
        (self.last_message_id, self.store(self.last_message_id, from, topic, content))
    }

    fn store(&mut self, id: i64, from: &User, topic: Option<i64>, mut message: Value) -> Value {
        message["message_id"] = id.into();
        message["from"] = from.to_json();
        message["chat"] = self.info.clone();
        message["date"] = now().into();
        if let Some(topic) = topic {
            message["message_thread_id"] = topic.into();
            message["is_topic_message"] = true.into();
        }
        self.messages.insert(id, message.clone());
        message
    }

    pub fn message(&self, id: i64) -> Option<&Value> {
        self.messages.get(&id)
    }

    pub fn message_mut(&mut self, id: i64) -> Option<&mut Value> {
        self.messages.get_mut(&id)
    }

    pub fn delete(&mut self, id: i64) -> Option<Value> {
        self.messages.remove(&id)
    }
}

pub(super) fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}
