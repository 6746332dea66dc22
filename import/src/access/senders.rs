//! The entries of allow-lists.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::Source;
use crate::source::items;

/// Whom a list lets in.
#[derive(Clone, Default)]
pub struct Senders {
    pub everyone: bool,
    pub ids: BTreeSet<String>,
    /// Names and the like, which prove nothing in Kite.
    pub others: BTreeSet<String>,
}

impl Senders {
    pub fn everyone() -> Self {
        Self { everyone: true, ..Self::default() }
    }

    pub fn read(source: &Source, channel: &str, list: &[Value]) -> Self {
        let text =
            |it: &Value| it.as_str().map_or_else(|| it.to_string(), |it| it.trim().to_owned());
        let mut senders = Self::default();
        for entry in list.iter().map(text) {
            let group = entry
                .strip_prefix("accessGroup:")
                .map(|name| &source.at("/accessGroups")[name.trim()]);
            match group.filter(|group| group["type"] == "message.senders") {
                Some(group) => {
                    let members =
                        items(&group["members"][channel]).chain(items(&group["members"]["*"]));
                    members.for_each(|member| senders.add(channel, text(member)));
                }
                None if entry == "*" => senders.everyone = true,
                None => senders.add(channel, entry),
            }
        }
        senders
    }

    pub fn add(&mut self, channel: &str, entry: String) {
        match sender_id(channel, &entry) {
            Some(id) => self.ids.insert(id),
            None => self.others.insert(entry),
        };
    }

    /// `None` is anyone whom the source does not name.
    pub fn admit(&self, sender: Option<&str>) -> bool {
        self.everyone || sender.is_some_and(|id| self.ids.contains(id))
    }
}

/// The platform's id that an entry stands for, if it is one.
pub fn sender_id(channel: &str, entry: &str) -> Option<String> {
    let prefixes: &[&str] = match channel {
        "telegram" => &[channel, "tg"],
        "signal" => &[channel],
        _ => &[channel, "user"],
    };
    let id = prefixes.iter().fold(entry.trim(), |id, prefix| match id.split_once(':') {
        Some((start, rest)) if start.eq_ignore_ascii_case(prefix) => rest.trim(),
        _ => id,
    });
    let mentioned = id.strip_prefix("<@").and_then(|it| it.strip_suffix('>'));
    let id = mentioned.map_or(id, |id| id.trim_start_matches('!'));
    if id.is_empty()
        || id.contains(['*', '?'])
        || id.contains("${")
        || id.starts_with("accessGroup:")
    {
        return None;
    }
    match channel {
        "telegram" | "discord" => is_number(id).then(|| id.into()),
        "slack" => is_slack_id(&id.to_uppercase(), &['U', 'W']).then(|| id.to_uppercase()),
        "whatsapp" | "signal" => {
            let digits =
                id.trim_end_matches("@s.whatsapp.net").replace(['+', ' ', '-', '(', ')'], "");
            is_number(&digits).then(|| format!("+{digits}"))
        }
        "matrix" => (id.starts_with('@') && id.contains(':')).then(|| id.into()),
        // Anyone can take a bare nick.
        "irc" => (id.contains('!') && id.contains('@')).then(|| id.into()),
        _ => (!id.starts_with('@') && !id.contains(char::is_whitespace)).then(|| id.into()),
    }
}

pub fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn is_slack_id(text: &str, kinds: &[char]) -> bool {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
    is_plain && text.starts_with(kinds) && text.contains(|c: char| c.is_ascii_digit())
}
