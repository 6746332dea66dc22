//! What Kite knows of each platform, beyond what every plugin has in common.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use kite_protocol::ChannelId;

use crate::split::Limit;
use crate::wire::{Bot, Offer};

/// View channels, send messages, embed links, attach files, read history, send in threads.
const DISCORD_PERMISSIONS: u64 = 1 << 10 | 1 << 11 | 1 << 14 | 1 << 15 | 1 << 16 | 1 << 38;
/// What the hosts assume of a plugin that names none.
const USUAL_TEXT_LIMIT: usize = 4000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Platform {
    Telegram,
    Discord,
    Other,
}

pub fn comes_with_kite(channel: &str) -> bool {
    channel.parse().is_ok_and(|channel| Platform::of(&channel) != Platform::Other)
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
    pub fn part_limit(self, offer: &Offer) -> Limit {
        match self {
            Self::Telegram => Limit { units: 3500, escaped: true },
            Self::Discord => Limit { units: 1900, escaped: false },
            Self::Other => Limit {
                units: offer.text_limit.unwrap_or(USUAL_TEXT_LIMIT) / 20 * 19,
                escaped: false,
            },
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

/// The others take only a public address, though their plugins claim to send files. Some would post
/// the file's path as text.
pub fn takes_uploads(channel: &ChannelId) -> bool {
    !matches!(channel.as_str(), "irc" | "line" | "nextcloud-talk" | "tlon" | "twitch" | "zalo")
}

/// A thread is another session, and no reply can be made within one.
pub fn replies_open_threads(channel: &ChannelId) -> bool {
    matches!(channel.as_str(), "mattermost" | "slack")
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
