//! What `kite add` and `kite remove` need of the bridge.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use kite_home::{Home, edit_json};
use kite_plugin_host::{Dialect, Host, Package, Schema};

use crate::bundled::Bundled;
use crate::config::{Block, Config, PLUGINS};
use crate::plan::Plugin;
use crate::status::{PluginState, PluginStatus};
use crate::trial;

pub enum Trial {
    Loaded(PluginStatus),
    /// It cannot load without these settings.
    Needs(Vec<String>),
}

/// The tool plugin of this id that a host comes with.
pub async fn bundled(
    home: &Home,
    id: &str,
    provision: impl AsyncFn(Dialect) -> Result<Host>,
) -> Result<Option<Package>> {
    let (cache, host) = (kite_home::cache_dir()?, Config::load(home)?.host(id));
    if let Bundled::Awaits(dialect) = Bundled::find(&cache, id, host) {
        provision(dialect).await?;
    }
    Ok(match Bundled::find(&cache, id, host) {
        Bundled::Found(package) => Some(*package),
        _ => None,
    })
}

/// Loads a package with its settings, and with `more` that are not written yet.
pub async fn try_out(
    home: &Home,
    package: &Package,
    more: &Block,
    scratch: &Path,
    provision: impl AsyncFn(Dialect) -> Result<Host>,
) -> Result<Trial> {
    let config = Config::load(home)?;
    let mut plugin = Plugin::new(package.clone(), &config)?;
    plugin.config.extend(more.clone());
    let missing = Schema::new(package.config_schema.clone()).missing(&plugin.config);
    if !missing.is_empty() {
        return Ok(Trial::Needs(missing));
    }
    let (plugin, id) = (Arc::new(plugin), &package.id);
    let loaded = trial::load(plugin.clone(), &config.variables, scratch, &provision).await?;
    let loaded = loaded.map_err(|error| {
        let fix = format!("If it needs settings, write them first, at plugins.{id}.config");
        anyhow!(
            "{id} does not load, so it was not added: {error}\n{fix} in {}",
            config.path().display()
        )
    })?;
    let mut status = PluginStatus::new(id, PluginState::Running);
    status.describe(&plugin, &loaded);
    Ok(Trial::Loaded(status))
}

/// The plugins that have an entry which does not switch them off.
pub fn entries_on(home: &Home) -> Result<Vec<String>> {
    let config = Config::load(home)?;
    let on = config.ids().into_iter().filter(|id| config.enabled(id) != Some(false));
    Ok(on.map(String::from).collect())
}

pub fn switch(home: &Home, id: &str, on: bool) -> Result<()> {
    let set = |root: &kite_home::Object| root.object(PLUGINS).object(id).set("enabled", on.into());
    Ok(edit_json(&home.skills_config(), set)?)
}

/// Undoes what removing the plugin did.
pub fn switch_back_on(home: &Home, id: &str) -> Result<()> {
    match Config::load(home)?.enabled(id) {
        Some(false) => switch(home, id, true),
        _ => Ok(()),
    }
}
