//! What `kite status` shows of the plugins.

use std::collections::BTreeSet;
use std::fmt;

use kite_plugin_host::Dialect;
use kite_protocol::{Done, request};
use serde::{Deserialize, Serialize};

use crate::plan::Plugin;
use crate::wire::Loaded;
use crate::{hooks, known};

/// The name has a dot, which no tool's key has.
#[derive(Debug, Serialize, Deserialize)]
pub struct ListPlugins {}
request!(ListPlugins, "plugins.list" => Plugins);

/// Answered once the kernel has been told of all that is on disk now.
#[derive(Debug, Serialize, Deserialize)]
pub struct CatchUp {}
request!(CatchUp, "plugins.catch_up" => Done);

#[derive(Debug, Serialize, Deserialize)]
pub struct Plugins {
    /// Where tools are served over HTTP.
    pub base_url: String,
    pub plugins: Vec<PluginStatus>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct PluginStatus {
    pub id: String,
    pub state: PluginState,
    pub detail: Option<String>,
    pub host: Option<Dialect>,
    pub tools: Vec<String>,
    /// Those of its tools that no wildcard grants.
    pub optional: Vec<String>,
    pub hooks: BTreeSet<String>,
    /// What it registers and Kite does not serve.
    pub unserved: BTreeSet<String>,
    pub caveat: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PluginState {
    Off,
    Starting,
    Running,
    Failed,
}

impl fmt::Display for PluginState {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl PluginStatus {
    /// What it offers, or else what it waits for. The cause of a failure is among the problems.
    pub fn summary(&self) -> String {
        let list = |kind, names: Vec<&str>| {
            (!names.is_empty()).then(|| format!("{kind} {}", names.join(", ")))
        };
        let tools = list("the tools", self.tools.iter().map(String::as_str).collect());
        let hooks = list("the hooks", self.hooks.iter().map(String::as_str).collect());
        match self.state {
            PluginState::Running if self.offers_nothing() => "no tools and no hooks".into(),
            PluginState::Running => Vec::from_iter(tools.into_iter().chain(hooks)).join(", and "),
            PluginState::Starting => self.detail.clone().unwrap_or_default(),
            PluginState::Off | PluginState::Failed => String::new(),
        }
    }

    pub fn offers_nothing(&self) -> bool {
        self.tools.is_empty() && self.hooks.is_empty()
    }

    pub fn unserved_in_words(&self) -> String {
        self.unserved.iter().map(String::as_str).collect::<Vec<_>>().join(", ")
    }

    pub(crate) fn new(id: &str, state: PluginState) -> Self {
        let (detail, host, tools, optional, hooks, unserved, caveat) = Default::default();
        Self { id: id.into(), state, detail, host, tools, optional, hooks, unserved, caveat }
    }

    pub(crate) fn describe(&mut self, plugin: &Plugin, loaded: &Loaded) {
        self.host = loaded.host;
        self.tools = loaded.tools.iter().map(|tool| tool.name.clone()).collect();
        let optional = loaded.tools.iter().filter(|tool| tool.optional);
        self.optional = optional.map(|tool| tool.name.clone()).collect();
        self.unserved.extend(loaded.unserved.iter().cloned());
        self.unserved.extend(plugin.package.has_skills.then(|| "skills".into()));
        for hook in &loaded.hooks {
            match hooks::point_of(&hook.name) {
                Some(_) => self.hooks.insert(hook.name.clone()),
                None => self.unserved.insert(format!("hook {}", hook.name)),
            };
        }
        self.caveat = known::caveat(plugin, loaded);
    }
}
