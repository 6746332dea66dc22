//! Recognises a plugin by its manifest, in any host's generation.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use kite_home::{FileError, read_text};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use crate::Dialect;

/// An npm package that is a plugin.
#[derive(Debug, Clone, PartialEq)]
pub struct Package {
    /// The manifest's, or else the package's name without its scope.
    pub id: String,
    pub name: String,
    pub version: String,
    pub folder: PathBuf,
    pub dialect: Dialect,
    /// At least one. Real paths, since Node names a module by those.
    pub entries: Vec<PathBuf>,
    /// The JSON Schema of its own settings.
    pub config_schema: Option<Value>,
    /// The channels that it offers, each with the JSON Schema of its block.
    pub channels: BTreeMap<String, Option<Value>>,
    /// The tools that it declares, which older plugins do not, and whether each is optional.
    pub declared_tools: BTreeMap<String, bool>,
    pub has_skills: bool,
}

impl Package {
    /// `None` for a folder that holds no plugin.
    pub fn read(folder: &Path) -> Result<Option<Self>, FileError> {
        let path = folder.join("package.json");
        let PackageJson { name, version, openclaw, moltbot, clawdbot, .. } =
            read_json(&path)?.unwrap_or_default();
        let dialect = if openclaw.is_some() { Dialect::OpenClaw } else { Dialect::Clawdbot };
        let Some(section) = openclaw.or(moltbot).or(clawdbot) else { return Ok(None) };
        let named_channel = section.channel.as_ref().and_then(|it| it.id.clone());
        let entries = section.entries(folder).map_err(|it| FileError::new(&path, None, it))?;

        let manifests = ["openclaw", "moltbot", "clawdbot"].into_iter();
        let mut manifests = manifests
            .filter_map(|host| read_json(&folder.join(format!("{host}.plugin.json"))).transpose());
        let mut manifest: Manifest = manifests.next().transpose()?.unwrap_or_default();

        let id = manifest.id.unwrap_or_else(|| name.rsplit('/').next().unwrap_or_default().into());
        if id.is_empty() || !id.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
            let message =
                format!("the plugin's id {id:?} must be letters, digits, `-`, `_` or `.`");
            return Err(FileError::new(&path, None, message));
        }
        if manifest.channels.is_empty() {
            manifest.channels.extend(named_channel);
        }
        let channels = manifest.channels.into_iter().map(|channel| {
            let schema = manifest.channel_configs.remove(&channel).and_then(|it| it.schema);
            (channel, schema)
        });
        let tools = manifest.contracts.tools.into_iter().map(|tool| {
            let optional = manifest.tool_metadata.get(&tool).is_some_and(|it| it.optional);
            (tool, optional)
        });
        Ok(Some(Self {
            id,
            name,
            version,
            folder: folder.to_owned(),
            dialect,
            entries,
            config_schema: manifest.config_schema,
            channels: channels.collect(),
            declared_tools: tools.collect(),
            has_skills: !manifest.skills.is_empty(),
        }))
    }

    /// The name and folder of each package that an npm project lists.
    pub fn listed_in(project: &Path) -> Result<BTreeMap<String, PathBuf>, FileError> {
        let package: PackageJson = read_json(&project.join("package.json"))?.unwrap_or_default();
        let modules = project.join("node_modules");
        Ok(package
            .dependencies
            .into_keys()
            .map(|name| (name.clone(), modules.join(name)))
            .collect())
    }

    /// The host whose makers published it, if they did.
    pub fn maker(&self) -> Option<Dialect> {
        let scope = self.name.strip_prefix('@')?.split_once('/')?.0;
        Dialect::ALL.into_iter().find(|dialect| dialect.package() == scope)
    }

    pub fn is_only_a_channel(&self) -> bool {
        !self.channels.is_empty() && self.declared_tools.is_empty()
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PackageJson {
    name: String,
    version: String,
    dependencies: BTreeMap<String, IgnoredAny>,
    openclaw: Option<Section>,
    moltbot: Option<Section>,
    clawdbot: Option<Section>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Section {
    /// Built files, where `extensions` names their source.
    runtime_extensions: Vec<PathBuf>,
    extensions: Vec<PathBuf>,
    channel: Option<NamedChannel>,
}

#[derive(Deserialize)]
struct NamedChannel {
    id: Option<String>,
}

impl Section {
    fn entries(self, folder: &Path) -> Result<Vec<PathBuf>, String> {
        let lists = [self.runtime_extensions, self.extensions];
        let entries = (lists.into_iter().find(|list| !list.is_empty()))
            .ok_or("the plugin names no entry; add \"extensions\": [\"./index.js\"]")?;
        let resolve = |entry: PathBuf| {
            let missing = format!("its entry {} is not in the package", entry.display());
            folder.join(entry).canonicalize().map_err(|_| missing)
        };
        entries.into_iter().map(resolve).collect()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Manifest {
    id: Option<String>,
    config_schema: Option<Value>,
    channels: Vec<String>,
    channel_configs: BTreeMap<String, ChannelConfig>,
    contracts: Contracts,
    tool_metadata: BTreeMap<String, ToolMetadata>,
    skills: Vec<IgnoredAny>,
}

#[derive(Deserialize)]
struct ChannelConfig {
    schema: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Contracts {
    tools: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolMetadata {
    optional: bool,
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, FileError> {
    let parsed = read_text(path)?.map(|text| serde_json::from_str(&text)).transpose();
    parsed.map_err(|error| FileError::new(path, Some(error.line()), error.to_string()))
}
