//! Which plugins run and with what settings, and why the others do not.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use kite_home::{FileError, Home};
use kite_plugin_host::{Dialect, Package, Remark, Schema, Secrets};

use crate::bundled::{self, Bundled};
use crate::config::{Block, Config, Options};
use crate::known;

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(120);

/// A plugin with its settings. When this changes, the plugin restarts.
#[derive(Debug, Clone, PartialEq)]
pub struct Plugin {
    pub package: Package,
    pub host: Dialect,
    /// Whether it goes to Clawdbot if OpenClaw cannot load it.
    pub may_move: bool,
    pub config: Block,
    pub options: Options,
    /// The required settings that are not there.
    pub missing: Vec<String>,
}

impl Plugin {
    pub fn new(package: Package, config: &Config) -> Result<Self, FileError> {
        let id = &package.id;
        let mut entry = config.entry(id)?;
        let fixed =
            entry.kite.host.or(bundled::is_clawdbots(&package).then_some(Dialect::Clawdbot));
        let host = fixed.unwrap_or(Dialect::OpenClaw);
        let may_move = fixed.is_none() && package.dialect == Dialect::Clawdbot;
        known::add_defaults(id, host, &mut entry);
        let schema = Schema::new(package.config_schema.clone());
        schema.check(&entry.config, |_, _| None).map_err(|Remark { at, message }| {
            let within: Vec<_> = at.iter().map(String::as_str).collect();
            config.error(id, &[&["config"], within.as_slice()].concat(), message)
        })?;
        schema.fill_defaults(&mut entry.config);
        let missing = schema.missing(&entry.config);
        Ok(Self { package, host, may_move, config: entry.config, options: entry.kite, missing })
    }

    /// The same plugin, on Clawdbot.
    pub fn moved(&self) -> Self {
        Self { host: Dialect::Clawdbot, may_move: false, ..self.clone() }
    }

    pub fn id(&self) -> &str {
        &self.package.id
    }

    pub fn time_limit(&self) -> Duration {
        self.options.timeout.map_or(DEFAULT_TIME_LIMIT, |it| Duration::from_secs(it.get().into()))
    }

    /// Variables belong to a process, so a plugin that has some shares none.
    pub fn runs_alone(&self) -> bool {
        self.options.isolate || !self.options.env.is_empty()
    }

    pub fn secrets(&self) -> Vec<String> {
        let Options { env, host_config, .. } = &self.options;
        Secrets::among(env)
            .chain(Secrets::within(&self.config))
            .chain(Secrets::within(host_config))
            .collect()
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    Runs(Arc<Plugin>),
    Off,
    /// It is bundled in a host that is not fetched yet.
    Awaits(Dialect),
    /// A fault in its entry.
    Misconfigured(FileError),
    /// A fault in its package.
    Unusable(String),
}

impl Verdict {
    /// The host that it needs.
    pub fn host(&self) -> Option<Dialect> {
        match self {
            Self::Runs(plugin) => Some(plugin.host),
            Self::Awaits(host) => Some(*host),
            Self::Off | Self::Misconfigured(_) | Self::Unusable(_) => None,
        }
    }
}

/// By plugin id, or by package name where there is no id to be had.
pub type Plan = BTreeMap<String, Verdict>;

/// The plugins that can be found, and the verdict on each name that should be one and is not.
#[derive(Default)]
pub struct Found(BTreeMap<String, Result<Package, Verdict>>);

impl Found {
    /// Those in the bridge's `package.json`. Its other packages may be libraries.
    pub fn installed(home: &Home) -> Result<Self, FileError> {
        let mut found = Self::default();
        for (name, folder) in Package::listed_in(&home.skills_bridge())? {
            let add_it = || home.command(&format!("add {name}"));
            let why = match Package::read(&folder) {
                Ok(Some(package)) if package.is_only_a_channel() => {
                    format!("it is a channel plugin; put it in its place with: {}", add_it())
                }
                Ok(Some(package)) => match found.0.get(&package.id) {
                    Some(Ok(first)) => format!("{} has its id, `{}`, too", first.name, first.id),
                    _ => {
                        found.0.insert(package.id.clone(), Ok(package));
                        continue;
                    }
                },
                Ok(None) if folder.exists() => continue,
                Ok(None) => format!("it is listed but not installed; run: {}", add_it()),
                Err(error) => error.to_string(),
            };
            found.0.entry(name).or_insert(Err(Verdict::Unusable(why)));
        }
        Ok(found)
    }

    /// Adds the plugins that are switched on and are not installed, and so must be a host's.
    pub fn add_bundled(&mut self, config: &Config, cache: &Path) {
        for id in config.ids() {
            if config.enabled(id) != Some(true) || self.has(id) {
                continue;
            }
            let package = match Bundled::find(cache, id, config.host(id)) {
                Bundled::Found(package) => Ok(*package),
                Bundled::Awaits(host) => Err(Verdict::Awaits(host)),
                Bundled::Absent(ids) => {
                    let place = config.host(id).map(|it| format!(" in {it}")).unwrap_or_default();
                    let fix = self.slip(id, &ids).unwrap_or("install it with `kite add`".into());
                    let message = format!("there is no tool plugin `{id}`{place}; {fix}");
                    Err(Verdict::Unusable(config.error(id, &[], message).to_string()))
                }
            };
            self.0.insert(id.into(), package);
        }
    }

    pub fn has(&self, id: &str) -> bool {
        self.0.contains_key(id)
    }

    pub fn plan(&self, config: &Config) -> Plan {
        let ids = self.0.keys().map(String::as_str).chain(config.ids());
        ids.map(|id| (id.to_owned(), self.verdict(id, config))).collect()
    }

    fn verdict(&self, id: &str, config: &Config) -> Verdict {
        let fault = |within, message| Verdict::Misconfigured(config.error(id, within, message));
        match self.0.get(id) {
            _ if config.enabled(id) == Some(false) => Verdict::Off,
            Some(Err(verdict)) => verdict.clone(),
            Some(Ok(package)) => match Plugin::new(package.clone(), config) {
                Ok(plugin) if plugin.missing.is_empty() => Verdict::Runs(Arc::new(plugin)),
                Ok(Plugin { missing, .. }) => {
                    let keys = missing.join("`, `");
                    fault(&["config"], format!("add `{keys}` under plugins.{id}.config"))
                }
                Err(error) => Verdict::Misconfigured(error),
            },
            None => config.entry(id).map_or_else(Verdict::Misconfigured, |_| {
                let bundled = "if it is bundled in a host, add \"enabled\": true";
                let fix = self.slip(id, &[]).unwrap_or(bundled.into());
                fault(&[], format!("no plugin `{id}` is installed; {fix}"))
            }),
        }
    }

    fn slip(&self, id: &str, others: &[String]) -> Option<String> {
        let mut installed = self.0.values().flatten();
        let known = installed.clone().map(|it| &it.id).chain(others).map(String::as_str);
        let by_package = installed.find(|it| it.name == id).map(|it| it.id.as_str());
        let meant = by_package.or_else(|| kite_home::closest(id, known))?;
        Some(format!("did you mean `{meant}`?"))
    }
}
