//! `config.json`, and the plan that it leads to.
//!
//! Only a fault in the file's outline is an error of the file. Any other fails its own channel or
//! account, and the rest run.

mod access;
mod channel;
mod gates;
mod plan;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use kite_home::{Document, FileError, Home, Step, Variables, Watched};
use kite_protocol::{AgentId, ChannelId};
use serde_json::{Map, Value};

pub use self::access::is_kites;
pub use self::channel::ChannelOptions;
pub use self::plan::{AccountPlan, ChannelPlan, Plan, ProcessPlan};
use crate::wire::AccountRef;

/// A plugin's settings. Their shape is the plugin's own.
pub type Block = Map<String, Value>;

const CHANNELS: &str = "channels";

pub struct Config {
    pub home: Home,
    document: Document,
    pub variables: Variables,
    pub channels: Vec<ChannelId>,
}

impl Config {
    pub fn load(home: &Home) -> Result<Self, FileError> {
        let document = Document::load(&home.channel_config())?;
        if let Some(key) = document.keys(&[]).into_iter().find(|key| *key != CHANNELS) {
            let fix = match kite_home::closest(key, [CHANNELS]) {
                Some(_) => "did you mean `channels`?",
                None => "a channel's block belongs inside \"channels\": { … }",
            };
            return Err(document.error(&[key.into()], format!("unknown key `{key}`; {fix}")));
        }
        let name = |key: &str| {
            let at = [CHANNELS.into(), key.into()];
            key.parse().map_err(|error| document.error(&at, format!("{error}")))
        };
        let names = object_keys(&document, &[CHANNELS.into()])?;
        let channels = names.into_iter().map(name).collect::<Result<_, _>>()?;
        Ok(Self { home: home.clone(), variables: Variables::load(home)?, document, channels })
    }

    /// Follows the file, the variables that it reads, and the list of installed plugins.
    pub fn watch(home: &Home) -> Watched<Self> {
        let home = home.clone();
        let [listed, installed] =
            ["package.json", "package-lock.json"].map(|name| home.channel_bridge().join(name));
        let files = [home.channel_config(), home.env_file(), listed, installed];
        Watched::new(files, move || Self::load(&home))
    }

    /// Switches a channel's block on or off in the file, if there is one.
    pub fn switch(&self, channel: &ChannelId, on: bool) -> Result<(), FileError> {
        if !self.channels.contains(channel) || channel::Section::new(self, channel).is_off() != on {
            return Ok(());
        }
        kite_home::edit_json(&self.home.channel_config(), |root| {
            root.object(CHANNELS).object(channel.as_str()).set(channel::ENABLED, on.into());
        })
    }

    /// Every account that the file names, sound or not.
    pub fn accounts(&self) -> Vec<AccountRef> {
        self.channels.iter().flat_map(|id| channel::Section::new(self, id).accounts()).collect()
    }
}

/// The agents that exist. `main` needs no profile.
pub fn agents(home: &Home) -> BTreeSet<AgentId> {
    let folders = std::fs::read_dir(home.agents()).into_iter().flatten().flatten();
    let named = folders.filter_map(|folder| folder.file_name().to_str()?.parse().ok());
    named.filter(|agent| home.profile_file(agent).exists()).chain([AgentId::main()]).collect()
}

/// The keys at `at`, which must be an object if it is there. No `${VAR}` under them is read.
fn object_keys<'a>(document: &'a Document, at: &[Step]) -> Result<Vec<&'a str>, FileError> {
    let keys = document.keys(at);
    if keys.is_empty() {
        document.read::<Block>(at, &Variables::default())?;
    }
    Ok(keys)
}
