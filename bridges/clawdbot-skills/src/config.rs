//! The bridge's folder, and the `plugins` half of its `config.json`.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::Path;

use kite_home::{Document, FileError, Home, Places, Step, Variables, create_new};
use kite_plugin_host::Dialect;
use serde::Deserialize;
use serde_json::{Map, Value};

/// Settings whose shape is the plugin's own, or the host's.
pub type Block = Map<String, Value>;

pub const PLUGINS: &str = "plugins";
const SECTIONS: [&str; 2] = [PLUGINS, "skills"];
const PLACES: Places = &[
    ("inside \"kite\": { … }", &["env", "host", "hostConfig", "isolate", "timeout"]),
    ("directly in the plugin's entry", &["enabled", "config"]),
];

const TEMPLATE: [(&str, &str); 3] = [
    (".npmrc", include_str!("../template/npmrc")),
    ("config.json", include_str!("../template/config.json")),
    ("package.json", include_str!("../template/package.json")),
];

/// Writes the files that are missing from the bridge's folder.
pub fn create_folder(home: &Home) -> Result<(), FileError> {
    let folder = home.skills_bridge();
    TEMPLATE.iter().try_for_each(|(name, text)| create_new(&folder.join(name), text).map(drop))
}

/// Only a fault in the file's outline is an error of the file. Any other fails its own plugin.
pub struct Config {
    document: Document,
    pub variables: Variables,
}

/// One plugin's entry.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Entry {
    pub enabled: Option<bool>,
    pub config: Block,
    pub kite: Options,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Options {
    pub env: BTreeMap<String, String>,
    pub host: Option<Dialect>,
    /// What the plugin finds in the host's config, beside its own entry.
    pub host_config: Block,
    pub isolate: bool,
    /// Seconds that one call may take.
    pub timeout: Option<NonZeroU32>,
}

impl Config {
    pub fn load(home: &Home) -> Result<Self, FileError> {
        Self::new(Document::load(&home.skills_config())?, Variables::load(home)?)
    }

    pub fn new(document: Document, variables: Variables) -> Result<Self, FileError> {
        if let Some(key) = document.keys(&[]).into_iter().find(|key| !SECTIONS.contains(key)) {
            let fix = kite_home::did_you_mean(key, SECTIONS)
                .unwrap_or_else(|| "a plugin's entry belongs inside \"plugins\": { … }".into());
            return Err(document.error(&[key.into()], format!("unknown key `{key}`; {fix}")));
        }
        let config = Self { document: document.with_places(PLACES), variables };
        match config.ids().as_slice() {
            // No keys may also mean that it is no object.
            [] => drop(config.document.read::<Block>(&[PLUGINS.into()], &config.variables)?),
            ids if ids.contains(&"entries") => {
                let fix = "there is no `entries` here; put each plugin directly under \"plugins\"";
                return Err(config.error("entries", &[], fix));
            }
            _ => {}
        }
        Ok(config)
    }

    pub fn path(&self) -> &Path {
        self.document.path()
    }

    /// The plugins that have an entry.
    pub fn ids(&self) -> Vec<&str> {
        self.document.keys(&[PLUGINS.into()])
    }

    /// Reads nothing else of the entry, so one that is off needs none of its variables.
    pub fn enabled(&self, id: &str) -> Option<bool> {
        self.document.read(&[PLUGINS.into(), id.into(), "enabled".into()], &self.variables).ok()
    }

    /// The host that the entry chooses.
    pub fn host(&self, id: &str) -> Option<Dialect> {
        let at = [PLUGINS, id, "kite", "host"].map(Step::Key);
        self.document.read(&at, &self.variables).ok()
    }

    pub fn entry(&self, id: &str) -> Result<Entry, FileError> {
        self.document.read(&[PLUGINS.into(), id.into()], &self.variables)
    }

    /// An error at this place within a plugin's entry.
    pub fn error(&self, id: &str, within: &[&str], message: impl Into<String>) -> FileError {
        let at = [PLUGINS, id].into_iter().chain(within.iter().copied()).map(Step::Key);
        self.document.error(&at.collect::<Vec<_>>(), message)
    }
}
