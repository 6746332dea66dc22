//! What the source grants one sender in one chat.

use std::collections::BTreeSet;

use kite_plugin_host::Dialect;

use super::policy::{self, BySender, CRON, Policy};
use super::senders::{Senders, sender_id};
use crate::agents::Agent;

pub const TALK: &str = "talk";
pub const PLUGINS: &str = "plugin:*";
pub const SKILLS: &str = "skill:*";

/// Names as the switches write them, each tool by itself.
pub type Grant = BTreeSet<String>;

/// Whom a grant is for.
#[derive(Clone, Copy)]
pub struct Who<'a> {
    pub channel: &'a str,
    /// `None` is anyone whom the source does not name.
    pub id: Option<&'a str>,
    pub is_owner: bool,
}

/// The conditions of a chat. All of them hold, so the default lets everyone in.
#[derive(Clone, Default)]
pub struct Door {
    pub senders: Vec<Senders>,
    pub tools: Vec<Fallbacks>,
    /// Lists of the skills that may be used.
    pub skills: Vec<Vec<String>>,
}

/// The first of these that speaks of a sender counts: an entry for them, or else the plain policy.
pub type Fallbacks = Vec<(BySender, Option<Policy>)>;

impl Door {
    pub fn closed() -> Self {
        Self::of(Senders::default())
    }

    pub fn of(senders: Senders) -> Self {
        Self { senders: vec![senders], ..Self::default() }
    }

    /// Grants only what both do.
    pub fn and(mut self, other: Self) -> Self {
        self.senders.extend(other.senders);
        self.tools.extend(other.tools);
        self.skills.extend(other.skills);
        self
    }

    /// The senders for whom it may grant something else than for others.
    pub fn named(&self, agent: &Agent, channel: &str) -> BTreeSet<String> {
        let maps = self.tools.iter().flatten().map(|(map, _)| map).chain(&agent.tools.by_sender);
        let keys = maps.flat_map(|map| map.keys()).filter_map(|key| match Key::of(key, channel) {
            Key::OnChannel(id) | Key::Id(id) => Some(id),
            _ => None,
        });
        self.senders.iter().flat_map(|senders| senders.ids.clone()).chain(keys).collect()
    }

    pub fn grant(&self, agent: &Agent, who: Who) -> Grant {
        if !self.senders.iter().all(|senders| senders.admit(who.id)) {
            return Grant::new();
        }
        let toolbox = &agent.tools;
        let of_agent: Fallbacks = toolbox.by_sender.iter().map(|map| (map.clone(), None)).collect();
        let here: Vec<_> =
            self.tools.iter().chain([&of_agent]).flat_map(|it| candidates(it, who)).collect();
        let allows = |tool: &&str| {
            toolbox.allows(tool) && here.iter().all(|it| it.allows(tool, toolbox.dialect))
        };

        let had = |tool: &&str| match *tool {
            CRON => who.is_owner,
            "ls" | "apply_patch" => toolbox.dialect == Dialect::OpenClaw,
            _ => true,
        };
        let tools = policy::tools().filter(allows).filter(had);
        let mut grant: Grant = tools.chain([TALK]).map(String::from).collect();
        // The hosts' agent loads a skill with `read`.
        if grant.contains("read") {
            let skills =
                agent.skills.iter().filter(|it| self.skills.iter().all(|list| list.contains(it)));
            grant.extend(skills.map(|name| format!("skill:{name}")));
            grant.extend(
                (who.is_owner && agent.has_bundled_skills && self.skills.is_empty())
                    .then(|| SKILLS.into()),
            );
        }
        let has_plugins =
            who.is_owner && here.into_iter().chain(&toolbox.policies).all(Policy::allows_all);
        grant.extend(has_plugins.then(|| PLUGINS.into()));
        grant
    }
}

/// Every policy that may be the one for this sender.
fn candidates<'a>(fallbacks: &'a Fallbacks, who: Who) -> Vec<&'a Policy> {
    let mut candidates = Vec::new();
    for (by_sender, plain) in fallbacks {
        let entries = |wanted: Key| {
            by_sender
                .iter()
                .filter(move |(key, _)| Key::of(key, who.channel) == wanted)
                .map(|(_, it)| it)
        };
        let own = who.id.into_iter().flat_map(|id| [Key::OnChannel(id.into()), Key::Id(id.into())]);
        if let Some(own) = own.flat_map(entries).next() {
            candidates.push(own);
            break;
        }
        candidates.extend(entries(Key::Name));
        if let Some(general) = entries(Key::Everyone).next().or(plain.as_ref()) {
            candidates.push(general);
            break;
        }
    }
    candidates
}

/// A key of `toolsBySender`.
#[derive(PartialEq, Eq)]
enum Key {
    OnChannel(String),
    Id(String),
    /// It may be anyone's.
    Name,
    Everyone,
    Elsewhere,
}

impl Key {
    fn of(key: &str, channel: &str) -> Self {
        // On other platforms, Kite may know a sender by another form of their id.
        let id = |text| {
            sender_id(channel, text).filter(|_| ["telegram", "discord", "slack"].contains(&channel))
        };
        match key.trim().split_once(':') {
            None if key.trim() == "*" => Self::Everyone,
            Some(("channel", rest)) => match rest.split_once(':') {
                Some((named, text)) if named.eq_ignore_ascii_case(channel) => {
                    id(text).map_or(Self::Name, Self::OnChannel)
                }
                Some(("teams", _)) if channel == "msteams" => Self::Name,
                _ => Self::Elsewhere,
            },
            Some(("id", text)) => id(text).map_or(Self::Name, Self::Id),
            Some(("e164" | "username" | "name", _)) => Self::Name,
            _ => id(key).map_or(Self::Name, Self::Id),
        }
    }
}
