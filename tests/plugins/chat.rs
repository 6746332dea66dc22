//! People, bots and chats in one shape for both platforms, so that a check runs on each.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Instant;

use kite_standins::{Fault, discord, telegram};

/// Someone with an account on each platform.
#[derive(Clone)]
pub struct Person {
    pub telegram: telegram::User,
    pub discord: discord::User,
}

impl Person {
    pub fn new(name: &str) -> Self {
        Self { telegram: telegram::User::new(new_id(), name), discord: discord::User::new(name) }
    }

    pub fn bot(name: &str) -> Self {
        Self { telegram: telegram::User::bot(new_id(), name), discord: discord::User::bot(name) }
    }
}

fn new_id() -> i64 {
    static NEXT: AtomicI64 = AtomicI64::new(5_000_000_001);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

#[derive(Clone)]
pub enum Bot {
    Telegram(telegram::Bot),
    Discord(discord::Bot),
}

impl Bot {
    pub fn channel(&self) -> &'static str {
        match self {
            Self::Telegram(_) => "telegram",
            Self::Discord(_) => "discord",
        }
    }

    /// The person's account on this bot's platform, as Kite writes it.
    pub fn account_of(&self, person: &Person) -> String {
        match self {
            Self::Telegram(_) => format!("telegram:{}", person.telegram.id),
            Self::Discord(_) => format!("discord:{}", person.discord.id),
        }
    }

    pub fn private(&self, person: &Person) -> Chat {
        match self.clone() {
            Self::Telegram(bot) => Chat::Telegram { bot, id: person.telegram.id, topic: None },
            Self::Discord(bot) => Chat::Discord { channel: bot.dm(&person.discord), bot },
        }
    }

    pub fn new_group(&self) -> Chat {
        match self.clone() {
            Self::Telegram(bot) => {
                Chat::Telegram { bot, id: -1_000_000_000_000 - new_id(), topic: None }
            }
            Self::Discord(bot) => Chat::Discord { bot, channel: discord::Channel::in_new_guild() },
        }
    }
}

#[derive(Clone)]
pub enum Chat {
    Telegram { bot: telegram::Bot, id: i64, topic: Option<i64> },
    Discord { bot: discord::Bot, channel: discord::Channel },
}

/// A message from the bot.
#[derive(Debug)]
pub struct Heard {
    pub id: u64,
    pub text: String,
    pub reply_to: Option<u64>,
    pub at: Instant,
}

impl Chat {
    /// A Telegram topic or a Discord thread.
    pub fn new_thread(&self) -> Self {
        static NEXT_TOPIC: AtomicI64 = AtomicI64::new(1000);
        match self.clone() {
            Self::Telegram { bot, id, .. } => {
                let topic = Some(NEXT_TOPIC.fetch_add(1000, Ordering::Relaxed));
                Self::Telegram { bot, id, topic }
            }
            Self::Discord { bot, channel } => Self::Discord { bot, channel: channel.new_thread() },
        }
    }

    pub fn id(&self) -> String {
        match self {
            Self::Telegram { id, .. } => id.to_string(),
            Self::Discord { channel, .. } => channel.id.to_string(),
        }
    }

    /// Returns the message's id. `@bot` in the text becomes a mention of the bot.
    pub fn say(&self, from: &Person, text: &str) -> u64 {
        self.post(from, text, None)
    }

    pub fn say_in_reply(&self, to: u64, from: &Person, text: &str) -> u64 {
        self.post(from, text, Some(to))
    }

    fn post(&self, from: &Person, text: &str, reply_to: Option<u64>) -> u64 {
        match self {
            Self::Telegram { bot, id, topic } => {
                let text = text.replace("@bot", &bot.mention());
                let mut message = match *id {
                    group @ ..0 => telegram::Incoming::group(group, &from.telegram, text),
                    _ => telegram::Incoming::private(&from.telegram, text),
                };
                if let Some(topic) = topic {
                    message = message.in_topic(*topic);
                }
                if let Some(original) = reply_to {
                    message = message.reply_to(original.cast_signed());
                }
                bot.receive(message).cast_unsigned()
            }
            Self::Discord { bot, channel } => {
                let text = text.replace("@bot", &bot.mention());
                let mut message = discord::Incoming::new(channel, &from.discord, text);
                if let Some(original) = reply_to {
                    message = message.reply_to(original);
                }
                bot.receive(message)
            }
        }
    }

    /// The bot's next message, which must be in this very thread.
    pub async fn next(&self) -> Heard {
        match self {
            Self::Telegram { bot, id, topic } => {
                let sent = bot.sent_to(*id).next().await;
                assert_eq!(sent.thread, *topic, "{sent:?}");
                let reply_to = sent.reply_to.map(i64::cast_unsigned);
                Heard {
                    id: sent.message_id.cast_unsigned(),
                    text: sent.text,
                    reply_to,
                    at: sent.at,
                }
            }
            Self::Discord { bot, channel } => {
                let sent = bot.sent_to(channel).next().await;
                Heard { id: sent.message_id, text: sent.text, reply_to: sent.reply_to, at: sent.at }
            }
        }
    }

    pub async fn ask(&self, from: &Person, text: &str) -> String {
        self.say(from, text);
        self.next().await.text
    }

    /// Checks that the bot's next message is the model's answer to this one.
    pub async fn expect_echo(&self, from: &Person, text: &str) {
        let expected = format!("echo: {}", text.trim_start_matches("@bot "));
        assert_eq!(self.ask(from, text).await, expected);
    }

    /// All that the bot has sent to this chat.
    pub fn transcript(&self) -> Vec<String> {
        match self {
            Self::Telegram { bot, id, .. } => {
                bot.sent_to(*id).all().into_iter().map(|it| it.text).collect()
            }
            Self::Discord { bot, channel } => {
                bot.sent_to(channel).all().into_iter().map(|it| it.text).collect()
            }
        }
    }

    /// Makes sends to this chat meet a fault.
    pub fn fail(&self, fault: Fault) {
        match self {
            Self::Telegram { bot, .. } => bot.fail(fault.in_chat(self.id())),
            Self::Discord { bot, .. } => bot.fail(fault.in_chat(self.id())),
        }
    }
}
