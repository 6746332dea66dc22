//! One channel's block: its accounts, and the checked settings of each.

use std::collections::BTreeMap;

use kite_home::{FileError, Step};
use kite_plugin_host::{Dialect, Remark};
use kite_protocol::{AgentId, ChannelId, PlatformId};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Block, CHANNELS, Config, access, agents, object_keys};
use crate::platform::Platform;
use crate::plugins::Plugin;
use crate::wire::AccountRef;

pub const ACCOUNTS: &str = "accounts";
pub const ENABLED: &str = "enabled";
const KITE: &str = "kite";
const TOKEN_FILE: &str = "tokenFile";

/// Kite's own keys, under `kite` in a channel's block.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ChannelOptions {
    agent: Option<AgentId>,
    pub isolate: bool,
    pub env: BTreeMap<String, String>,
    pub package: Option<String>,
    pub host: Option<Dialect>,
}

/// Kite's own keys in an account's block.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct AccountOptions {
    agent: Option<AgentId>,
}

/// Checked keys, for the plugin.
#[derive(Clone, Default)]
pub struct Settings {
    pub block: Block,
    pub agent: Option<AgentId>,
    /// One for each key that was dropped because it has no effect in Kite.
    pub notes: Vec<String>,
}

pub struct Section<'a> {
    config: &'a Config,
    id: &'a ChannelId,
    platform: Platform,
    at: [Step<'a>; 2],
}

impl<'a> Section<'a> {
    pub fn new(config: &'a Config, id: &'a ChannelId) -> Self {
        Self { config, id, platform: Platform::of(id), at: [CHANNELS.into(), id.as_str().into()] }
    }

    /// The accounts under `accounts`, and `default` if the block has a token of its own or no others.
    pub fn accounts(&self) -> Vec<AccountRef> {
        let named = self.config.document.keys(&self.path(&[ACCOUNTS]));
        let is_secret = |key| self.platform == Platform::Other && kite_home::names_a_secret(key);
        let keys = self.config.document.keys(&self.at);
        let has_token = keys.into_iter().any(|key| self.is_token(key) || is_secret(key));
        let default = PlatformId::default_account();
        let implied = (has_token || named.is_empty()) && !named.contains(&default.as_str());
        (implied.then_some(default).into_iter())
            .chain(named.iter().filter_map(|name| name.parse().ok()))
            .map(|account| AccountRef { channel: self.id.clone(), account })
            .collect()
    }

    /// Whether the plugin is to find its accounts under `accounts`. Some take no such key, and
    /// some change their ways at the sight of it.
    pub fn lists_accounts(&self) -> bool {
        self.platform != Platform::Other
            || !self.config.document.keys(&self.path(&[ACCOUNTS])).is_empty()
    }

    pub fn is_off(&self) -> bool {
        self.read::<Value>(&[ENABLED]).is_ok_and(|enabled| enabled == false)
    }

    pub fn options(&self) -> Result<ChannelOptions, FileError> {
        object_keys(&self.config.document, &self.at)?;
        object_keys(&self.config.document, &self.path(&[ACCOUNTS]))?;
        self.read(&[KITE])
    }

    /// What every account inherits.
    pub fn shared(&self, plugin: &Plugin) -> Result<Settings, FileError> {
        let mut shared = Settings::default();
        self.add(&mut shared, &[], plugin, |key| key != ACCOUNTS && !self.is_token(key))?;
        Ok(shared)
    }

    /// An account's own keys over the shared ones. `None` if it is switched off.
    pub fn account(
        &self,
        name: &PlatformId,
        shared: &Settings,
        plugin: &Plugin,
    ) -> Result<Option<Settings>, FileError> {
        let within = [ACCOUNTS, name.as_str()];
        if !is_account_name(name.as_str()) {
            let rule = "name an account with up to 64 lower-case letters, digits, `-` and `_`";
            return Err(self.error(&within, rule));
        }
        let mut settings = shared.clone();
        if *name == PlatformId::default_account() {
            self.add(&mut settings, &[], plugin, |key| self.is_token(key))?;
        }
        self.add(&mut settings, &within, plugin, |_| true)?;

        if settings.block.get(ENABLED) == Some(&false.into()) {
            return Ok(None);
        }
        settings.agent = self.agent(name)?;
        self.settle_token(&mut settings.block).map_err(|fault| self.error(&within, fault))?;
        Ok(Some(settings))
    }

    pub fn error(&self, within: &[&str], message: impl Into<String>) -> FileError {
        self.config.document.error(&self.path(within), message)
    }

