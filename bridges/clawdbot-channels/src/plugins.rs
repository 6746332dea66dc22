//! Finds a channel's plugin by its manifest, and picks its host.
//!
//! This never waits. Where it needs a host that is not there yet, or what a plugin says only once it
//! has loaded, it names that [`Need`], and is asked again when the need is met.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use kite_home::Home;
use kite_plugin_host::{Dialect, Misfit, Package, Schema, clawdbot, layout};
use kite_protocol::ChannelId;

use crate::config::ChannelOptions;
use crate::wire::{Code, Findings, Offer};

pub struct Plugin {
    pub code: Code,
    pub host: Dialect,
    /// Of the channel's block.
    pub schema: Schema,
    /// Whether the plugin takes no more than its schema says. Others' schemas, unless they are in the
    /// manifest, are for forms, and leave out keys that their plugins read.
    pub is_strict: bool,
}

pub enum Missing {
    Need(Need),
    /// The cause and the fix.
    Fault(String),
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Host(Dialect),
    Trial(Box<Code>, Dialect),
}

/// What meets a [`Need`].
pub enum Fact {
    Host(Dialect, PathBuf),
    Trial(Code, Dialect, Result<Findings, String>),
}

pub struct Plugins {
    home: Home,
    hosts: BTreeMap<Dialect, PathBuf>,
    trials: BTreeMap<(Code, Dialect), Result<Findings, String>>,
}

impl Plugins {
    pub fn new(home: &Home) -> Self {
        Self { home: home.clone(), hosts: BTreeMap::new(), trials: BTreeMap::new() }
    }

    pub fn learn(&mut self, fact: Fact) {
        match fact {
            Fact::Host(dialect, folder) => drop(self.hosts.insert(dialect, folder)),
            Fact::Trial(code, host, outcome) => drop(self.trials.insert((code, host), outcome)),
        }
    }

    /// A plugin that loaded on no host may since have been mended, or given what it lacked.
    pub fn forget_failures(&mut self) {
        let loaded = self.trials.iter().filter(|(_, outcome)| outcome.is_ok());
        let loaded: Vec<_> = loaded.map(|((code, _), _)| code.clone()).collect();
        self.trials.retain(|(code, _), _| loaded.contains(code));
    }

    pub fn find(&self, channel: &ChannelId, options: &ChannelOptions) -> Result<Plugin, Missing> {
        let package = self.package(channel, options)?;
        let code = Code::from(&package);
        let host = options.host.unwrap_or(hosts_for(&package)[0]);
        self.host(host)?;
        if let Some(schema @ Some(_)) = package.channels.get(channel.as_str()).cloned() {
            return Ok(Plugin { code, host, schema: Schema::new(schema), is_strict: true });
        }
        let (host, offers) = self.offers(&package, options.host)?;
        let Some(offer) = offers.iter().find(|offer| offer.channel == channel.as_str()) else {
            let offered: Vec<_> = offers.iter().map(|offer| offer.channel.as_str()).collect();
            return Err(Missing::Fault(format!(
                "{} declares `{channel}`, but its channels are {offered:?}; name the block after one",
                code.name
            )));
        };
        let (schema, is_strict) = (Schema::new(offer.schema.clone()), code.official);
        Ok(Plugin { code, host, schema, is_strict })
    }

    /// The first host on which the package loads, and the channels that it offers there.
    pub fn offers(
        &self,
        package: &Package,
        chosen: Option<Dialect>,
    ) -> Result<(Dialect, &[Offer]), Missing> {
        let mut faults = Vec::new();
        let hosts = chosen.map_or_else(|| hosts_for(package), |host| vec![host]);
        for &host in &hosts {
            self.host(host)?;
            match self.trials.get(&(package.into(), host)) {
                None => return Err(Missing::Need(Need::Trial(Box::new(package.into()), host))),
                Some(Ok(Findings { missing, .. }))
                    if !missing.is_empty() && Some(&host) != hosts.last() =>
                {
                    faults.push((host, format!("the SDK has no {}", missing.join(", "))));
                }
                Some(Ok(found)) => return Ok((host, &found.offers)),
                Some(Err(error)) => faults.push((host, error.clone())),
            }
        }
        Err(Missing::Fault(load_fault(&package.into(), &faults, &self.home)))
    }

