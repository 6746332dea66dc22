//! Channels: their blocks, their accounts, and the agent behind each.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use kite_plugin_host::Secrets;
use kite_protocol::{AgentId, ChannelId};
use serde_json::{Value, json};

use crate::access::Bot;
use crate::agents::Agent;
use crate::plan::Draft;
use crate::source::{Block, items, members, normal_id};

pub const DEFAULT: &str = "default";
const ACCOUNTS: &str = "accounts";
/// Keys under `channels` that are no channel.
const SHARED: [&str; 2] = ["defaults", "modelByChannel"];
/// Keys that become switches.
const ACCESS: [&str; 4] = ["allowFrom", "dmPolicy", "groupAllowFrom", "groupPolicy"];
/// Those that do when they hold an object. IRC's `channels`, a list, says which to join.
const ACCESS_SECTIONS: [&str; 8] =
    ["channels", "direct", "dm", "dms", "groups", "guilds", "rooms", "teams"];
/// Where the hosts look for a default account's tokens, if its block has none.
const TOKEN_VARIABLES: [(&str, &str, &str); 4] = [
    ("telegram", "botToken", "TELEGRAM_BOT_TOKEN"),
    ("discord", "token", "DISCORD_BOT_TOKEN"),
    ("slack", "botToken", "SLACK_BOT_TOKEN"),
    ("slack", "appToken", "SLACK_APP_TOKEN"),
];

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
                None => self.leave(place, "no binding gives it an agent, so nobody may talk there"),
                Some(agent) => bots.push(Bot::new(self.source, id, name, agent, &block, &named)?),
            }
            if present.is_none() {
                let own = own.map(|own| self.settings(channel, &[ACCOUNTS, name], own));
                let other = agent.map(|agent| &agent.id).filter(|id| **id != AgentId::main());
                let routing = other.map(|agent| ("kite".to_owned(), json!({ "agent": agent })));
                if own.is_some() || routing.is_some() {
                    accounts
                        .insert(name.into(), own.into_iter().flatten().chain(routing).collect());
                }
            }
        }
        self.add_access(channel, &bots)?;

        if present.is_none() {
            let mut block = self.settings(channel, &[], &block);
            block.extend((!accounts.is_empty()).then(|| (ACCOUNTS.to_owned(), accounts.into())));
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

    /// Puts into the blocks the tokens that the host took from a file or a variable.
    fn fill_in_tokens(&self, channel: &str, block: &mut Block, named: &mut [(String, Block)]) {
        let references = &self.source.references;
        for block in named.iter_mut().map(|(_, own)| own).chain([&mut *block]) {
            if let Some(token) =
                block.get("tokenFile").and_then(|it| references.token_file(it.as_str()?))
            {
                block.insert("botToken".into(), token.into());
                block.remove("tokenFile");
            }
        }
        let default = named.iter().find(|(name, _)| name == DEFAULT);
        for (_, key, variable) in TOKEN_VARIABLES.iter().filter(|it| it.0 == channel) {
            let is_written = |block: &Block| block.get(*key).is_some_and(|token| token != "");
            if let Some(token) = references.variable(variable)
                && !is_written(block)
                && default.map_or(named.is_empty(), |(_, own)| !is_written(own))
            {
                block.insert((*key).into(), token.into());
            }
        }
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

    /// The keys that stay the plugin's.
    fn settings(&mut self, channel: &ChannelId, within: &[&str], block: &Block) -> Block {
        let path = &[&[channel.as_str()], within].concat()[..];
        let (mut kept, mut dropped) = (Block::new(), Block::new());
        for (key, value) in block {
            // The plugin would write there.
            let is_old_folder = (key.ends_with("Dir") || key.ends_with("Path"))
                && value.as_str().is_some_and(|it| {
                    it.starts_with("~/.") || Path::new(it).starts_with(&self.source.root)
                });
            match key.as_str() {
                key if ACCESS.contains(&key)
                    || (ACCESS_SECTIONS.contains(&key) && value.is_object()) => {}
                "kite" | "defaultAccount" | "authDir" => {
                    drop(dropped.insert(key.clone(), Value::Null))
                }
                _ if is_old_folder
                    || kite_clawdbot_channels::is_kites(
                        key,
                        value,
                        &self.existing.home,
                        channel,
                    ) =>
                {
                    drop(dropped.insert(key.clone(), Value::Null))
                }
                _ => drop(kept.insert(key.clone(), self.conceal(&[path, &[key]].concat(), value))),
            }
        }
        self.leave_keys(&format!("channels.{}.", path.join(".")), &dropped.into(), &[]);
        kept
    }
}

/// The secrets that are directly in a block.
fn credentials(block: &Block) -> BTreeSet<&str> {
    let secrets = block.iter().filter(|(key, _)| Secrets::is_name(key) || *key == "tokenFile");
    secrets.filter_map(|(_, secret)| secret.as_str()).filter(|it| !it.is_empty()).collect()
}

/// Whether an account in Kite has the same credentials as the source's.
fn is_same_bot(present: &Value, name: &str, shared: &Block, own: Option<&Block>) -> bool {
    fn of_account<'a>(
        name: &str,
        shared: Option<&'a Block>,
        own: Option<&'a Block>,
    ) -> BTreeSet<&'a str> {
        let blocks = own.into_iter().chain(shared.filter(|_| name == DEFAULT));
        blocks.map(credentials).find(|found| !found.is_empty()).unwrap_or_default()
    }
    let in_kite = of_account(name, present.as_object(), present[ACCOUNTS][name].as_object());
    !in_kite.is_disjoint(&of_account(name, Some(shared), own))
}
