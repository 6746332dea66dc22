//! `kite add` and `kite remove`.

mod channels;
mod questions;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use kite_clawdbot_skills::install::Trial;
use kite_clawdbot_skills::status::{CatchUp, PluginStatus};
use kite_home::{Home, quote};
use kite_installer::Added;
use kite_plugin_host::Package;
use kite_protocol::ModuleId;
use kite_skills::SkillStatus;

pub use self::questions::Terminal;
use crate::connection::Connection;
use crate::output::{aside, say};
use crate::setup::{has_terminal, provision};

const PATIENCE: Duration = Duration::from_secs(60);

pub async fn add(home: &Home, spec: &str) -> Result<()> {
    if Path::new(spec).join("module.md").is_file() {
        let (from, to) = (quote(spec.as_ref()), quote(&home.extensions().join("services")));
        bail!("that is a module; copy it into the home: mkdir -p {to} && cp -r {from} {to}");
    }
    let is_plugin = |folder: &PathBuf| Package::read(folder).is_ok_and(|it| it.is_some());
    match kite_skills::folder_meant_by(Path::new(spec)).filter(|it| !is_plugin(it)) {
        Some(folder) => add_skill(home, &folder)?,
        None => add_plugin(home, spec).await?,
    }
    catch_up(home).await;
    Ok(())
}

async fn add_plugin(home: &Home, spec: &str) -> Result<()> {
    let terminal = if has_terminal() { Terminal::Asks } else { Terminal::Skips };
    let Added { package: Package { id, version, .. }, passed_over, tools, channels } =
        kite_installer::add(home, spec, &terminal).await?;
    say(format_args!("Added {id} {version}."));
    passed_over
        .iter()
        .for_each(|misfit| say(format_args!("That is the newest version that fits: {misfit}.")));
    if let Some((trial, form)) = tools {
        match trial {
            Trial::Needs(keys) => say(format_args!(
                "It starts once you have set `{}` under plugins.{id}.config in {}",
                keys.join("`, `"),
                home.skills_config().display()
            )),
            Trial::Loaded(plugin) => describe(home, &plugin),
        }
        if terminal == Terminal::Skips && !form.fields.is_empty() {
            questions::spell_out(home, &form);
        }
    }
    channels::start(home, &channels).await
}

fn describe(home: &Home, plugin: &PluginStatus) {
    let PluginStatus { id, optional, unserved, caveat, .. } = plugin;
    say(format_args!("It has {}.", plugin.summary()));
    if plugin.offers_nothing() {
        let file = home.skills_config();
        say(format_args!("It may need settings under plugins.{id}.config in {}", file.display()));
    }
    if !unserved.is_empty() {
        say(format_args!("Kite does not serve its {}.", plugin.unserved_in_words()));
    }
    say(format_args!("Owners can use it. For others, allow \"plugin:{id}\" in a switches.json."));
    if !optional.is_empty() {
        say(format_args!("Owners too need that for its optional {}.", optional.join(", ")));
    }
    caveat.iter().for_each(|caveat| say(format_args!("Mind: {caveat}")));
}

fn add_skill(home: &Home, folder: &Path) -> Result<()> {
    let SkillStatus { name, missing, runs_commands, .. } = kite_skills::install(home, folder)?;
    say(format_args!("Added the skill {name}."));
    missing.iter().for_each(|lack| say(format_args!("It is not offered yet: {lack}")));
    let exec = if runs_commands { " and \"exec\"" } else { "" };
    say(format_args!(
        "Owners can use it. For others, allow \"skill:{name}\"{exec} in a switches.json."
    ));
    Ok(())
}

pub async fn remove(home: &Home, name: &str) -> Result<()> {
    match kite_skills::remove(home, name)? {
        Some(aside) => say(format_args!("Moved the skill to {}", aside.display())),
        None => remove_plugin(home, name).await?,
    }
    catch_up(home).await;
    Ok(())
}

async fn remove_plugin(home: &Home, name: &str) -> Result<()> {
    let Some(id) = kite_installer::remove(home, &provision().await?, name).await? else {
        let known = kite_installer::removable(home);
        let fix = kite_home::did_you_mean(name, known.iter().map(String::as_str))
            .unwrap_or_else(|| format!("see what there is with: {}", home.command("status")));
        bail!("no plugin, and no skill of your own, is named `{name}`; {fix}");
    };
    say(format_args!("Removed {id}. Its settings and data stay."));
    Ok(())
}

/// If the bridge runs, waits until it has taken up a change, so that the next command finds it.
pub async fn catch_up(home: &Home) {
    let Ok(kite) = Connection::open(home).await else { return };
    let outcome =
        kite.with_timeout(PATIENCE).call_module(&ModuleId::skills_bridge(), &CatchUp {}).await;
    if outcome.is_err() {
        aside(format_args!("Kite has not taken it up yet; see: {}", home.command("status")));
    }
}
