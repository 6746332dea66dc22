//! From a plugin's message to the kernel's.

use std::time::Duration;

use kite_protocol::channel::{Admits, AwaitsAnswer, Chat, ChatType, MessageReceived};
use kite_protocol::{ChannelId, ErrorCode, PlatformId};
use kite_sdk::{Backoff, Client};
use tokio::time::{sleep, timeout};

use crate::config::AccountPlan;
use crate::mention::text_for_bot;
use crate::wire::Inbound;

const RETRY: Backoff = Backoff::new(Duration::from_millis(50), Duration::from_secs(5));
const ANSWER_CHECK: Duration = Duration::from_millis(100);
/// As long as a turn may take. A later reply goes out as any other message would.
const LONGEST_HOLD: Duration = Duration::from_secs(30 * 60);

/// Without its attachments, and `None` if it is not a person's. `bot` is the name that people mention.
pub fn translate(heard: Inbound, plan: &AccountPlan, bot: Option<&str>) -> Option<MessageReceived> {
    let text = text_for_bot(&heard, bot);
    let sender = heard.sender.filter(|_| !heard.from_bot)?;
    let chat = heard.chat.or_else(|| chat_within(heard.address.as_ref()?, &heard.to.channel));
    let (id, kind) = match (heard.direct, &heard.thread) {
        (true, _) => (sender.clone(), ChatType::Direct),
        (false, Some(_)) => (heard.parent.or(chat)?, ChatType::Group),
        (false, None) => (chat?, ChatType::Group),
    };
    // Telegram shows each message in a topic as a reply to the one that opened it.
    let reply_to = heard.reply_to.filter(|to| Some(to) != heard.thread.as_ref());

    Some(MessageReceived {
        account: Some(heard.to.account),
        sender_name: heard.sender_name,
        message_id: heard.message_id,
        mentioned: heard.mentioned.unwrap_or(!heard.direct),
        quote: heard.quote.filter(|_| reply_to.is_some()),
        reply_to,
        chat: Some(Chat {
            id,
            kind,
            thread: heard.thread,
            space: heard.space,
            address: heard.address,
        }),
        agent: plan.agent.clone(),
        ..MessageReceived::new(heard.to.channel, sender, text.trim().to_owned())
    })
}

/// Returns once the kernel has the message on disk. The plugin holds back the chat's later
/// messages until then, which keeps them in order.
pub async fn publish(kernel: &Client, message: &MessageReceived, press_id: Option<&str>) {
    let mut retry = RETRY;
    loop {
        kernel.connected().await;
        let published = match press_id {
            Some(id) => kernel.publish_once(&format!("{}:{id}", message.channel), message).await,
            None => kernel.publish(message).await,
        };
        match published {
            Ok(_) => return,
            Err(error) if error.code == ErrorCode::INVALID_PARAMS => {
                return tracing::error!(
                    "the kernel refused a {} message: {error}",
                    message.channel
                );
            }
            Err(error) => tracing::warn!("holding a {} message: {error}", message.channel),
        }
        retry.wait().await;
    }
}

/// Whether the message would reach an agent. Waits for a kernel that is away.
pub async fn is_admitted(kernel: &Client, message: MessageReceived) -> bool {
    let (question, mut retry) = (Admits(message), RETRY);
    loop {
        match kernel.call(&question).await {
            Err(error) if error.code != ErrorCode::INVALID_PARAMS => retry.wait().await,
            answer => return answer.unwrap_or(false),
        }
    }
}

/// Returns once the kernel has nothing more to say to a message that it took.
pub async fn answered(kernel: &Client, message: MessageReceived) {
    let question = AwaitsAnswer(MessageReceived { content: String::new(), ..message });
    // A kernel that is away has the message still, and answers it when it is back.
    let settled = async {
        while !matches!(kernel.call(&question).await, Ok(false)) {
            sleep(ANSWER_CHECK).await;
        }
    };
    let _ = timeout(LONGEST_HOLD, settled).await;
}

/// Older plugins name a group only by its address, such as `wecom:group:ID`.
fn chat_within(address: &PlatformId, channel: &ChannelId) -> Option<PlatformId> {
    let kinds = ["channel", "chat", "conversation", "group", "room"];
    channel.id_within(address.as_str(), &kinds).parse().ok()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn translated(changes: Value) -> Option<MessageReceived> {
        let mut heard = json!({
            "channel": "discord", "account": "default", "sender": "9007199254740993", "chat": "70",
            "from_bot": false, "direct": false, "text": "hi", "attachments": [], "mentioned": false,
        });
        heard.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let heard: Inbound = serde_json::from_value(heard).unwrap();
        let (id, notes) = (heard.to.clone(), Vec::new());
        let plan = AccountPlan { id, agent: None, longest_part: None, wants_content: true, notes };
        translate(heard, &plan, Some("kite_bot"))
    }

    fn content(text: &str) -> String {
        translated(json!({ "text": text })).unwrap().content
    }

    #[test]
    fn a_direct_chat_has_the_id_of_its_person() {
        let chat = translated(json!({ "direct": true })).unwrap().chat.unwrap();
        assert_eq!(chat, Chat::direct("9007199254740993".parse().unwrap()));
    }

    #[test]
    fn a_thread_belongs_to_its_parent_but_a_channel_not_to_its_category() {
        let id = |changes| translated(changes).unwrap().chat.unwrap().id.to_string();
        assert_eq!(id(json!({ "thread": "70", "parent": "7" })), "7");
        assert_eq!(id(json!({ "parent": "7" })), "70");
    }

    #[test]
    fn an_older_plugin_names_its_group_by_address_and_passes_on_only_mentions() {
        let changes = json!({ "chat": null, "address": "discord:group:a:b", "mentioned": null });
        let MessageReceived { chat, mentioned, .. } = translated(changes).unwrap();
        assert_eq!((chat.unwrap().id.as_str(), mentioned), ("a:b", true));
    }

    #[test]
    fn other_bots_are_ignored() {
        assert_eq!(translated(json!({ "from_bot": true })), None);
    }

    #[test]
    fn a_command_is_found_after_any_spelling_of_a_mention() {
        let read = |text, command: Option<&str>, reply_to: Option<&str>| {
            let changes = json!({ "text": text, "command": command, "reply_to": reply_to, "mentioned": true });
            translated(changes).unwrap().content
        };
        assert_eq!(read("kite: /new", None, None), "/new");
        assert_eq!(read("@kite:example.org /allow here", None, None), "/allow here");
        assert_eq!(read("<@U1> (kite) /new", Some("/new"), None), "/new");
        assert_eq!(read("@kite_bot explain: /new", None, None), "explain: /new");
        assert_eq!(read("explain: /new", None, Some("7")), "explain: /new");
        assert_eq!(content("bob: /new"), "bob: /new");
    }

    #[test]
    fn the_bots_own_name_is_stripped() {
        assert_eq!(content("@kite_bot /new"), "/new");
        assert_eq!(content("/approve@Kite_Bot AB12"), "/approve AB12");
        assert_eq!(content("@kite_bot, 你好"), "你好");
        assert_eq!(content("你好@kite_bot在吗"), "你好在吗");
        assert_eq!(content("ask @kite_bot about it"), "ask about it");
    }

    #[test]
    fn all_else_stays_as_written() {
        let texts = [
            "/new@otherbot",
            "@kite_bot2 hi",
            "me@kite_bot.org",
            "https://example.org/@kite_bot",
            "@@ @日本語のなまえ @",
            "@kite_bot",
        ];
        for text in texts {
            assert_eq!(content(text), text);
        }
    }
}
