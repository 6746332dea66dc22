//! The plugins that a home has.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use kite_clawdbot_channels::switch_channel;
use kite_clawdbot_skills::install;
use kite_home::Home;
use kite_plugin_host::{Host, Package, Project};
use serde_json::Value;

use crate::comes_with_kite;

/// Uninstalls the package that has this name or plugin id, or switches off a bundled plugin. Its
/// settings and its data stay. Returns its id, or `None` if nothing has that name.
pub async fn remove(home: &Home, host: &Host, name: &str) -> Result<Option<String>> {
    let (mut changed, mut id) = (false, name.to_owned());
    for folder in [home.skills_bridge(), home.channel_bridge()] {
        let project = Project { host, folder: &folder };
        let plugin = plugins_in(&folder).find(|it| it.id == name || it.name == name);
        let package = plugin.as_ref().map_or(name, |plugin| &plugin.name);
        if project.packages()?.contains_key(package) {
            // Left on, such a block would fail, or pass to Clawdbot's plugin of that name.
            let channels = plugin.iter().flat_map(|plugin| plugin.channels.keys());
            for channel in channels.filter(|channel| !comes_with_kite(channel)) {
                switch_channel(home, &channel.parse()?, false)?;
            }
            project.uninstall(package).await?;
            id = plugin.map_or(id, |plugin| plugin.id);
            changed = true;
        }
    }
    // Left on, its entry would be reported as a plugin that cannot be found.
    if install::entries_on(home)?.contains(&id) {
        install::switch(home, &id, false)?;
        changed = true;
    }
    Ok(changed.then_some(id))
}

/// The names that [`remove`] takes.
pub fn removable(home: &Home) -> Vec<String> {
    let folders = [home.skills_bridge(), home.channel_bridge()];
    let installed = folders.iter().flat_map(|folder| plugins_in(folder)).map(|plugin| plugin.id);
    installed.chain(install::entries_on(home).unwrap_or_default()).collect()
}

/// The schema of a channel's block, if its plugin's manifest has one.
pub fn channel_schema(home: &Home, host: &Host, channel: &str) -> Option<Value> {
    let bundled = Package::read(&host.plugins().join(channel)).ok().flatten();
    let mut plugins =
        plugins_in(&home.channel_bridge()).chain(plugins_in(host.dir())).chain(bundled);
    plugins.find_map(|mut plugin| plugin.channels.remove(channel))?
}

pub(crate) fn plugins_in(project: &Path) -> impl Iterator<Item = Package> + use<> {
    let folders = Package::listed_in(project).into_iter().flat_map(BTreeMap::into_values);
    folders.filter_map(|folder| Package::read(&folder).ok()?)
}
