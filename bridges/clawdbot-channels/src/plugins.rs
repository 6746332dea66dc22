//! Finds a channel's plugin by its manifest.

use std::path::{Path, PathBuf};

use kite_plugin_host::{Dialect, Package, layout};
use kite_protocol::ChannelId;
use serde_json::Value;

pub struct Plugin {
    pub id: String,
    pub package: String,
    pub entry: PathBuf,
    /// The JSON Schema of the channel's block.
    pub schema: Option<Value>,
}

/// Where plugins are installed.
pub struct Plugins {
    /// The operator's folder, which comes first.
    pub bridge: PathBuf,
    /// The folder that holds the host, and the plugins that come with Kite.
    pub host: PathBuf,
}

impl Plugins {
    /// The plugin for `channel`, or else the cause and the fix.
    pub fn find(&self, channel: &ChannelId, package: Option<&str>) -> Result<Plugin, String> {
        let bundled = layout::plugins(&self.host, Dialect::OpenClaw).join(channel.as_str());
        for packages in [dependencies(&self.bridge), dependencies(&self.host), vec![bundled]] {
            let mut found: Vec<_> = (packages.iter())
                .filter_map(|folder| read_plugin(folder, channel))
                .filter(|plugin| package.is_none_or(|wanted| plugin.package == wanted))
                .collect();
            if let [first, second, ..] = found.as_slice() {
                let (first, second) = (&first.package, &second.package);
                return Err(format!(
                    "both {first} and {second} offer `{channel}`; choose one with \
                     \"kite\": {{ \"package\": \"{first}\" }}"
                ));
            }
            if let Some(plugin) = found.pop() {
                return Ok(plugin);
            }
        }
        let install = format!("install it with npm in {}", self.bridge.display());
        Err(match (package, kite_home::closest(channel.as_str(), ["telegram", "discord"])) {
            (Some(package), _) => format!("no installed {package} offers `{channel}`; {install}"),
            (None, Some(meant)) => format!("no plugin offers `{channel}`; did you mean `{meant}`?"),
            (None, None) => format!("no plugin offers `{channel}`; {install}"),
        })
    }
}

fn dependencies(project: &Path) -> Vec<PathBuf> {
    let listed = Package::listed_in(project).inspect_err(|error| tracing::warn!("skipped {error}"));
    listed.unwrap_or_default().into_values().collect()
}

fn read_plugin(folder: &Path, channel: &ChannelId) -> Option<Plugin> {
    let package = Package::read(folder).inspect_err(|error| tracing::warn!("skipped {error}"));
    let Package { id, name, entries, mut channels, .. } = package.ok()??;
    let schema = channels.remove(channel.as_str())?;
    Some(Plugin { id, package: name, entry: entries.into_iter().next()?, schema })
}
