//! From a plugin's message to the kernel's.

use std::time::Duration;

use kite_protocol::channel::{AwaitsAnswer, Chat, ChatType, MessageReceived};
use kite_protocol::{ChannelId, ErrorCode, PlatformId};
use kite_sdk::{Backoff, Client};
use tokio::time::{sleep, timeout};

use crate::config::AccountPlan;
use crate::wire::Inbound;

const RETRY: Backoff = Backoff::new(Duration::from_millis(50), Duration::from_secs(5));
const ANSWER_CHECK: Duration = Duration::from_millis(100);
/// As long as a turn may take. A later reply goes out as any other message would.
const LONGEST_HOLD: Duration = Duration::from_secs(30 * 60);

/// `None` for a message that is not a person's. `bot` is the name that people mention.
pub fn translate(heard: Inbound, plan: &AccountPlan, bot: Option<&str>) -> Option<MessageReceived> {
    let sender = heard.sender.filter(|_| !heard.from_bot)?;
    let chat = heard.chat.or_else(|| chat_within(heard.address.as_ref()?, &heard.to.channel));
    let (id, kind) = match (heard.direct, &heard.thread) {
        (true, _) => (sender.clone(), ChatType::Direct),
        (false, Some(_)) => (heard.parent.or(chat)?, ChatType::Group),
        (false, None) => (chat?, ChatType::Group),
    };
    let text = bot.and_then(|bot| without_mention(&heard.text, bot)).unwrap_or(heard.text);
    let labels = heard.attachments.iter().map(|kind| label(kind).to_owned());
    let pieces: Vec<_> = labels.chain([text]).collect();

    Some(MessageReceived {
        account: Some(heard.to.account),
        sender_name: heard.sender_name,
        message_id: heard.message_id,
        mentioned: heard.mentioned.unwrap_or(!heard.direct),
        // Telegram shows each message in a topic as a reply to the one that opened it.
        reply_to: heard.reply_to.filter(|to| Some(to) != heard.thread.as_ref()),
        chat: Some(Chat {
            id,
            kind,
            thread: heard.thread,
            space: heard.space,
            address: heard.address,
        }),
        agent: plan.agent.clone(),
        ..MessageReceived::new(heard.to.channel, sender, pieces.join(" ").trim().to_owned())
    })
}

/// Returns once the kernel has the message on disk. The plugin holds back the chat's later
/// messages until then, which keeps them in order.
pub async fn publish(kernel: &Client, message: &MessageReceived) {
    let mut retry = RETRY;
    loop {
        kernel.connected().await;
        match kernel.publish(message).await {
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
    let kinds = [channel.as_str(), "channel", "chat", "conversation", "group", "room"];
    let strip = |rest: &'_ str, kind| Some(rest.strip_prefix(kind)?.strip_prefix(':')?.to_owned());
    let id = kinds
        .into_iter()
        .fold(address.to_string(), |rest, kind| strip(&rest, kind).unwrap_or(rest));
    id.parse().ok()
}

fn label(kind: &str) -> &'static str {
    match kind {
        "image" => "[photo]",
        "audio" => "[audio]",
        "video" => "[video]",
        "sticker" => "[sticker]",
        _ => "[file]",
    }
}

/// The text without `@bot`, as a word or as the suffix of a command. `None` if nothing is left.
fn without_mention(text: &str, bot: &str) -> Option<String> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let (mut kept, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('@') {
        kept.push_str(before);
        rest = after;
        let word = kept.rsplit(char::is_whitespace).next().unwrap_or_default();
        let ends_command = word.strip_prefix('/').is_some_and(|name| name.chars().all(is_word));
        let starts_word = !word.ends_with(is_word) && !word.contains("://");
        let tail = (after.split_at_checked(bot.len()))
            .filter(|(name, tail)| name.eq_ignore_ascii_case(bot) && !tail.starts_with(is_word))
            .map(|(_, tail)| tail);
        match tail {
            Some(tail) if ends_command => rest = tail,
            Some(tail) if kept.trim().is_empty() => rest = tail.trim_start_matches([',', ':', ' ']),
            Some(tail) if starts_word => {
                kept.truncate(kept.trim_end_matches(' ').len());
                rest = tail;
            }
            _ => kept.push('@'),
        }
    }
    Some((kept + rest).trim().to_owned()).filter(|stripped| !stripped.is_empty())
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
    fn attachments_are_named_before_their_caption() {
        let message = translated(json!({ "attachments": ["image", "document"] })).unwrap();
        assert_eq!(message.content, "[photo] [file] hi");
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
