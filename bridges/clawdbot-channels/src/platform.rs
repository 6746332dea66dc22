//! What Kite knows of each platform, beyond what every plugin has in common.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use kite_protocol::ChannelId;
use serde_json::{Value, json};

use crate::split::Limit;
use crate::wire::Bot;

/// View channels, send messages, embed links, attach files, read history, send in threads.
const DISCORD_PERMISSIONS: u64 = 1 << 10 | 1 << 11 | 1 << 14 | 1 << 15 | 1 << 16 | 1 << 38;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Platform {
    Telegram,
    Discord,
    Other,
}

impl Platform {
    pub fn of(channel: &ChannelId) -> Self {
        match channel.as_str() {
            "telegram" => Self::Telegram,
            "discord" => Self::Discord,
            _ => Self::Other,
        }
    }

    pub fn token_key(self) -> Option<&'static str> {
        match self {
            Self::Telegram => Some("botToken"),
            Self::Discord => Some("token"),
            Self::Other => None,
        }
    }

    pub fn token_source(self) -> &'static str {
        match self {
            Self::Telegram => "@BotFather in Telegram",
            Self::Discord => "the Bot page in Discord's developer portal",
            Self::Other => "the platform",
        }
    }

    /// It leaves room for the plugin's markup, so that one part goes out as one message.
    pub fn part_limit(self) -> Limit {
        match self {
            Self::Telegram => Limit { units: 3500, escaped: true },
            Self::Discord | Self::Other => Limit { units: 1900, escaped: false },
        }
    }

    /// The settings that hand every decision about a message to Kite.
    pub fn gates(self) -> Vec<(&'static str, Value)> {
        let off = || json!({ "enabled": false });
        let mut gates = vec![
            ("dmPolicy", json!("open")),
            ("allowFrom", json!(["*"])),
            ("groupPolicy", json!("open")),
            ("configWrites", json!(false)),
            ("joinIntro", json!(false)),
            ("execApprovals", off()),
            ("streaming", json!({ "mode": "off" })),
            ("historyLimit", json!(0)),
            ("dmHistoryLimit", json!(0)),
        ];
        gates.extend(match self {
            Self::Telegram => {
                vec![("autoTopicLabel", json!(false)), ("reactionNotifications", json!("off"))]
            }
            // The plugin would split each part again, after 17 lines.
            Self::Discord => vec![("voice", off()), ("maxLinesPerMessage", json!(2000))],
            Self::Other => Vec::new(),
        });
        gates
    }

    /// The key that holds settings for each group, and the gates that each entry needs.
    pub fn group_gates(self) -> (&'static str, Vec<(&'static str, Value)>) {
        let hear_all = ("requireMention", json!(false));
        match self {
            Self::Discord => ("guilds", vec![hear_all, ("reactionNotifications", json!("off"))]),
            Self::Telegram | Self::Other => ("groups", vec![hear_all]),
        }
    }

    /// Advice for the operator of this bot.
    pub fn notes(self, bot: &Bot) -> Vec<String> {
        let invite = bot.application_id.as_deref().filter(|_| self == Self::Discord);
        let invite = invite.map(|id| format!("Invite the bot to a server: {}", invite_url(id)));
        let deaf = match self {
            Self::Telegram => Some(
                "Privacy mode is on: in groups the bot hears only commands and replies to it. For \
                 mentions, send /setprivacy to @BotFather, choose Disable, and add the bot to the \
                 group again",
            ),
            Self::Discord => Some(
                "The Message Content intent is off: in servers the bot can read only messages \
                 that mention it",
            ),
            Self::Other => None,
        };
        let deaf = deaf.filter(|_| bot.reads_groups == Some(false));
        invite.into_iter().chain(deaf.map(String::from)).collect()
    }
}

/// The address that adds a Discord bot to a server. A token begins with its bot's id, in base64.
pub fn discord_invite_url(token: &str) -> Option<String> {
    let (id, _) = token.trim().trim_start_matches("Bot ").split_once('.')?;
    let id = String::from_utf8(URL_SAFE_NO_PAD.decode(id.trim_end_matches('=')).ok()?).ok()?;
    id.parse::<u64>().is_ok().then(|| invite_url(&id))
}

fn invite_url(application_id: &str) -> String {
    format!(
        "https://discord.com/oauth2/authorize?client_id={application_id}&scope=bot\
         &permissions={DISCORD_PERMISSIONS}"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_invite_keeps_every_digit_of_the_id() {
        let token = format!("{}.stamp.signature", URL_SAFE_NO_PAD.encode("1234567890123456789"));
        let url = discord_invite_url(&token).unwrap();
        assert!(url.contains("client_id=1234567890123456789&"), "{url}");
    }

    #[test]
    fn text_that_is_no_token_gives_no_invite() {
        for text in ["", "123:abc", "aGVsbG8.a.b", "!!!.a.b"] {
            assert_eq!(discord_invite_url(text), None, "{text}");
        }
    }
}