    /// The operator's packages come first, then each host's own.
    fn package(&self, channel: &ChannelId, options: &ChannelOptions) -> Result<Package, Missing> {
        let is_wanted = |package: &Package| {
            let fits = options.host.zip(package.maker()).is_none_or(|(host, maker)| host == maker);
            fits && options.package.as_ref().is_none_or(|name| *name == package.name)
        };
        let offers = |package: &Package| package.channels.contains_key(channel.as_str());
        let among = |packages: Vec<Package>| {
            only(packages.into_iter().filter(|it| is_wanted(it) && offers(it)), channel)
        };
        let installed = dependencies(&self.home.channel_bridge());
        if let Some(package) = among(installed.clone())? {
            return Ok(package);
        }
        for host in
            Dialect::ALL.into_iter().filter(|it| options.host.is_none_or(|host| host == *it))
        {
            if host == Dialect::Clawdbot && !clawdbot::CHANNELS.contains(&channel.as_str()) {
                continue;
            }
            let folder = self.host(host)?;
            let bundled = read(&layout::plugins(folder, host).join(channel.as_str()));
            if let Some(package) = among(dependencies(folder).into_iter().chain(bundled).collect())?
            {
                return Ok(package);
            }
        }
        // A plugin may declare nothing, and register its channel all the same.
        for package in installed.iter().filter(|it| is_wanted(it) && it.channels.is_empty()) {
            match self.offers(package, options.host) {
                Ok((_, offers)) if offers.iter().any(|it| it.channel == channel.as_str()) => {
                    return Ok(package.clone());
                }
                Err(need @ Missing::Need(_)) => return Err(need),
                _ => {}
            }
        }
        Err(Missing::Fault(self.none_offers(channel, options, &installed)))
    }

    fn none_offers(
        &self,
        channel: &ChannelId,
        options: &ChannelOptions,
        installed: &[Package],
    ) -> String {
        let (add, folder) = (self.home.command("add PACKAGE"), self.home.channel_bridge());
        let install = format!("install it with npm in {}, or run: {add}", folder.display());
        let known =
            installed.iter().flat_map(|package| package.channels.keys().map(String::as_str));
        let meant =
            kite_home::closest(channel.as_str(), known.chain(clawdbot::CHANNELS.iter().copied()));
        match (&options.package, options.host, meant) {
            (Some(package), ..) => format!("no installed {package} offers `{channel}`; {install}"),
            (_, _, Some(meant)) if meant != channel.as_str() => {
                format!("no plugin offers `{channel}`; did you mean `{meant}`?")
            }
            (_, Some(host), _) => format!("no plugin offers `{channel}` on {host}; {install}"),
            _ => format!("no plugin offers `{channel}`; {install}"),
        }
    }

    fn host(&self, dialect: Dialect) -> Result<&Path, Missing> {
        self.hosts.get(&dialect).map(PathBuf::as_path).ok_or(Missing::Need(Need::Host(dialect)))
    }
}

/// Says why a plugin did not load on these hosts, and what would.
pub fn load_fault(code: &Code, faults: &[(Dialect, String)], home: &Home) -> String {
    let Code { name, version, .. } = code;
    let on = |(host, error): &(Dialect, String)| {
        format!("on {host} {}: {}", host.version(), error.lines().next().unwrap_or_default())
    };
    let causes: Vec<_> = faults.iter().map(on).collect();
    let fix = Misfit::of(&code.folder).map(|misfit| misfit.advice(home)).unwrap_or_else(|| {
        let add = home.command(&format!("add {}", kite_home::quote(name.as_ref())));
        format!("To install the newest version that fits, run: {add}")
    });
    format!("{name} {version} did not load {}. {fix}", causes.join("; nor "))
}

/// In order of preference. Clawdbot is fetched for no plugin that was not written for it.
fn hosts_for(package: &Package) -> Vec<Dialect> {
    match (package.maker(), package.dialect) {
        (Some(host), _) | (None, host @ Dialect::OpenClaw) => vec![host],
        (None, Dialect::Clawdbot) => Dialect::ALL.into(),
    }
}

fn only(
    mut packages: impl Iterator<Item = Package>,
    channel: &ChannelId,
) -> Result<Option<Package>, Missing> {
    match (packages.next(), packages.next()) {
        (Some(Package { name: first, .. }), Some(Package { name: second, .. })) => {
            Err(Missing::Fault(format!(
                "both {first} and {second} offer `{channel}`; choose one with \
                 \"kite\": {{ \"package\": \"{first}\" }}"
            )))
        }
        (package, _) => Ok(package),
    }
}

fn dependencies(project: &Path) -> Vec<Package> {
    let listed = Package::listed_in(project).inspect_err(|error| tracing::warn!("skipped {error}"));
    let is_host = |name: &str| Dialect::ALL.iter().any(|host| host.package() == name);
    let plugins = listed.unwrap_or_default().into_iter().filter(|(name, _)| !is_host(name));
    plugins.filter_map(|(_, folder)| read(&folder)).collect()
}

fn read(folder: &Path) -> Option<Package> {
    Package::read(folder).inspect_err(|error| tracing::warn!("skipped {error}")).ok()?
}
