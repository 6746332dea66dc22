//! Which accounts run, in which process and with what settings, and why the others do not.

use std::collections::BTreeMap;

use kite_home::FileError;
use kite_plugin_host::{Dialect, Secrets};
use kite_protocol::{AgentId, ChannelId};
use serde_json::Value;

use super::channel::{ACCOUNTS, ChannelOptions, Section, Settings};
use super::{Block, Config, gates};
use crate::blame::Blame;
use crate::platform::Platform;
use crate::plugins::{Missing, Need, Plugin, Plugins};
use crate::split::Limit;
use crate::wire::{AccountRef, HostedPlugin, Offer};

#[derive(Default)]
pub struct Plan {
    pub processes: Vec<ProcessPlan>,
    pub disabled: Vec<AccountRef>,
    pub faults: BTreeMap<AccountRef, FileError>,
    /// The accounts that cannot be planned until something is fetched or found out.
    pub waiting: BTreeMap<Need, Vec<AccountRef>>,
}

#[derive(Clone, PartialEq)]
pub struct ProcessPlan {
    pub host: Dialect,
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
    /// The operator's `textChunkLimit`.
    pub longest_part: Option<usize>,
    /// Whether it asks Discord for the Message Content intent.
    pub wants_content: bool,
    pub notes: Vec<String>,
}

impl Plan {
    /// The channels on each host share a process, but for those that are isolated.
    pub fn new(config: &Config, plugins: &Plugins, blame: &Blame) -> Self {
        let (mut plan, mut shared) = (Self::default(), BTreeMap::new());
        for id in &config.channels {
            let section = Section::new(config, id);
            let (mut channel, host, options) = match plan.channel(&section, id, plugins) {
                Ok(Some(planned)) => planned,
                Ok(None) => continue,
                Err(fault) => {
                    let accounts = section.accounts().into_iter();
                    plan.faults.extend(accounts.map(|it| (it, fault.clone())));
                    continue;
                }
            };
            let empty = || ProcessPlan { host, channels: Vec::new(), env: BTreeMap::new() };
            let process = if options.isolate || blame.keeps_apart(id) {
                channel.accounts.iter_mut().for_each(|it| it.notes.extend(blame.note(id)));
                plan.processes.push_mut(empty())
            } else {
                shared.entry(host).or_insert_with(empty)
            };
            process.channels.push(channel);
            process.env.extend(options.env);
        }
        plan.processes.extend(shared.into_values());
        plan
    }

    /// `None` if it has no account to run yet.
    fn channel(
        &mut self,
        section: &Section,
        id: &ChannelId,
        plugins: &Plugins,
    ) -> Result<Option<(ChannelPlan, Dialect, ChannelOptions)>, FileError> {
        // Its plugin may be gone, and no host should be fetched to find another.
        if section.is_off() {
            self.disabled.extend(section.accounts());
            return Ok(None);
        }
        let platform = Platform::of(id);
        let options = section.options()?;
        let plugin = match plugins.find(id, &options) {
            Ok(plugin) => plugin,
            Err(Missing::Fault(fault)) => return Err(section.error(&[], fault)),
            Err(Missing::Need(need)) => {
                self.waiting.entry(need).or_default().extend(section.accounts());
                return Ok(None);
            }
        };
        let shared = section.shared(&plugin)?;

        let (mut accounts, mut blocks, mut listens) = (Vec::new(), Block::new(), false);
        for id in section.accounts() {
            let name = id.account.as_str();
            let checked =
                section.account(&id.account, &shared, &plugin).and_then(|settings| match settings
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
                    listens |= !has_socket(&settings.block, &plugin);
                    blocks.insert(name.into(), gates::open(settings.block.clone(), &plugin).into());
                    accounts.push(AccountPlan::new(id, settings));
                }
                Ok(None) => self.disabled.push(id),
                Err(fault) => drop(self.faults.insert(id, fault)),
            }
        }

        let mut config = gates::open(shared.block, &plugin);
        if section.lists_accounts() {
            config.insert(ACCOUNTS.into(), blocks.into());
        }
        let Plugin { code, host, .. } = plugin;
        let plugin = HostedPlugin { channel: id.clone(), code, config, listens };
        Ok((!accounts.is_empty()).then_some((ChannelPlan { plugin, accounts }, host, options)))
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
        let chosen = block.get("textChunkLimit").and_then(Value::as_u64);
        let chosen = chosen.and_then(|limit| usize::try_from(limit).ok());
        let content = block.get("intents").and_then(|intents| intents.get("messageContent"));
        Self {
            id,
            agent,
            longest_part: chosen,
            wants_content: content != Some(&false.into()),
            notes,
        }
    }

    pub fn part_limit(&self, offer: &Offer) -> Limit {
        let most = Platform::of(&self.id.channel).part_limit(offer);
        Limit { units: self.longest_part.map_or(most.units, |it| it.min(most.units)), ..most }
    }
}

/// Whether the account hears over a connection of its own. Such a plugin may register routes all the
/// same, for its other mode.
fn has_socket(block: &Block, plugin: &Plugin) -> bool {
    let mut block = block.clone();
    plugin.schema.fill_defaults(&mut block);
    let modes = ["mode", "connectionMode"].into_iter().filter_map(|key| block.get(key)?.as_str());
    modes.into_iter().any(|mode| matches!(mode, "socket" | "websocket" | "ws" | "stream"))
}

/// The earlier account with the same token. Two would poll against each other.
fn token_twin<'a>(block: &Block, earlier: &'a Block, platform: Platform) -> Option<&'a String> {
    let key = platform.token_key()?;
    earlier.iter().find(|(_, other)| other.get(key) == block.get(key)).map(|(name, _)| name)
}
