//! From what someone was granted in each chat to rules that grant the same.

use std::fmt;

use kite_protocol::Role;
use serde::Serialize;

use super::bot::Bot;
use super::chats::{ANY, Chats};
use super::door::{Grant, SKILLS, TALK, Who};
use super::policy::{self, GROUPS, RUNTIME};
use super::toolbox::Toolbox;
use crate::channels::DEFAULT;

const DIRECT: &str = "direct";

/// One entry of `rules` in a `switches.json`.
#[derive(Clone, Default, PartialEq, Eq, Serialize)]
pub struct Rule {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
    #[serde(skip_serializing_if = "Option::is_none")]
    account: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    space: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    chat: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    allow: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ask: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    deny: Vec<String>,
}

impl Rule {
    /// The text of a `switches.json`.
    pub fn file(rules: &[Self]) -> String {
        let lines = rules.iter().filter_map(|rule| serde_json::to_string(rule).ok());
        let lines = lines.collect::<Vec<_>>().join(",\n    ");
        format!(
            "// Written by `kite import`, and yours to change.\n{{\n  \"rules\": [\n    {lines}\n  ]\n}}\n"
        )
    }

    /// What holds for everyone who talks to an agent.
    pub fn for_agent(toolbox: &Toolbox) -> Vec<Self> {
        let deny =
            names(policy::tools().filter(|it| !toolbox.allows(it)).map(String::from).collect());
        let ask =
            Vec::from_iter((toolbox.exec_asks && toolbox.allows("exec")).then(|| "exec".into()));
        Vec::from_iter(
            Some(Self { ask, deny, ..Self::default() }).filter(|it| *it != Self::default()),
        )
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (
            self.chat.as_deref().map(|it| it.trim_start_matches("group:")),
            self.space.as_deref(),
        ) {
            (None, None) => f.write_str("everywhere"),
            (Some(DIRECT), _) => f.write_str("in private"),
            (Some(ANY), _) => f.write_str("in any group"),
            (Some(group), _) => write!(f, "in the group {group}"),
            (None, Some(ANY)) => f.write_str("on any server"),
            (None, Some(server)) => write!(f, "on the server {server}"),
        }?;
        if let Some(account) = self.account.as_ref().filter(|account| *account != DEFAULT) {
            write!(f, ", with the bot {account}")?;
        }
        let lists = [("", &self.allow), ("after a yes ", &self.ask), ("not ", &self.deny)];
        let lists = lists.iter().filter(|(_, names)| !names.is_empty());
        let lists = lists.map(|(word, names)| format!("{word}{}", names.join(", ")));
        write!(f, ": {}", lists.collect::<Vec<_>>().join("; ").replace("not *", "nothing"))
    }
}

/// The rules for one sender, or for all who are not named.
#[derive(Default)]
pub struct Rules {
    pub rules: Vec<Rule>,
    /// Whether a deny around some chat takes away what was granted in it.
    pub falls_short: bool,
    /// Whether commands were kept from people whom nobody has named.
    pub withholds_exec: bool,
    pub may_talk: bool,
}

struct Writer<'a> {
    bot: &'a Bot<'a>,
    who: Who<'a>,
    /// Senders who will be held to these rules too.
    alike: &'a [&'a str],
    written: &'a mut Rules,
}

impl Rules {
    /// `given` is what their role allows without any rule.
    pub fn new(bots: &[Bot], who: Who, alike: &[&str], given: &Grant) -> Self {
        let mut written = Self::default();
        for bot in bots {
            Writer { bot, who, alike, written: &mut written }.write(given);
        }
        written
    }
}

