//! The hosts' tool policy: one `allow` and `deny`, and the names in them.

use std::collections::BTreeMap;

use kite_plugin_host::Dialect;
use serde::Deserialize;
use wildmatch::WildMatch;

const FS: &[&str] = &["read", "write", "edit", "apply_patch", "ls"];
pub const RUNTIME: &[&str] = &["exec", "process"];
const WEB: &[&str] = &["web_search", "web_fetch"];
const MEMORY: &[&str] = &["memory_search", "memory_get"];
const SESSIONS: &[&str] =
    &["sessions_list", "sessions_history", "sessions_send", "sessions_spawn", "session_status"];
/// The hosts' name for Kite's `group:automation`.
pub const CRON: &str = "cron";

/// The tools that the hosts and Kite both know, in groups that have one name in all three.
pub const GROUPS: [(&str, &[&str]); 7] = [
    ("group:fs", FS),
    ("group:runtime", RUNTIME),
    ("group:web", WEB),
    ("group:memory", MEMORY),
    ("group:sessions", SESSIONS),
    ("group:messaging", &["message"]),
    ("group:automation", &[CRON]),
];

pub fn tools() -> impl Iterator<Item = &'static str> {
    GROUPS.into_iter().flat_map(|(_, members)| members).copied()
}

/// The keys are a sender's id or name, or `*`.
pub type BySender = BTreeMap<String, Policy>;

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Policy {
    pub profile: Option<Profile>,
    pub allow: Vec<String>,
    pub also_allow: Option<Vec<String>>,
    pub deny: Vec<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Profile {
    Minimal,
    Coding,
    Messaging,
    Full,
}

impl Policy {
    /// What a profile allows, with `also_allow`.
    pub fn of_profile(
        profile: Option<Profile>,
        also_allow: Option<Vec<String>>,
        dialect: Dialect,
    ) -> Self {
        let (in_both, in_openclaw) = match profile.unwrap_or(Profile::Full) {
            Profile::Minimal => ("session_status", ""),
            Profile::Coding => {
                ("group:fs group:runtime group:sessions group:memory", "group:web cron")
            }
            Profile::Messaging => (
                "message sessions_list sessions_history sessions_send session_status",
                "sessions_spawn",
            ),
            Profile::Full => ("", ""),
        };
        let added = if dialect == Dialect::OpenClaw { in_openclaw } else { "" };
        let allow = in_both.split_whitespace().chain(added.split_whitespace()).map(String::from);
        Self { allow: allow.collect(), also_allow, ..Self::default() }
    }

    pub fn allows(&self, tool: &str, dialect: Dialect) -> bool {
        // A variable that has no value may have stood for any tool.
        let is_denied = |tool| self.deny.iter().any(|it| it.contains("${") || means(it, tool));
        let is_listed = |tool| self.allow.is_empty() || self.allowed().any(|it| means(it, tool));
        let passes = |tool| is_listed(tool) && !is_denied(tool);
        // Clawdbot has no `ls`, and as a rule no `apply_patch`: a limit on the tools that it used
        // holds for them.
        match (tool, dialect) {
            ("apply_patch", Dialect::OpenClaw) => {
                !is_denied(tool) && (is_listed(tool) || is_listed("write"))
            }
            ("apply_patch", Dialect::Clawdbot) => passes(tool) && passes("write") && passes("edit"),
            ("ls", Dialect::Clawdbot) => passes("read"),
            _ => passes(tool),
        }
    }

    /// Whether it allows a tool of any name, such as a plugin's.
    pub fn allows_all(&self) -> bool {
        self.deny.is_empty() && (self.allow.is_empty() || self.allowed().any(|it| it.trim() == "*"))
    }

    fn allowed(&self) -> impl Iterator<Item = &String> {
        self.allow.iter().chain(self.also_allow.iter().flatten())
    }
}

fn means(entry: &str, tool: &str) -> bool {
    let entry = entry.trim().to_lowercase();
    match entry.as_str() {
        "bash" => tool == "exec",
        "apply-patch" => tool == "apply_patch",
        "automations" => tool == CRON,
        "group:openclaw" | "group:moltbot" | "group:clawdbot" => {
            !FS.contains(&tool) && !RUNTIME.contains(&tool)
        }
        // These two are a plugin's in the hosts too.
        "group:plugins" | "memory-core" => MEMORY.contains(&tool),
        entry => match GROUPS.iter().find(|(group, _)| *group == entry) {
            Some((_, members)) => members.contains(&tool),
            None => !entry.contains('?') && WildMatch::new(entry).matches(tool),
        },
    }
}
