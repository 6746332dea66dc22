//! All that limits an agent's tools wherever it is: policies, the sandbox and exec approvals.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use kite_plugin_host::Dialect;
use serde::Deserialize;
use serde_json::Value;

use super::policy::{BySender, Policy, Profile, RUNTIME};
use crate::models::Model;
use crate::plan::Draft;

const READ: [&str; 10] = [
    "allow",
    "alsoAllow",
    "byProvider",
    "deny",
    "exec",
    "fs",
    "profile",
    "sandbox",
    "sessions",
    "toolsBySender",
];
/// What a sandboxed agent has, unless `tools.sandbox.tools` says otherwise.
const IN_SANDBOX: [&str; 3] = ["group:fs", "group:runtime", "group:sessions"];

pub struct Toolbox {
    pub dialect: Dialect,
    /// Each must allow a tool.
    pub policies: Vec<Policy>,
    /// The agent's own, and then the global one.
    pub by_sender: [BySender; 2],
    /// Tools that had a limit which Kite cannot set.
    pub withheld: BTreeSet<&'static str>,
    pub exec_asks: bool,
}

/// A `tools` section.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tools {
    profile: Option<Profile>,
    allow: Vec<String>,
    also_allow: Option<Vec<String>>,
    deny: Vec<String>,
    by_provider: BTreeMap<String, Policy>,
    tools_by_sender: BySender,
    sandbox: Nested,
}

#[derive(Default, Deserialize)]
struct Nested {
    tools: Option<Policy>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exec {
    Free,
    Asks,
    Limited,
}

impl Toolbox {
    pub fn allows(&self, tool: &str) -> bool {
        !self.withheld.contains(tool)
            && self.policies.iter().all(|it| it.allows(tool, self.dialect))
    }
}

impl Draft<'_> {
    pub fn toolbox(&mut self, id: &str, entry: &Value, model: Option<&Model>) -> Result<Toolbox> {
        let (source, place) = (self.source, format!("agents.{id}.tools"));
        let (dialect, defaults) = (source.dialect, source.at("/agents/defaults"));
        let sections = [entry.get("tools").unwrap_or(&defaults["tools"]), source.at("/tools")];
        let (own, global): (Tools, Tools) =
            (source.typed(sections[0], &place)?, source.typed(sections[1], "tools")?);
        self.leave_keys(&format!("{place}."), sections[0], &READ);
        self.leave_keys("tools.", sections[1], &READ);

        let mut policies = layered([Some(own.policy()), Some(global.policy())], dialect);
        policies.extend(match model.filter(|_| source.at("/channels/modelByChannel").is_null()) {
            Some(model) => layered([own.for_model(model), global.for_model(model)], dialect),
            // In some chats it may have been any provider.
            None => (own.by_provider.values().chain(global.by_provider.values()))
                .flat_map(|policy| layered([Some(policy.clone()), None], dialect))
                .collect(),
        });

        let mut withheld = BTreeSet::new();
        let sandbox = |key: &str| entry["sandbox"].get(key).or(defaults["sandbox"].get(key));
        let setting =
            |pointer: &'static str| sections.into_iter().filter_map(move |it| it.pointer(pointer));
        if sandbox("mode").is_some_and(|mode| mode != "off") {
            let stated = [own.sandbox.tools, global.sandbox.tools].into_iter().flatten();
            let stated: Vec<_> = stated.collect();
            if stated.iter().all(|policy| policy.allow.is_empty()) {
                let also_allow = stated.first().and_then(|policy| policy.also_allow.clone());
                policies.push(Policy {
                    allow: IN_SANDBOX.map(String::from).into(),
                    also_allow,
                    ..Policy::default()
                });
            }
            policies.extend(stated);
            withheld.extend(RUNTIME.iter().chain(&["cron"]));
            if sandbox("workspaceAccess").is_some_and(|access| access == "ro") {
                withheld.extend(["write", "edit", "apply_patch"]);
            }
            self.leave(
                format!("exec for the agent {id}"),
                "it ran in a container, and Kite's confinement leaves the network open",
            );
        }

        let approvals = &source.state.approvals;
        let approvals =
            [&approvals["defaults"], &approvals["agents"]["*"], &approvals["agents"][id]];
        let exec = setting("/exec").chain(approvals).map(|it| exec(it, dialect)).max();
        if exec == Some(Exec::Limited) {
            withheld.extend(RUNTIME);
            self.leave(
                format!("exec for the agent {id}"),
                "it was off, ran elsewhere, or was held to a list of commands",
            );
        }
        for (pointer, tool) in
            [("/web/fetch/enabled", "web_fetch"), ("/web/search/enabled", "web_search")]
        {
            withheld.extend(setting(pointer).any(|enabled| enabled == false).then_some(tool));
        }
        if setting("/sessions/visibility").any(|reach| reach == "self" || reach == "tree") {
            withheld.extend(["sessions_list", "sessions_history", "sessions_send"]);
            self.leave(
                "tools.sessions.visibility",
                "Kite cannot narrow the tools that reach other sessions, so nobody gets them",
            );
        }
        // A session that Kite spawns has all the rights of its parent.
        withheld.extend(setting("/subagents/tools").next().map(|_| "sessions_spawn"));

        let by_sender = [own.tools_by_sender, global.tools_by_sender];
        Ok(Toolbox { dialect, policies, by_sender, withheld, exec_asks: exec == Some(Exec::Asks) })
    }
}

