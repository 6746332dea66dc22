//! The chats that an account's rules tell apart, each with its door.

use std::collections::BTreeMap;

use kite_plugin_host::Dialect;
use serde_json::Value;

use super::door::Door;
use super::gate::{Entries, Entry, Gate};
use super::senders::{Senders, is_number, is_slack_id, sender_id};
use crate::Source;
use crate::source::normal_id;

pub const ANY: &str = "*";

/// Some chats, of which those `within` are exceptions.
#[derive(Clone, Default)]
pub struct Chats {
    pub door: Door,
    /// By id.
    pub within: BTreeMap<String, Chats>,
}

impl From<Door> for Chats {
    fn from(door: Door) -> Self {
        Self { door, within: BTreeMap::new() }
    }
}

impl Chats {
    pub fn doors(&self) -> Vec<&Door> {
        self.within.values().flat_map(Self::doors).chain([&self.door]).collect()
    }
}

pub struct Reader<'a> {
    pub source: &'a Source,
    pub channel: &'a str,
    pub account: &'a str,
    /// The id in the source of the agent that answers here.
    pub agent: &'a str,
    pub gate: &'a Gate,
    /// What could not be said exactly.
    pub remarks: Vec<String>,
}

impl Reader<'_> {
    /// Direct chats, whose ids are their senders'.
    pub fn direct(&mut self) -> Chats {
        let channel = self.channel;
        let door = |reader: &mut Self, entry: &Entry| {
            let of_topic = |door: Door, topic: &Entry| {
                door.and(reader.direct_door(topic)).and(reader.limits(topic, &[topic]))
            };
            let own = reader.direct_door(entry).and(reader.limits(entry, &[entry]));
            entry.topics.values().fold(own, of_topic).into()
        };
        let otherwise = self.direct_door(&Entry::default());
        self.by_id(&self.gate.direct, otherwise, |key| sender_id(channel, key), door)
    }

    /// On Discord, servers and then their channels. Elsewhere, groups.
    pub fn groups(&mut self) -> Chats {
        let Some(entries) = &self.gate.groups else {
            if self.gate.group_policy.as_deref() != Some("disabled") {
                self.remarks.push(
                    "its rules for groups are not read; an owner opens one with /allow here".into(),
                );
            }
            return Door::closed().into();
        };
        let policy = self.gate.group_policy.as_deref().unwrap_or("allowlist");
        let is_open = entries.is_empty() && policy == "open";
        let otherwise = if is_open { Door::default() } else { Door::closed() };
        let number = |key: &str| is_number(key).then(|| key.to_owned());

        match self.channel {
            "discord" | "slack" if !["open", "allowlist"].contains(&policy) => {
                Door::closed().into()
            }
            "discord" => self.by_id(entries, otherwise, number, |reader, guild| {
                let otherwise = match guild.channels.is_empty() {
                    true => {
                        reader.members(guild, &Entry::default()).and(reader.limits(guild, &[guild]))
                    }
                    false => Door::closed(),
                };
                reader.by_id(&guild.channels, otherwise, number, |reader, channel| {
                    reader
                        .members(channel, guild)
                        .and(reader.limits(channel, &[channel, guild]))
                        .into()
                })
            }),
            "slack" => {
                let id = |key: &str| {
                    Some(key.trim_start_matches("channel:").to_uppercase())
                        .filter(|id| is_slack_id(id, &['C', 'G']))
                };
                let general = entries.get(ANY).cloned().unwrap_or_default();
                let mut chats = self.by_id(entries, otherwise, id, |reader, channel| {
                    let enabled =
                        channel.enabled.or(channel.allow).or(general.enabled).or(general.allow);
                    let skills = channel.skills.clone().or(general.skills.clone());
                    let channel = &Entry { enabled, skills, ..channel.clone() };
                    reader
                        .members(channel, &general)
                        .and(reader.limits(channel, &[channel, &general]))
                        .into()
                });
                if is_open || entries.contains_key(ANY) {
                    self.remarks.push("only channels that are listed by id are opened, since Kite cannot tell the others from group DMs".into());
                }
                chats.door = Door::closed();
                chats
            }
            _ => self.plain_groups(entries, policy),
        }
    }

    /// Telegram's, WhatsApp's and Signal's.
    fn plain_groups(&mut self, entries: &Entries, policy: &str) -> Chats {
        let general = entries.get(ANY).cloned().unwrap_or_default();
        let door = |reader: &mut Self, group: &Entry| -> Chats {
            let own = reader
                .group_door(group, group, policy)
                .and(reader.limits(group, &[group, &general]));
            // In Kite a topic counts as its group.
            let of_topic = |door: Door, topic: &Entry| {
                door.and(reader.group_door(topic, group, policy))
                    .and(reader.limits(topic, &[topic]))
            };
            if !group.topics.is_empty() {
                let all = group.topics.values().fold(own, of_topic);
                reader.remarks.push("a group gets only what all of its topics grant".into());
                return all.into();
            }
            own.into()
        };
        let takes_any_group = entries.is_empty()
            && (policy == "open"
                || self.source.dialect == Dialect::Clawdbot
                || (self.channel != "telegram" && self.gate.group_allow_from.is_some()));
        let otherwise = if takes_any_group { door(self, &general).door } else { Door::closed() };

        let is_telegram = self.channel == "telegram";
        let id = |key: &str| match is_telegram {
            true => key.strip_prefix('-').is_some_and(is_number).then(|| key.to_owned()),
            false => {
                (!key.contains(['*', '?', '$']) && !key.trim().is_empty()).then(|| key.to_owned())
            }
        };
        let mut chats = self.by_id(entries, otherwise, id, door);
        if !is_telegram {
            // Kite may know such a group by another form of its id, so no exception can be relied on.
            let exceptions = chats.within.values().map(|group| group.door.clone());
            chats.door = exceptions.fold(chats.door, Door::and);
        }
        chats
    }

    /// An entry under a name may be any chat that has none under its id, so it limits them all.
    fn by_id(
        &mut self,
        entries: &Entries,
        otherwise: Door,
        id_in: impl Fn(&str) -> Option<String>,
        chats_of: impl Fn(&mut Self, &Entry) -> Chats,
    ) -> Chats {
        let (mut rest, mut within) = (vec![], BTreeMap::new());
        if !entries.contains_key(ANY) {
            rest.push(otherwise);
        }
        for (key, entry) in entries {
            let chats = chats_of(self, entry);
            match id_in(key) {
                Some(id) => drop(within.insert(id, chats)),
                None => {
                    if key != ANY {
                        self.remarks.push(format!("`{key}` is no id, so it opens nothing"));
                    }
                    rest.extend(chats.doors().into_iter().cloned());
                }
            }
        }
        Chats { door: rest.into_iter().fold(Door::default(), Door::and), within }
    }

    fn direct_door(&self, entry: &Entry) -> Door {
        let policy = entry.dm_policy.as_ref().or(self.gate.dm_policy.as_ref());
        let mut senders = self.senders(&self.gate.allow_from);
        let takes_paired = match policy.map_or("pairing", String::as_str) {
            "open" => false,
            "pairing" => true,
            "allowlist" => self.source.dialect == Dialect::Clawdbot,
            _ => return Door::closed(),
        };
        senders.everyone &= policy.is_some_and(|policy| policy == "open");
        for paired in self.source.state.paired.iter().filter(|_| takes_paired) {
            if paired.channel == self.channel
                && paired.account.as_ref().is_none_or(|it| it == self.account)
            {
                senders.add(self.channel, paired.sender.clone());
            }
        }
        let own = entry.allow_from.as_ref().map(|list| Door::of(self.senders(list)));
        Door::of(senders).and(own.unwrap_or_default())
    }

    /// Who may talk in a group, or in one of its topics.
    fn group_door(&self, entry: &Entry, group: &Entry, policy: &str) -> Door {
        let own = entry.allow_from.as_ref().or(group.allow_from.as_ref());
        let shared = self.gate.group_allow_from.as_ref().unwrap_or(&self.gate.allow_from);
        let stated = entry.group_policy.as_deref().or(group.group_policy.as_deref());
        match (policy, stated.unwrap_or(policy), own) {
            ("disabled", ..) => Door::closed(),
            (_, "open", None) => Door::default(),
            (_, "open" | "allowlist", Some(own)) => Door::of(self.senders(own)),
            (_, "allowlist", None) => Door::of(self.senders(shared)),
            _ => Door::closed(),
        }
    }

    /// Who may talk in a channel of Discord or Slack.
    fn members(&mut self, entry: &Entry, around: &Entry) -> Door {
        let users = entry.users.as_deref().or(around.users.as_deref()).unwrap_or_default();
        let roles = entry.roles.as_deref().or(around.roles.as_deref()).unwrap_or_default();
        if !roles.is_empty() {
            self.remarks.push("Kite does not see Discord's roles, so they let nobody in".into());
        }
        Door::of(if users.is_empty() && roles.is_empty() {
            Senders::everyone()
        } else {
            self.senders(users)
        })
    }

    /// All of an entry but its senders. Its tools come from the first of `chain` that has any.
    fn limits(&self, entry: &Entry, chain: &[&Entry]) -> Door {
        let is_elsewhere = entry.agent_id.as_ref().is_some_and(|id| normal_id(id) != self.agent);
        if entry.enabled == Some(false) || entry.allow == Some(false) || is_elsewhere {
            return Door::closed();
        }
        let fallbacks = chain.iter().map(|it| (it.tools_by_sender.clone(), it.tools.clone()));
        Door {
            senders: Vec::new(),
            tools: vec![fallbacks.collect()],
            skills: entry.skills.iter().cloned().collect(),
        }
    }

    fn senders(&self, list: &[Value]) -> Senders {
        Senders::read(self.source, self.channel, list)
    }
}
