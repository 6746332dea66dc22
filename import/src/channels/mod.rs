//! Channels: their blocks, their accounts, and the agent behind each.

mod block;

use anyhow::Result;
use kite_protocol::{AgentId, ChannelId};
use serde_json::json;

use self::block::{credentials, is_same_bot};
use crate::access::Bot;
use crate::agents::Agent;
use crate::plan::Draft;
use crate::source::{Block, items, members, normal_id};

pub const DEFAULT: &str = "default";
const ACCOUNTS: &str = "accounts";
/// Keys under `channels` that are no channel.
const SHARED: [&str; 2] = ["defaults", "modelByChannel"];
impl Draft<'_> {
    pub fn add_channels(&mut self, agents: &[Agent]) -> Result<()> {
        let source = self.source;
        for (id, block) in members(source.at("/channels")) {
            let place = format!("channels.{id}");
            match id.parse::<ChannelId>() {
                _ if SHARED.contains(&id.as_str()) => {
                    self.leave_keys(&format!("{place}."), block, &["groupPolicy"])
                }
                Err(fault) => self.leave(place, fault),
                Ok(_) if block["enabled"] == false || !source.runs_plugin(id) => {
                    self.leave(place, "it is switched off")
                }
                Ok(channel) => self.add_channel(&channel, source.typed(block, &place)?, agents)?,
            }
        }
        Ok(())
    }

    fn add_channel(
        &mut self,
        channel: &ChannelId,
        mut block: Block,
        agents: &[Agent],
    ) -> Result<()> {
        let id = channel.as_str();
        let named = block.remove(ACCOUNTS).unwrap_or_default();
        let named = members(&named)
            .filter_map(|(name, own)| Some((normal_id(name), own.as_object()?.clone())));
        let mut named: Vec<_> = named.collect();
        self.fill_in_tokens(id, &mut block, &mut named);
        let has_default = named.iter().any(|(name, _)| name == DEFAULT);
        let implied = !has_default && (named.is_empty() || !credentials(&block).is_empty());

        let present = self.existing.channels.get(id);
        let (mut bots, mut accounts) = (Vec::new(), Block::new());
        let names = implied
            .then_some(DEFAULT)
            .into_iter()
            .chain(named.iter().map(|(name, _)| name.as_str()));
        for name in names {
            let own = named.iter().find(|it| it.0 == name).map(|(_, own)| own);
            let place = format!("channels.{id}.accounts.{name}");
            if present.is_some_and(|present| !is_same_bot(present, name, &block, own)) {
                self.leave(
                    place,
                    format!("Kite's `{id}` stays as it is, and is not known to be this bot"),
                );
                continue;
            }
            let agent = self.agent_of(id, name, agents);
            match agent {
                _ if own.is_some_and(|own| own.get("enabled") == Some(&json!(false))) => {}
                None => self.leave(place, "no binding gives it an agent, so it is switched off"),
                Some(agent) => bots.push(Bot::new(self.source, id, name, agent, &block, &named)?),
            }
            if present.is_none() {
                let own = own.map(|own| self.settings(channel, &[ACCOUNTS, name], own));
                let other = agent.map(|agent| &agent.id).filter(|id| **id != AgentId::main());
                let routing = other.map(|agent| ("kite".to_owned(), json!({ "agent": agent })));
                let routing = routing.or(agent.is_none().then(|| ("enabled".into(), false.into())));
                if own.is_some() || routing.is_some() {
                    accounts
                        .insert(name.into(), own.into_iter().flatten().chain(routing).collect());
                }
            }
        }
        self.add_access(channel, &bots)?;

        if present.is_none() {
            let mut block = self.settings(channel, &[], &block);
            // Some plugins take no `accounts`.
            match accounts.get(DEFAULT).and_then(|only| only.as_object()) {
                Some(routing) if named.is_empty() => block.extend(routing.clone()),
                _ if accounts.is_empty() => {}
                _ => drop(block.insert(ACCOUNTS.into(), accounts.into())),
            }
            self.plan.channels.insert(id.into(), block);
            if ["whatsapp", "zalouser"].contains(&id) {
                let login = self.existing.home.command(&format!("login {id}"));
                let why = format!(
                    "using a copy of its keys would spoil the original; link Kite with: {login}"
                );
                self.leave(format!("The device that is linked to {id}"), why);
            }
        }
        Ok(())
    }

    /// The agent that answers on a whole account.
    fn agent_of<'a>(&self, channel: &str, account: &str, agents: &'a [Agent]) -> Option<&'a Agent> {
        let bound_to = |wanted: &str| {
            items(self.source.at("/bindings")).find(|binding| {
                let condition = &binding["match"];
                let named = condition["accountId"].as_str().unwrap_or(DEFAULT).trim();
                condition["channel"] == channel
                    && named.eq_ignore_ascii_case(wanted)
                    && members(condition).all(|(key, _)| key == "channel" || key == "accountId")
            })
        };
        match bound_to(account).or_else(|| bound_to("*")) {
            Some(binding) => agents
                .iter()
                .find(|it| binding["agentId"].as_str().map(normal_id).as_ref() == Some(&it.was)),
            None => agents.iter().find(|agent| agent.is_default),
        }
    }
}
