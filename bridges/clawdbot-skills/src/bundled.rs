//! The tool plugins that come inside the hosts.

use std::collections::BTreeMap;
use std::path::Path;

use kite_plugin_host::{Dialect, Package, clawdbot, installed_host, layout};

pub enum Bundled {
    Found(Box<Package>),
    /// This host has to be fetched before there is an answer.
    Awaits(Dialect),
    /// With the ids that there are.
    Absent(Vec<String>),
}

impl Bundled {
    /// OpenClaw's comes first, unless a host is `chosen`.
    pub fn find(cache: &Path, id: &str, chosen: Option<Dialect>) -> Self {
        let mut ids = Vec::new();
        if chosen != Some(Dialect::Clawdbot) {
            let Some(mut plugins) = openclaws(cache) else {
                return Self::Awaits(Dialect::OpenClaw);
            };
            match plugins.remove(id) {
                Some(package) => return Self::Found(package.into()),
                None => ids.extend(plugins.into_keys()),
            }
        }
        if chosen != Some(Dialect::OpenClaw) {
            if clawdbot::TOOL_PLUGINS.contains(&id) {
                let Some(host) = installed_host(cache, Dialect::Clawdbot) else {
                    return Self::Awaits(Dialect::Clawdbot);
                };
                let folder = layout::plugins(&host, Dialect::Clawdbot).join(id);
                if let Ok(Some(package)) = Package::read(&folder) {
                    return Self::Found(package.into());
                }
            }
            ids.extend(clawdbot::TOOL_PLUGINS.iter().map(ToString::to_string));
        }
        Self::Absent(ids)
    }
}

/// Whether it is one of Clawdbot's own, wherever it is installed.
pub fn is_clawdbots(package: &Package) -> bool {
    package.name.strip_prefix("@clawdbot/").is_some_and(|id| clawdbot::TOOL_PLUGINS.contains(&id))
}

/// By id.
fn openclaws(cache: &Path) -> Option<BTreeMap<String, Package>> {
    let folder = layout::plugins(&installed_host(cache, Dialect::OpenClaw)?, Dialect::OpenClaw);
    let folders = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let packages = folders.filter_map(|folder| Package::read(&folder.path()).ok()?);
    let with_tools = packages.filter(|it| !it.declared_tools.is_empty());
    Some(with_tools.map(|it| (it.id.clone(), it)).collect())
}
