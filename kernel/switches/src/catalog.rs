//! The things that a switch can be about.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Subject {
    /// Speaking to the agent.
    Talk,
    Tool(Tool),
    Skill(String),
    /// The hooks of this plugin.
    Hooks(String),
    /// A module's `tools.rpc` method, as `<module>.<method>`.
    Rpc(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tool {
    /// The plugin or module that has it.
    pub provider: String,
    pub name: String,
    pub origin: Origin,
    /// Wildcards do not grant it.
    pub optional: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Kite,
    Module,
    Plugin,
}

/// All the subjects that exist now.
#[derive(Debug, Clone, Default)]
pub struct Catalog {
    tools: BTreeMap<String, Vec<Tool>>,
    skills: BTreeSet<String>,
    plugins: BTreeSet<String>,
    methods: BTreeSet<String>,
}

impl Catalog {
    /// Every tool with this bare name.
    pub fn tools_named(&self, name: &str) -> &[Tool] {
        self.tools.get(name).map_or(&[], Vec::as_slice)
    }

    /// The tool that a bare name means: Kite's own, or the only one.
    pub fn tool_meant_by(&self, name: &str) -> Option<&Tool> {
        match self.tools_named(name) {
            [only] => Some(only),
            several => several.iter().find(|tool| tool.origin == Origin::Kite),
        }
    }

    pub fn subjects(&self) -> impl Iterator<Item = Subject> {
        let tools = self.tools.values().flatten().cloned().map(Subject::Tool);
        let skills = self.skills.iter().cloned().map(Subject::Skill);
        let plugins = self.plugins.iter().cloned().map(Subject::Hooks);
        let methods = self.methods.iter().cloned().map(Subject::Rpc);
        [Subject::Talk].into_iter().chain(tools).chain(skills).chain(plugins).chain(methods)
    }
}

impl FromIterator<Subject> for Catalog {
    fn from_iter<I: IntoIterator<Item = Subject>>(subjects: I) -> Self {
        let mut catalog = Self::default();
        for subject in subjects {
            match subject {
                Subject::Talk => {}
                Subject::Tool(tool) => {
                    catalog.tools.entry(tool.name.clone()).or_default().push(tool)
                }
                Subject::Skill(name) => _ = catalog.skills.insert(name),
                Subject::Hooks(plugin) => _ = catalog.plugins.insert(plugin),
                Subject::Rpc(method) => _ = catalog.methods.insert(method),
            }
        }
        catalog
    }
}

/// The full name.
impl std::fmt::Display for Subject {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Talk => f.write_str("talk"),
            Self::Tool(tool) => tool.fmt(f),
            Self::Skill(name) => write!(f, "skill:{name}"),
            Self::Hooks(plugin) => write!(f, "plugin:{plugin}"),
            Self::Rpc(method) => write!(f, "rpc:{method}"),
        }
    }
}

impl std::fmt::Display for Tool {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}/{}", self.provider, self.name)
    }
}
