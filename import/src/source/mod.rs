//! All that is read from the other home. Nothing there is opened for writing.

mod config;
mod locate;
mod references;
mod state;
mod workspace;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use kite_plugin_host::Dialect;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use self::locate::Location;
pub use self::references::References;
use self::state::State;
pub use self::workspace::Workspace;

pub type Block = Map<String, Value>;
/// The process's variables.
pub type Environment = BTreeMap<String, String>;

/// Keys from before the hosts' present layout. They may hold restrictions.
const RETIRED: [&str; 8] =
    ["agent", "routing", "telegram", "discord", "slack", "whatsapp", "signal", "imessage"];

pub struct Source {
    pub(crate) file: PathBuf,
    pub(crate) root: PathBuf,
    pub(crate) dialect: Dialect,
    /// With its includes in place, and its variables and secret references replaced.
    pub(crate) config: Value,
    pub(crate) references: References,
    pub(crate) state: State,
    /// By the agent's id in the source.
    pub(crate) workspaces: BTreeMap<String, Workspace>,
    /// Plugins that were put there by hand.
    pub(crate) local_plugins: BTreeSet<PathBuf>,
}

impl Source {
    /// Reads the home at `path`, or else the one that the hosts would use.
    pub fn read(path: Option<&Path>, environment: &Environment) -> Result<Self> {
        let location = Location::find(path, environment)?;
        let mut config = config::read(&location.file, environment)?;
        if let Some(key) = RETIRED.iter().find(|key| config.get(key).is_some()) {
            let (file, host) = (location.file.display(), location.dialect.package());
            bail!("{file}: `{key}` is from an older layout; first run: {host} doctor --fix");
        }
        let mut state = State::read(&location, &config)?;
        let mut references = References::new(&location, &config, &state, environment)?;
        references.resolve(&mut config);
        state.profiles.values_mut().for_each(|profiles| references.resolve(profiles));

        let workspaces = workspace::of_each_agent(&location, &config)?;
        let local_plugins = workspace::local_plugins(&location, &config);
        let Location { file, root, dialect, .. } = location;
        Ok(Self { file, root, dialect, config, references, state, workspaces, local_plugins })
    }

    /// The value at a JSON pointer, or null.
    pub(crate) fn at(&self, pointer: &str) -> &Value {
        self.config.pointer(pointer).unwrap_or(&Value::Null)
    }

    /// Reads a part of the config, which `place` names. A restriction that cannot be read must not
    /// pass for none.
    pub(crate) fn typed<T: DeserializeOwned + Default>(
        &self,
        value: &Value,
        place: &str,
    ) -> Result<T> {
        let read = serde_path_to_error::deserialize::<_, Option<T>>(value);
        read.map(Option::unwrap_or_default).map_err(|error| {
            let (file, within) = (self.file.display(), error.path().to_string());
            let fault = kite_home::reword(&error.inner().to_string(), &[]);
            anyhow!("{file}: `{}`: {fault}", format!("{place}.{within}").trim_end_matches('.'))
        })
    }
}

pub fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub fn texts(value: &Value) -> impl Iterator<Item = &str> {
    items(value).filter_map(Value::as_str)
}

/// Each agent's id and entry, in either host's form. With none listed there is `main`.
pub fn roster(config: &Value) -> Vec<(String, &Value)> {
    let entries = members(&config["agents"]["entries"]).map(|(id, entry)| (id.as_str(), entry));
    let listed = items(&config["agents"]["list"]).filter_map(|it| Some((it["id"].as_str()?, it)));
    let agents: Vec<_> = entries.chain(listed).map(|(id, entry)| (normal_id(id), entry)).collect();
    if agents.is_empty() { vec![("main".into(), &Value::Null)] } else { agents }
}

/// An agent's or account's id, as the hosts rewrite it.
pub fn normal_id(id: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let words: Vec<_> = id.split(|c| !is_plain(c)).filter(|word| !word.is_empty()).collect();
    words.join("-").trim_matches('-').to_ascii_lowercase()
}