    /// The account's agent, or else its channel's. The kernel would answer nobody for an unknown one.
    fn agent(&self, account: &PlatformId) -> Result<Option<AgentId>, FileError> {
        let own = [ACCOUNTS, account.as_str(), KITE];
        let (agent, within) =
            match (self.read::<AccountOptions>(&own)?.agent, self.options()?.agent) {
                (Some(agent), _) => (agent, own.as_slice()),
                (None, Some(agent)) => (agent, [KITE].as_slice()),
                (None, None) => return Ok(None),
            };
        let known = agents(&self.config.home);
        if known.contains(&agent) {
            return Ok(Some(agent));
        }
        let names: Vec<_> = known.iter().map(AgentId::as_str).collect();
        let choice = kite_home::did_you_mean(agent.as_str(), names.clone())
            .unwrap_or_else(|| format!("use one of {}.", names.join(", ")));
        let profile = self.config.home.profile_file(&agent);
        let message =
            format!("there is no agent `{agent}`; {choice} Or create {}", profile.display());
        Err(self.error(&[within, &["agent"]].concat(), message))
    }

    /// Checks the `chosen` keys of the object at `within`, and adds them to `settings`.
    fn add(
        &self,
        settings: &mut Settings,
        within: &[&str],
        plugin: &Plugin,
        chosen: impl Fn(&str) -> bool,
    ) -> Result<(), FileError> {
        let locate = |Remark { at, message }| {
            let at: Vec<_> = within.iter().copied().chain(at.iter().map(String::as_str)).collect();
            self.error(&at, message)
        };
        let mut block = Block::new();
        for key in object_keys(&self.config.document, &self.path(within))? {
            if key != KITE && chosen(key) {
                block.insert(key.to_owned(), self.read(&[within, &[key]].concat())?);
            }
        }
        let (official, home) = (plugin.code.official, &self.config.home);
        let mut remarks = access::screen(&mut block, official, home, self.id).map_err(locate)?;
        match plugin.schema.check(&block, advise) {
            Err(fault) if plugin.is_strict => return Err(locate(fault)),
            checked => remarks.extend(checked.err()),
        }
        settings.notes.extend(remarks.into_iter().map(|remark| locate(remark).to_string()));
        settings.block.extend(block);
        Ok(())
    }

    /// Leaves the token as plain text under its key, where it can be compared and masked.
    fn settle_token(&self, block: &mut Block) -> Result<(), String> {
        let Some(key) = self.platform.token_key() else { return Ok(()) };
        let token = match (block.remove(TOKEN_FILE), block.remove(key)) {
            (Some(Value::String(file)), _) => {
                std::fs::read_to_string(self.config.home.channel_bridge().join(&file))
                    .map_err(|error| format!("cannot read the token in {file}: {error}"))?
            }
            (_, Some(Value::String(token))) => token,
            _ => String::new(),
        };
        if token.trim().is_empty() {
            let source = self.platform.token_source();
            return Err(format!(
                "`{key}` must be the bot's token, as text or as \"${{VARIABLE}}\"; get it from {source}"
            ));
        }
        block.insert(key.to_owned(), token.trim().into());
        Ok(())
    }

    fn is_token(&self, key: &str) -> bool {
        self.platform.token_key().is_some_and(|token| key == token || key == TOKEN_FILE)
    }

    fn read<T: DeserializeOwned>(&self, within: &[&str]) -> Result<T, FileError> {
        self.config.document.read(&self.path(within), &self.config.variables)
    }

    fn path<'b>(&'b self, within: &[&'b str]) -> Vec<Step<'b>> {
        self.at.iter().copied().chain(within.iter().copied().map(Step::Key)).collect()
    }
}

/// The fix for an unknown key, where it is particular to channels.
fn advise(key: &str, known: &[&str]) -> Option<String> {
    if ["agent", "isolate", "env", "package", "host"].contains(&key) {
        return Some("it belongs inside \"kite\": { … }".into());
    }
    // Telegram's `botToken` and Discord's `token` are the likeliest keys to be swapped.
    let is_token = |key: &str| matches!(key, "token" | "botToken");
    let swapped = known.iter().copied().find(|known| is_token(key) && is_token(known));
    let meant = swapped.or_else(|| kite_home::closest(key, ["kite"]))?;
    Some(format!("did you mean `{meant}`?"))
}

/// The host rewrites any other name, and its messages would then match no account.
fn is_account_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    name.len() <= 64
        && name.starts_with(is_plain)
        && name.chars().all(|c| is_plain(c) || c == '-' || c == '_')
}
