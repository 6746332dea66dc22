//! What an import would do.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::PathBuf;

use anyhow::Result;
use kite_home::Home;
use kite_protocol::{Account, PeerId, Role};
use serde_json::Value;

use crate::access::Rule;
use crate::source::{Block, members};
use crate::{Existing, Source};

/// The parts of the config that are brought over, or that only describe the file.
const READ: [&str; 15] = [
    "$schema",
    "accessGroups",
    "agents",
    "auth",
    "bindings",
    "channels",
    "commands",
    "env",
    "meta",
    "models",
    "plugins",
    "secrets",
    "skills",
    "tools",
    "wizard",
];

/// It prints as a summary, which holds no secret.
pub struct Plan {
    pub(crate) home: Home,
    /// What it is made from, in words.
    pub(crate) origin: String,
    pub(crate) secrets: BTreeMap<String, String>,
    pub(crate) models: BTreeMap<String, Value>,
    pub(crate) channels: BTreeMap<String, Block>,
    pub(crate) plugin_entries: BTreeMap<String, Value>,
    pub(crate) skill_entries: BTreeMap<String, Value>,
    /// The folder to copy for each.
    pub(crate) skills: BTreeMap<String, PathBuf>,
    pub(crate) profiles: BTreeMap<PathBuf, String>,
    /// The switches of agents and channels, each with whom it is about.
    pub(crate) switches: BTreeMap<PathBuf, (String, Vec<Rule>)>,
    pub people: Vec<Person>,
    /// The plugins to install, by their names on npm.
    pub packages: BTreeSet<String>,
    /// What is not brought over, and why.
    pub(crate) left: Vec<String>,
}

pub struct Person {
    pub account: Account,
    pub id: PeerId,
    pub role: Role,
    pub(crate) rules: Vec<Rule>,
}

/// A plan in the making. Each of its parts is in the module of that name.
pub(crate) struct Draft<'a> {
    pub source: &'a Source,
    pub existing: &'a Existing,
    pub plan: Plan,
}

impl Plan {
    pub fn new(source: &Source, existing: &Existing) -> Result<Self> {
        let plan = Self {
            home: existing.home.clone(),
            origin: format!("{}'s {}", source.dialect, source.file.display()),
            secrets: BTreeMap::new(),
            models: BTreeMap::new(),
            channels: BTreeMap::new(),
            plugin_entries: BTreeMap::new(),
            skill_entries: BTreeMap::new(),
            skills: BTreeMap::new(),
            profiles: BTreeMap::new(),
            switches: BTreeMap::new(),
            people: Vec::new(),
            packages: BTreeSet::new(),
            left: Vec::new(),
        };
        let mut draft = Draft { source, existing, plan };
        draft.add_skills();
        let agents = draft.add_agents()?;
        draft.add_channels(&agents)?;
        draft.add_plugins();
        draft.leave_the_rest();
        Ok(draft.plan)
    }

    pub fn changes_nothing(&self) -> bool {
        let entries = [&self.models, &self.plugin_entries, &self.skill_entries];
        entries.iter().all(|entries| entries.is_empty())
            && self.channels.is_empty()
            && self.skills.is_empty()
            && self.profiles.is_empty()
            && self.switches.is_empty()
            && self.people.is_empty()
            && self.packages.is_empty()
    }
}

impl Draft<'_> {
    pub fn leave(&mut self, what: impl Display, why: impl Display) {
        let line = format!("{what}: {why}");
        if !self.plan.left.contains(&line) {
            self.plan.left.push(line);
        }
    }

    /// Lists, if there are any, the keys at `place` that nothing reads.
    pub fn leave_keys(&mut self, place: &str, block: &Value, read: &[&str]) {
        let unread = members(block).map(|(key, _)| key.as_str()).filter(|key| !read.contains(key));
        let unread: Vec<_> = unread.map(|key| format!("{place}{key}")).collect();
        if !unread.is_empty() {
            self.leave(unread.join(", "), "Kite has nothing that means the same");
        }
    }

    /// Adds a file of switches, unless the home has one there.
    pub fn add_switches(&mut self, file: PathBuf, whom: String, rules: Vec<Rule>) {
        match self.existing.files.get(&file) {
            _ if rules.is_empty() => {}
            None => drop(self.plan.switches.insert(file, (whom, rules))),
            Some(text) if *text == Rule::file(&rules) => {}
            Some(_) => self.leave(
                format!("The rules for {whom}"),
                format!("{} stays as it is", file.display()),
            ),
        }
    }

    fn leave_the_rest(&mut self) {
        self.leave_keys("", &self.source.config, &READ);
        self.leave_keys("commands.", self.source.at("/commands"), &["ownerAllowFrom"]);
        self.leave("Conversations, scheduled jobs and paired devices", "Kite starts afresh");
    }
}
