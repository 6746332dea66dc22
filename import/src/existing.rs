//! What Kite's own home already has. An import replaces none of it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use kite_home::{Document, FileError, Home, Variables, read_text};
use kite_plugin_host::Package;
use kite_protocol::identity::Peer;
use serde_json::Value;

pub struct Existing {
    pub(crate) home: Home,
    pub(crate) peers: Vec<Peer>,
    /// The entries of the JSON files, each with its variables replaced, or null if that fails.
    pub(crate) models: BTreeMap<String, Value>,
    pub(crate) channels: BTreeMap<String, Value>,
    pub(crate) plugin_entries: BTreeMap<String, Value>,
    pub(crate) skill_entries: BTreeMap<String, Value>,
    pub(crate) skills: BTreeSet<String>,
    pub(crate) packages: BTreeSet<String>,
    /// The profiles and switches.
    pub(crate) files: BTreeMap<PathBuf, String>,
    pub(crate) variables: Variables,
}

impl Existing {
    /// The home need not exist.
    pub fn read(home: &Home, peers: Vec<Peer>) -> Result<Self> {
        let variables = Variables::load(home)?;
        let entries = |file: PathBuf, section: &str| {
            let document = Document::load(&file)?;
            let entry = |key: &str| {
                let value = document.read(&[section.into(), key.into()], &variables);
                (key.to_owned(), value.unwrap_or_default())
            };
            Ok::<_, FileError>(document.keys(&[section.into()]).into_iter().map(entry).collect())
        };

        let mut files = BTreeMap::new();
        for folder in
            [home.agents(), home.channels(), home.peers()].iter().flat_map(|it| within(it))
        {
            for file in ["profile.md", "switches.json"].map(|name| folder.join(name)) {
                files.extend(read_text(&file)?.map(|text| (file, text)));
            }
        }
        let mut packages = BTreeSet::new();
        for bridge in [home.channel_bridge(), home.skills_bridge()] {
            packages.extend(Package::listed_in(&bridge)?.into_keys());
        }
        let skills = kite_skills::skills_in(&kite_skills::own_folder(home));

        Ok(Self {
            home: home.clone(),
            peers,
            models: entries(home.settings_file(), "models")?,
            channels: entries(home.channel_config(), "channels")?,
            plugin_entries: entries(home.skills_config(), "plugins")?,
            skill_entries: entries(home.skills_config(), "skills")?,
            skills: skills.into_iter().flatten().map(|(name, _)| name).collect(),
            packages,
            files,
            variables,
        })
    }
}

fn within(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| path.is_dir())
}
