//! Finds a channel's plugin by its manifest.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use kite_protocol::ChannelId;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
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
    pub fn host_package(&self) -> PathBuf {
        self.host.join("node_modules/openclaw")
    }

    /// The plugin for `channel`, or else the cause and the fix.
    pub fn find(&self, channel: &ChannelId, package: Option<&str>) -> Result<Plugin, String> {
        let bundled = self.host_package().join("dist/extensions").join(channel.as_str());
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

#[derive(Default, Deserialize)]
#[serde(default)]
struct Package {
    name: String,
    dependencies: BTreeMap<String, IgnoredAny>,
    openclaw: Option<Entries>,
    moltbot: Option<Entries>,
    clawdbot: Option<Entries>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entries {
    /// Built files, where `extensions` names their source.
    runtime_extensions: Vec<PathBuf>,
    extensions: Vec<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Manifest {
    id: String,
    channels: Vec<String>,
    channel_configs: BTreeMap<String, ChannelConfig>,
}

#[derive(Deserialize)]
struct ChannelConfig {
    schema: Option<Value>,
}

fn dependencies(project: &Path) -> Vec<PathBuf> {
    let package: Package = read_json(&project.join("package.json")).unwrap_or_default();
    package.dependencies.keys().map(|name| project.join("node_modules").join(name)).collect()
}

fn read_plugin(folder: &Path, channel: &ChannelId) -> Option<Plugin> {
    let package: Package = read_json(&folder.join("package.json"))?;
    let entries = package.openclaw.or(package.moltbot).or(package.clawdbot)?;
    let entry = entries.runtime_extensions.first().or(entries.extensions.first())?;
    let mut manifest: Manifest = ["openclaw", "moltbot", "clawdbot"]
        .iter()
        .find_map(|host| read_json(&folder.join(format!("{host}.plugin.json"))))?;
    manifest.channels.iter().find(|offered| *offered == channel.as_str())?;
    Some(Plugin {
        id: manifest.id,
        package: package.name,
        // Node names a module by its real path, and so must the hooks.
        entry: folder.join(entry).canonicalize().ok()?,
        schema: manifest.channel_configs.remove(channel.as_str()).and_then(|it| it.schema),
    })
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&std::fs::read(path).ok()?)
        .inspect_err(|error| tracing::warn!("skipped {}: {error}", path.display()))
        .ok()
}
