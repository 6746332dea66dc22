//! Which accounts run, in which process and with what settings, and why the others do not.

use std::collections::BTreeMap;

use kite_home::FileError;
use kite_plugin_host::{Schema, Secrets};
use kite_protocol::{AgentId, ChannelId};
use serde_json::Value;

use super::channel::{ACCOUNTS, ChannelOptions, Section, Settings};
use super::{Block, Config};
use crate::platform::Platform;
use crate::plugins::Plugins;
use crate::split::Limit;
use crate::wire::{AccountRef, HostedPlugin};

#[derive(Default)]
pub struct Plan {
    pub processes: Vec<ProcessPlan>,
    pub disabled: Vec<AccountRef>,
    pub faults: BTreeMap<AccountRef, FileError>,
}

#[derive(Clone, Default, PartialEq)]
pub struct ProcessPlan {
    pub channels: Vec<ChannelPlan>,
    pub env: BTreeMap<String, String>,
}

#[derive(Clone, PartialEq)]
pub struct ChannelPlan {
    pub plugin: HostedPlugin,
    pub accounts: Vec<AccountPlan>,
}

#[derive(Clone, PartialEq)]
pub struct AccountPlan {
    pub id: AccountRef,
    pub agent: Option<AgentId>,
    pub part_limit: Limit,
    /// Whether it asks Discord for the Message Content intent.
    pub wants_content: bool,
    pub notes: Vec<String>,
}

impl Plan {
    pub fn new(config: &Config, plugins: &Plugins) -> Self {
        let (mut plan, mut shared) = (Self::default(), ProcessPlan::default());
        for id in &config.channels {
            let section = Section::new(config, id);
            match plan.channel(&section, id, plugins) {
                Ok((channel, _)) if channel.accounts.is_empty() => {}
                Ok((channel, ChannelOptions { isolate: true, env, .. })) => {
                    plan.processes.push(ProcessPlan { channels: vec![channel], env });
                }
                Ok((channel, options)) => {
                    shared.channels.push(channel);
                    shared.env.extend(options.env);
                }
                Err(fault) => {
                    plan.faults
                        .extend(section.accounts().into_iter().map(|it| (it, fault.clone())));
                }
            }
        }
        plan.processes.extend(Some(shared).filter(|process| !process.channels.is_empty()));
        plan
    }

    fn channel(
        &mut self,
        section: &Section,
        id: &ChannelId,
        plugins: &Plugins,
    ) -> Result<(ChannelPlan, ChannelOptions), FileError> {
        let platform = Platform::of(id);
        let options = section.options()?;
        let plugin =
            plugins.find(id, options.package.as_deref()).map_err(|it| section.error(&[], it))?;
        let schema = Schema::new(plugin.schema);
        let shared = section.shared(&schema)?;

        let (mut accounts, mut blocks) = (Vec::new(), Block::new());
        for id in section.accounts() {
            let name = id.account.as_str();
            let checked =
                section.account(&id.account, &shared, &schema).and_then(|settings| match settings
                    .as_ref()
                    .and_then(|it| token_twin(&it.block, &blocks, platform))
                {
                    None => Ok(settings),
                    Some(twin) => Err(section.error(
                        &[ACCOUNTS, name],
                        format!("the account `{twin}` has this token too; give each its own bot"),
                    )),
                });
            match checked {
                Ok(Some(settings)) => {
                    blocks.insert(name.into(), open_gates(settings.block.clone(), platform).into());
                    accounts.push(AccountPlan::new(id, settings));
                }
                Ok(None) => self.disabled.push(id),
                Err(fault) => drop(self.faults.insert(id, fault)),
            }
        }

        let mut config = open_gates(shared.block, platform);
        config.insert(ACCOUNTS.into(), blocks.into());
        let plugin =
            HostedPlugin { channel: id.clone(), id: plugin.id, entry: plugin.entry, config };
        Ok((ChannelPlan { plugin, accounts }, options))
    }
}

impl ProcessPlan {
    pub fn accounts(&self) -> impl Iterator<Item = &AccountPlan> {
        self.channels.iter().flat_map(|channel| &channel.accounts)
    }

    pub fn secrets(&self) -> Secrets {
        self.channels
            .iter()
            .flat_map(|channel| Secrets::within(&channel.plugin.config))
            .chain(Secrets::among(&self.env))
            .collect()
    }
}

impl AccountPlan {
    fn new(id: AccountRef, settings: Settings) -> Self {
        let Settings { block, agent, notes } = settings;
        let most = Platform::of(&id.channel).part_limit();
        let chosen = block.get("textChunkLimit").and_then(Value::as_u64);
        let chosen = chosen.and_then(|limit| usize::try_from(limit).ok());
        let content = block.get("intents").and_then(|intents| intents.get("messageContent"));
        Self {
            id,
            agent,
            part_limit: Limit { units: chosen.map_or(most.units, |it| it.min(most.units)), ..most },
            wants_content: content != Some(&false.into()),
            notes,
        }
    }
}

fn open_gates(mut block: Block, platform: Platform) -> Block {
    let owned = |(key, value): (&str, Value)| (key.to_owned(), value);
    block.extend(platform.gates().into_iter().map(owned));

    let (key, gates) = platform.group_gates();
    if let Value::Object(groups) = block.entry(key).or_insert_with(|| Block::new().into()) {
        // Without `*`, the groups that are listed would be the only ones heard.
        groups.entry("*").or_insert_with(|| Block::new().into());
        for group in groups.values_mut().filter_map(Value::as_object_mut) {
            group.extend(gates.iter().cloned().map(owned));
        }
    }
    block
}

/// The earlier account with the same token. Two would poll against each other.
fn token_twin<'a>(block: &Block, earlier: &'a Block, platform: Platform) -> Option<&'a String> {
    let key = platform.token_key()?;
    earlier.iter().find(|(_, other)| other.get(key) == block.get(key)).map(|(name, _)| name)
}
