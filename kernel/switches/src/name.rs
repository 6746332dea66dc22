//! One entry of an `allow`, `ask` or `deny` list.

use serde::Deserialize;
use wildmatch::WildMatch;

use crate::{Catalog, Origin, Subject, Tool};

const FS: &[&str] = &["read", "write", "edit", "apply_patch", "ls"];
const RUNTIME: &[&str] = &["exec", "process"];
const MEMORY: &[&str] = &["memory_search", "memory_get"];
const SESSION_BASICS: &[&str] =
    &["sessions_list", "sessions_history", "sessions_send", "session_status"];
const SESSION_SPAWN: &[&str] = &["sessions_spawn"];
const AUTOMATION: &[&str] = &["cron", "create_task", "submit_task", "list_tasks", "cancel_task"];

type Members = &'static [&'static [&'static str]];

/// Groups and presets. Each stands for the bare names of its members.
pub(crate) const SETS: [(&str, Members); 10] = [
    ("group:fs", &[FS]),
    ("group:runtime", &[RUNTIME]),
    ("group:web", &[&["web_search", "web_fetch"]]),
    ("group:memory", &[MEMORY]),
    ("group:sessions", &[SESSION_BASICS, SESSION_SPAWN]),
    ("group:messaging", &[&["message"]]),
    ("group:automation", &[AUTOMATION]),
    ("profile:minimal", &[&["session_status"]]),
    ("profile:coding", &[FS, RUNTIME, SESSION_BASICS, SESSION_SPAWN, MEMORY]),
    ("profile:messaging", &[&["message"], SESSION_BASICS]),
];
pub(crate) const FULL: &str = "profile:full";

#[derive(Debug, Clone, Deserialize)]
#[serde(from = "String")]
pub(crate) struct Name {
    pub text: String,
    pub kind: Kind,
}

#[derive(Debug, Clone)]
pub(crate) enum Kind {
    Talk,
    Star,
    /// `profile:full`: all that `*` is, but never `talk`.
    Full,
    Sets(Vec<Members>),
    Skill(Glob),
    Plugin(Glob),
    Rpc(Glob),
    Qualified {
        provider: Glob,
        tool: Glob,
    },
    Bare(Glob),
}

#[derive(Debug, Clone)]
pub(crate) enum Glob {
    Exact(String),
    Wild(WildMatch),
}

/// It ignores case, so that `"deny": ["Exec"]` does what its author meant.
impl Glob {
    pub fn new(text: &str) -> Self {
        if text.contains(['*', '?']) {
            Self::Wild(WildMatch::new_case_insensitive(text))
        } else {
            Self::Exact(text.into())
        }
    }

    pub fn matches(&self, text: &str) -> bool {
        match self {
            Self::Exact(exact) => exact.eq_ignore_ascii_case(text),
            Self::Wild(pattern) => pattern.matches(text),
        }
    }

    fn is_exact(&self) -> bool {
        matches!(self, Self::Exact(_))
    }
}

impl From<String> for Name {
    fn from(text: String) -> Self {
        let text = text.trim();
        let lower = text.to_ascii_lowercase();
        let kind = match (lower.as_str(), lower.split_once(':'), text.split_once('/')) {
            ("talk", ..) => Kind::Talk,
            ("*", ..) => Kind::Star,
            (FULL, ..) => Kind::Full,
            (_, Some(("group" | "profile", _)), _) => {
                let glob = Glob::new(text);
                Kind::Sets(SETS.iter().filter(|set| glob.matches(set.0)).map(|set| set.1).collect())
            }
            (_, Some(("skill", name)), _) => Kind::Skill(Glob::new(name)),
            (_, Some(("plugin", id)), _) => Kind::Plugin(Glob::new(id)),
            (_, Some(("rpc", method)), _) => Kind::Rpc(Glob::new(method)),
            (.., Some((provider, tool))) => {
                Kind::Qualified { provider: Glob::new(provider), tool: Glob::new(tool) }
            }
            _ => Kind::Bare(Glob::new(text)),
        };
        Self { text: text.to_owned(), kind }
    }
}

impl Name {
    /// The broad reading, for `deny` and `ask`.
    pub fn covers(&self, subject: &Subject) -> bool {
        match (&self.kind, subject) {
            (Kind::Star, _) | (Kind::Talk, Subject::Talk) => true,
            (Kind::Full, subject) => *subject != Subject::Talk,
            (Kind::Skill(glob), Subject::Skill(name))
            | (Kind::Plugin(glob), Subject::Hooks(name))
            | (Kind::Rpc(glob), Subject::Rpc(name))
            | (Kind::Bare(glob), Subject::Tool(Tool { name, .. })) => glob.matches(name),
            (Kind::Plugin(glob), Subject::Tool(tool)) => {
                tool.origin == Origin::Plugin && glob.matches(&tool.provider)
            }
            (Kind::Qualified { provider, tool: name }, Subject::Tool(tool)) => {
                provider.matches(&tool.provider) && name.matches(&tool.name)
            }
            (Kind::Sets(sets), Subject::Tool(tool)) => {
                sets.iter().copied().flatten().any(|members| members.contains(&tool.name.as_str()))
            }
            _ => false,
        }
    }

    /// The narrow reading, for `allow`.
    pub fn grants(&self, subject: &Subject, catalog: &Catalog) -> bool {
        let is_meant = |tool: &Tool| catalog.tool_meant_by(&tool.name) == Some(tool);
        self.covers(subject)
            && match (&self.kind, subject) {
                (Kind::Star | Kind::Full, Subject::Talk | Subject::Rpc(_)) => false,
                (Kind::Bare(Glob::Exact(_)), Subject::Tool(tool)) => is_meant(tool),
                (Kind::Sets(_), Subject::Tool(tool)) => is_meant(tool) && !tool.optional,
                (kind, Subject::Tool(Tool { optional: true, .. })) => match kind {
                    Kind::Plugin(id) => id.is_exact(),
                    Kind::Qualified { provider, tool } => provider.is_exact() && tool.is_exact(),
                    _ => false,
                },
                _ => true,
            }
    }
}
