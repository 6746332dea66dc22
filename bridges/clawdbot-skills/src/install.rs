//! Adding and removing plugins. A package is tried in a folder of its own before it is installed.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use kite_home::{Home, edit_json};
use kite_plugin_host::{Dialect, Host, Package, Project, Source};

use crate::bundled::Bundled;
use crate::config::{Config, PLUGINS, create_folder};
use crate::plan::Plugin;
use crate::status::{PluginState, PluginStatus};
use crate::trial;

pub struct Added {
    pub package: Package,
    /// `None` for a package that is only a channel plugin.
    pub tools: Option<Trial>,
}

pub enum Trial {
    Loaded(PluginStatus),
    /// It cannot load without these settings.
    Needs(Vec<String>),
}

/// Installs a package where it belongs, or switches on the bundled plugin that has this id.
pub async fn add(
    home: &Home,
    host: &Host,
    spec: &str,
    provision: impl AsyncFn(Dialect) -> Result<Host>,
) -> Result<Added> {
    create_folder(home)?;
    let config = Config::load(home)?;
    let scratch = tempfile::Builder::new().prefix("add-").tempdir_in(home.run())?;
    let cache = kite_home::cache_dir()?;
    let bundled = || Bundled::find(&cache, spec, config.host(spec));
    if let Bundled::Awaits(dialect) = bundled() {
        provision(dialect).await?;
    }
    if let Bundled::Found(package) = bundled() {
        let trial = try_out(&package, &config, &provision, scratch.path()).await?;
        switch(home, &package.id, true)?;
        return Ok(Added { package: *package, tools: Some(trial) });
    }

    let source = Source::parse(spec)?;
    if let Source::Local(folder) = &source {
        let is_plugin = !folder.is_dir() || Package::read(folder)?.is_some();
        ensure!(is_plugin, "{spec} holds no SKILL.md, and {NO_MANIFEST}");
    }
    let package = fetch(&source, host, scratch.path()).await?;
    let source = match source {
        Source::Registry(_) => Source::Registry(format!("{}@{}", package.name, package.version)),
        local => local,
    };

    let mut tools = None;
    if !package.is_only_a_channel() {
        let folder = home.skills_bridge();
        if let Some(twin) =
            plugins_in(&folder).find(|it| it.id == package.id && it.name != package.name)
        {
            let remove = home.command(&format!("remove {}", twin.name));
            bail!("{} already has the id `{}`; first run: {remove}", twin.name, twin.id);
        }
        tools = Some(try_out(&package, &config, &provision, scratch.path()).await?);
        Project { host, folder: &folder }.install(&source).await?;
        if config.enabled(&package.id) == Some(false) {
            switch(home, &package.id, true)?;
        }
    }
    if !package.channels.is_empty() {
        Project { host, folder: &home.channel_bridge() }.install(&source).await?;
    }
    Ok(Added { package, tools })
}

const NO_MANIFEST: &str = "no package.json with an `openclaw`, `moltbot` or `clawdbot` key";

async fn fetch(source: &Source, host: &Host, scratch: &Path) -> Result<Package> {
    let project = Project { host, folder: scratch };
    project.install(source).await?;
    let (name, folder) = project.packages()?.pop_first().context("npm installed nothing")?;
    let package = Package::read(&folder).map_err(|it| anyhow::anyhow!("{name}: {}", it.message))?;
    package.with_context(|| format!("{name} is not a plugin: it has {NO_MANIFEST}"))
}

async fn try_out(
    package: &Package,
    config: &Config,
    provision: &impl AsyncFn(Dialect) -> Result<Host>,
    scratch: &Path,
) -> Result<Trial> {
    let plugin = Arc::new(Plugin::new(package.clone(), config)?);
    if !plugin.missing.is_empty() {
        return Ok(Trial::Needs(plugin.missing.clone()));
    }
    let id = plugin.id();
    let loaded = trial::load(plugin.clone(), &config.variables, scratch, provision).await?;
    let loaded = loaded.map_err(|error| {
        let fix = format!("If it needs settings, write them first, at plugins.{id}.config");
        anyhow::anyhow!(
            "{id} does not load, so it was not added: {error}\n{fix} in {}",
            config.path().display()
        )
    })?;
    let mut status = PluginStatus::new(id, PluginState::Running);
    status.describe(&plugin, &loaded);
    Ok(Trial::Loaded(status))
}

/// Uninstalls the package that has this name or plugin id, or switches off a bundled plugin. Its
/// settings and its data stay. Returns its id, or `None` if nothing has that name.
pub async fn remove(home: &Home, host: &Host, name: &str) -> Result<Option<String>> {
    let config = Config::load(home)?;
    let (mut changed, mut id) = (false, name.to_owned());
    for folder in [home.skills_bridge(), home.channel_bridge()] {
        let project = Project { host, folder: &folder };
        let plugin = plugins_in(&folder).find(|it| it.id == name || it.name == name);
        let package = plugin.as_ref().map_or(name, |plugin| &plugin.name);
        if project.packages()?.contains_key(package) {
            project.uninstall(package).await?;
            id = plugin.map_or(id, |plugin| plugin.id);
            changed = true;
        }
    }
    // Left on, its entry would be reported as a plugin that cannot be found.
    if config.ids().contains(&id.as_str()) && config.enabled(&id) != Some(false) {
        switch(home, &id, false)?;
        changed = true;
    }
    Ok(changed.then_some(id))
}

/// The names that [`remove`] takes.
pub fn removable(home: &Home) -> Vec<String> {
    let folders = [home.skills_bridge(), home.channel_bridge()];
    let installed = folders.iter().flat_map(|folder| plugins_in(folder)).map(|plugin| plugin.id);
    let bundled = Config::load(home).into_iter().flat_map(|config| {
        let on = config.ids().into_iter().filter(|id| config.enabled(id) == Some(true));
        on.map(str::to_owned).collect::<Vec<_>>()
    });
    installed.chain(bundled).collect()
}

fn plugins_in(project: &Path) -> impl Iterator<Item = Package> + use<> {
    let folders = Package::listed_in(project).unwrap_or_default().into_values();
    folders.filter_map(|folder| Package::read(&folder).ok()?)
}

fn switch(home: &Home, id: &str, on: bool) -> Result<()> {
    let set = |root: &kite_home::Object| root.object(PLUGINS).object(id).set("enabled", on.into());
    Ok(edit_json(&home.skills_config(), set)?)
}
