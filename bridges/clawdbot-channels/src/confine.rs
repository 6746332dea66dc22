//! Keeps private files from a process that runs a third party's plugin.
//!
//! Many such plugins send any file whose path is in a reply, as in `MEDIA: /home/me/.kite/.env`, and
//! whoever may talk can make the model write one. The plugin is trusted, but its input is not.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use kite_home::reach::{around, parts_of, private_paths, real};
use kite_home::{Home, Variables};
use serde_json::Value;

use crate::config::ProcessPlan;

/// All but what is private, and of that only what the process is made of or was pointed at.
pub fn readable(
    plan: &ProcessPlan,
    home: &Home,
    variables: &Variables,
    own: &[&Path],
) -> Result<Vec<PathBuf>> {
    let (bridge, outbox) = (home.channel_bridge(), home.outbox_files());
    // What does not exist yet cannot be granted.
    for folder in own.iter().copied().chain([outbox.as_path()]) {
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
    }
    let plugins = plan.channels.iter().map(|channel| &channel.plugin);
    let folders = plugins.clone().map(|plugin| plugin.code.folder.clone());
    let own = (own.iter().map(PathBuf::from).chain(folders)).chain([
        outbox,
        bridge.join("node_modules"),
        bridge.join("package.json"),
    ]);

    let settings = plugins.flat_map(|plugin| plugin.config.values()).flat_map(texts);
    let inherited =
        variables.network().into_iter().map(|(_, value)| value).chain(variables.get("PATH"));
    let variables: Vec<_> = inherited.chain(plan.env.values().cloned()).collect();
    let named = settings.map(PathBuf::from).chain(variables.iter().flat_map(std::env::split_paths));
    // `/` is a likelier path for a webhook than for a file.
    let named = real(named.filter(|path| path.is_absolute() && path.parent().is_some()));
    let (files, folders): (Vec<_>, _) = named.into_iter().partition(|path| path.is_file());

    let public = around(vec!["/".into()], &private_paths(home));
    Ok([public, real(own), files, around(folders, &parts_of(home))].concat())
}

fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(members) => members.values().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}

/// Runs `start` on a thread that can read no other files, nor can any process that it starts.
pub fn reading_only<T: Send>(
    readable: &[PathBuf],
    start: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    let runtime = tokio::runtime::Handle::current();
    let confined = || {
        let _within = runtime.enter();
        if !restrict_thread(readable)? {
            tracing::warn!(
                "without Landlock (Linux 5.19), a plugin can send any file that a reply names"
            );
        }
        start()
    };
    let outcome = std::thread::scope(|scope| scope.spawn(confined).join());
    outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Returns whether this system can.
#[cfg(target_os = "linux")]
fn restrict_thread(readable: &[PathBuf]) -> Result<bool> {
    use landlock::{
        AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
        path_beneath_rules,
    };
    // Unless `Refer` is granted, no file can be moved to another folder.
    let access = AccessFs::ReadFile | AccessFs::Refer;
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let Ok(ruleset) = ruleset.handle_access(access) else { return Ok(false) };
    ruleset.create()?.add_rules(path_beneath_rules(readable, access))?.restrict_self()?;
    Ok(true)
}

#[cfg(not(target_os = "linux"))]
fn restrict_thread(_: &[PathBuf]) -> Result<bool> {
    Ok(false)
}