impl Writer<'_> {
    fn write(&mut self, given: &Grant) {
        let (bot, first, none) = (self.bot, self.written.rules.len(), &Grant::new());
        let direct = |id: Option<&str>| {
            &id.and_then(|id| bot.direct.within.get(id)).unwrap_or(&bot.direct).door
        };
        let doors = self.alike.iter().map(|id| direct(Some(id)).clone());
        let door = doors.fold(direct(self.who.id).clone(), |all, door| all.and(door));
        self.chats(&door.into(), (None, Some(DIRECT.into())), given, none, none);

        let any_group = (None, Some(format!("group:{ANY}")));
        if self.who.channel == "discord" {
            // A group outside any server is a group DM.
            let (_, denied) = self.rule(Grant::new(), any_group.clone(), given, none, none);
            self.chats(&bot.groups, (Some(ANY.into()), None), none, none, &denied);
        } else {
            self.chats(&bot.groups, any_group, given, none, none);
        }

        let allows_exec =
            |rule: &Rule| rule.allow.iter().any(|it| it == "exec" || it == "group:runtime");
        if bot.agent.tools.exec_asks
            && (given.contains("exec") || self.written.rules.iter().skip(first).any(allows_exec))
        {
            let (account, ask) = (Some(bot.name.clone()), vec!["exec".into()]);
            self.written.rules.push(Rule { account, ask, ..Rule::default() });
        }
    }

    /// `place` is a space and a chat. Any of Discord's may be a thread, in which what is granted
    /// `beside` it would hold too.
    fn chats(
        &mut self,
        chats: &Chats,
        place: (Option<String>, Option<String>),
        around: &Grant,
        beside: &Grant,
        denied: &Grant,
    ) {
        let wanted = self.wanted(chats);
        let (grant, denied) = self.rule(wanted, place.clone(), around, beside, denied);
        let is_server = place.0.as_deref().is_some_and(|space| space != ANY);
        let channels = chats.within.values().filter(|_| is_server);
        let beside = channels.flat_map(|channel| self.wanted(channel)).collect();
        for (id, inner) in &chats.within {
            let place = match place.0.as_deref() {
                Some(ANY) => (Some(id.clone()), None),
                _ => (place.0.clone(), Some(format!("group:{id}"))),
            };
            self.chats(inner, place, &grant, &beside, &denied);
        }
    }

    fn wanted(&mut self, chats: &Chats) -> Grant {
        let granted = |id| chats.door.grant(self.bot.agent, Who { id, ..self.who });
        let mut grant =
            self.alike.iter().fold(granted(self.who.id), |all, id| &all & &granted(Some(id)));
        if self.who.id.is_none() {
            self.written.withholds_exec |= grant.contains("exec");
            grant.retain(|name| !RUNTIME.contains(&name.as_str()));
        }
        grant
    }

    /// Writes the difference from the chats around. Returns what is then allowed, and denied.
    fn rule(
        &mut self,
        wanted: Grant,
        (space, chat): (Option<String>, Option<String>),
        around: &Grant,
        beside: &Grant,
        denied: &Grant,
    ) -> (Grant, Grant) {
        let near = around | beside;
        let is_closed = wanted.is_empty() && !near.is_empty();
        let deny = if is_closed { Grant::from([ANY.into()]) } else { &near - &wanted };
        let denied = denied | &deny;
        let is_denied = |name: &String| {
            denied.contains(name)
                || denied.contains(ANY)
                || (name.starts_with("skill:") && denied.contains(SKILLS))
        };
        let grant: Grant = wanted.iter().filter(|name| !is_denied(name)).cloned().collect();
        self.written.falls_short |= grant != wanted;
        self.written.may_talk |= grant.contains(TALK);

        let (allow, deny) = (names(&grant - around), names(deny));
        if !allow.is_empty() || !deny.is_empty() {
            let account = Some(self.bot.name.clone());
            self.written.rules.push(Rule { account, space, chat, allow, deny, ..Rule::default() });
        }
        (grant, denied)
    }
}

/// With a whole group under its name, and `talk` first.
fn names(mut grant: Grant) -> Vec<String> {
    let mut names = Vec::from_iter(grant.take(TALK));
    for (group, members) in GROUPS {
        if members.iter().all(|member| grant.contains(*member)) {
            grant.retain(|name| !members.contains(&name.as_str()));
            names.push(group.into());
        }
    }
    names.into_iter().chain(grant).collect()
}