impl Tools {
    fn policy(&self) -> Policy {
        let Self { profile, allow, also_allow, deny, .. } = self;
        Policy {
            profile: *profile,
            allow: allow.clone(),
            also_allow: also_allow.clone(),
            deny: deny.clone(),
        }
    }

    fn for_model(&self, Model { provider, id }: &Model) -> Option<Policy> {
        let entry =
            |key: &str| self.by_provider.iter().find(|it| it.0.trim().eq_ignore_ascii_case(key));
        entry(&format!("{provider}/{id}")).or(entry(provider)).map(|(_, policy)| policy.clone())
    }
}

/// An agent's profile replaces the global one, while both levels' lists hold.
fn layered(own_and_global: [Option<Policy>; 2], dialect: Dialect) -> Vec<Policy> {
    let mut policies: Vec<_> = own_and_global.into_iter().flatten().collect();
    let profile = policies.iter().find_map(|policy| policy.profile);
    let also_allow = policies.iter().find_map(|policy| policy.also_allow.clone());
    policies.push(Policy::of_profile(profile, also_allow, dialect));
    policies
}

/// What `tools.exec`, or an entry of the host's approvals, comes to.
fn exec(settings: &Value, dialect: Dialect) -> Exec {
    let [mode, security, ask, host] =
        ["mode", "security", "ask", "host"].map(|key| settings[key].as_str());
    let asks = matches!(ask, Some("on-miss" | "always"));
    match (mode, security, host, dialect) {
        (Some("ask" | "auto"), None, None | Some("auto" | "gateway"), _) => Exec::Asks,
        (Some(mode), ..) if mode != "full" => Exec::Limited,
        (_, _, Some("node"), _) | (_, _, Some("sandbox"), Dialect::OpenClaw) => Exec::Limited,
        (_, Some("full"), ..) if ask == Some("always") => Exec::Asks,
        (_, Some("full"), ..) => Exec::Free,
        (_, Some("allowlist") | None, ..) if asks => Exec::Asks,
        (_, Some(_), ..) => Exec::Limited,
        (_, None, Some("gateway"), Dialect::Clawdbot) if ask.is_none() => Exec::Asks,
        (_, None, Some("gateway"), Dialect::Clawdbot) => Exec::Limited,
        _ => Exec::Free,
    }
}
