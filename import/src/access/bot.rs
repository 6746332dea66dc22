//! One account of a channel, with all its chats.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::Value;

use super::chats::{ANY, Chats, Reader};
use super::door::Door;
use super::gate::Gate;
use super::senders::sender_id;
use crate::Source;
use crate::agents::Agent;
use crate::source::{Block, items, normal_id};

pub struct Bot<'a> {
    pub name: String,
    pub agent: &'a Agent,
    pub direct: Chats,
    pub groups: Chats,
    /// What could not be said exactly.
    pub remarks: Vec<String>,
}

impl<'a> Bot<'a> {
    pub fn new(
        source: &Source,
        channel: &str,
        account: &str,
        agent: &'a Agent,
        shared: &Block,
        named: &[(String, Block)],
    ) -> Result<Self> {
        let gate = &Gate::read(source, channel, account, shared, named)?;
        let mut reader =
            Reader { source, channel, account, agent: &agent.was, gate, remarks: Vec::new() };
        let (direct, groups) = (reader.direct(), reader.groups());
        let mut bot = Self { name: account.into(), agent, direct, groups, remarks: reader.remarks };

        let lists = bot.doors().flat_map(|door| &door.senders);
        let names: BTreeSet<_> = lists.flat_map(|senders| senders.others.clone()).collect();
        bot.remarks.extend(
            names.iter().map(|name| format!("`{name}` is no sender's id, so it lets nobody in")),
        );

        for binding in items(source.at("/bindings")) {
            let condition = &binding["match"];
            let on_account = condition["accountId"]
                .as_str()
                .is_none_or(|it| it == ANY || normal_id(it) == account);
            let other = binding["agentId"].as_str().map(normal_id).filter(|it| *it != agent.was);
            if let Some(other) = other.filter(|_| on_account && condition["channel"] == channel)
                && let Some(chats) = bot.close(channel, condition)
            {
                bot.remarks.push(format!("{chats} went to the agent {other}; a bot in Kite has one agent, so nobody may talk there"));
            }
        }
        Ok(bot)
    }

    pub fn doors(&self) -> impl Iterator<Item = &Door> {
        self.direct.doors().into_iter().chain(self.groups.doors())
    }

    /// Closes the chats that a binding is about, and says which. `None` if it is about all.
    fn close(&mut self, channel: &str, condition: &Value) -> Option<String> {
        let text = |value: &Value| {
            value.as_str().map_or_else(|| value.to_string(), |it| it.trim().to_owned())
        };
        let (peer, has_sure_ids) =
            (&condition["peer"], ["telegram", "discord", "slack"].contains(&channel));
        let closed = Chats::from(Door::closed());

        if peer["kind"] == "direct" || peer["kind"] == "dm" {
            match sender_id(channel, &text(&peer["id"])).filter(|_| has_sure_ids) {
                Some(id) => drop(self.direct.within.insert(id, closed)),
                None => self.direct = closed,
            }
            return Some(format!("the direct chat {}", text(&peer["id"])));
        }
        if !peer.is_null() {
            // A topic of Telegram's is written `<group>:topic:<id>`.
            let written = text(&peer["id"]);
            let id = written.split(":topic:").next().unwrap_or_default();
            let is_plain =
                id.chars().all(|c| c.is_ascii_digit() || c.is_ascii_uppercase() || c == '-');
            match channel {
                _ if !has_sure_ids || !is_plain || id.is_empty() => self.groups = closed,
                "discord" => {
                    self.groups.door = Door::closed();
                    let servers = self.groups.within.values_mut();
                    servers
                        .for_each(|server| drop(server.within.insert(id.into(), closed.clone())));
                }
                _ => drop(self.groups.within.insert(id.into(), closed)),
            }
            return Some(format!("the group {written}"));
        }
        match (condition.get("guildId"), condition.get("teamId").or(condition.get("roles"))) {
            (Some(id), _) if id != ANY => {
                self.groups.within.insert(text(id), closed);
                Some(format!("the server {}", text(id)))
            }
            (None, None) => None,
            _ => {
                (self.direct, self.groups) = (closed.clone(), closed);
                Some("some of its chats".into())
            }
        }
    }
}
