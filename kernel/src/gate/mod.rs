//! The one place where permission is decided: the switches and profiles, as they are on disk now.

mod problems;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kite_home::{Document, FileError, Home, Profile, Step, Variables, Watched};
use kite_protocol::channel::Route;
use kite_protocol::identity::{PeerStatus, Verdict};
use kite_protocol::{AgentId, ChannelId, PlatformId, Role};
use kite_store::Standing;
use kite_switches::{Catalog, Facts, Layer, Position, Subject, Switches};
use parking_lot::Mutex;

pub struct Gate {
    pub home: Home,
    files: Mutex<HashMap<PathBuf, Arc<TrackedFile>>>,
    profiles: Mutex<HashMap<AgentId, Arc<Watched<Profile>>>>,
    catalog: Mutex<Arc<Catalog>>,
}

struct TrackedFile {
    watched: Watched<SwitchFile>,
    /// If so, and it has never loaded, it denies all that it governs. A later one changes nothing.
    existed_at_start: bool,
}

struct SwitchFile {
    document: Document,
    switches: Switches,
}

/// Where something is asked for.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub agent: &'a AgentId,
    pub channel: &'a ChannelId,
    pub account: Option<&'a PlatformId>,
    pub group: Option<&'a PlatformId>,
    pub space: Option<&'a PlatformId>,
}

impl<'a> Place<'a> {
    pub fn of(agent: &'a AgentId, route: &'a Route) -> Self {
        let Route { channel, account, chat } = route;
        let (group, space) = (chat.is_group().then_some(&chat.id), chat.space.as_ref());
        Self { agent, channel, account: Some(account), group, space }
    }
}

pub struct Ruling {
    pub verdict: Verdict,
    /// The peer's role with this agent.
    pub role: Role,
    pub ground: Ground,
}

pub enum Ground {
    Blocked,
    Broken(FileError),
    NothingAllows,
    Switch { file: PathBuf, line: usize },
}

impl Ruling {
    pub fn allows(&self) -> bool {
        self.verdict == Verdict::Allow
    }
}

impl Gate {
    pub fn open(home: &Home) -> Self {
        let (files, profiles, catalog) = Default::default();
        let gate = Self { home: home.clone(), files, profiles, catalog };
        for path in gate.switch_paths() {
            gate.track(&path, true);
        }
        gate
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.catalog.lock().clone()
    }

    pub fn set_catalog(&self, catalog: Catalog) {
        *self.catalog.lock() = Arc::new(catalog);
    }

    pub fn profile(&self, agent: &AgentId) -> Result<Arc<Profile>, FileError> {
        self.watched_profile(agent).get()
    }

    pub fn decide(&self, peer: &Standing, place: Place, subject: &Subject) -> Ruling {
        self.decide_among(peer, place, subject, &self.catalog())
    }

    pub fn decide_among(
        &self,
        peer: &Standing,
        place: Place,
        subject: &Subject,
        catalog: &Catalog,
    ) -> Ruling {
        let deny = |ground| Ruling { verdict: Verdict::Deny, role: peer.role.clone(), ground };
        if peer.status == PeerStatus::Blocked {
            return deny(Ground::Blocked);
        }
        self.consult(peer, place, subject, catalog)
            .unwrap_or_else(|error| deny(Ground::Broken(error)))
    }

    fn consult(
        &self,
        peer: &Standing,
        place: Place,
        subject: &Subject,
        catalog: &Catalog,
    ) -> Result<Ruling, FileError> {
        // Until a peer is approved their id is only a guess at who they are.
        let owns_agent = self.profile(place.agent)?.owners.contains(&peer.id)
            && peer.status == PeerStatus::Approved;
        let role = if owns_agent { Role::owner() } else { peer.role.clone() };

        let mut files = Vec::new();
        for (path, restricts_only) in self.paths_for(peer, place) {
            let Some(tracked) = self.track(&path, false) else { continue };
            match tracked.watched.get() {
                Ok(file) => files.push((file, restricts_only)),
                Err(error) if tracked.existed_at_start => return Err(error),
                Err(_) => {}
            }
        }
        let layers = files
            .iter()
            .map(|(file, only)| Layer { switches: &file.switches, restricts_only: *only });
        let facts =
            Facts { role: &role, group: place.group, space: place.space, account: place.account };
        let decision = kite_switches::decide(&layers.collect::<Vec<_>>(), &facts, subject, catalog);

        let ground = decision.source.map_or(Ground::NothingAllows, |(layer, position)| {
            let document = &files[layer].0.document;
            Ground::Switch {
                file: document.path().to_owned(),
                line: document.line(&steps_to(position)),
            }
        });
        Ok(Ruling { verdict: decision.verdict, role, ground })
    }

    /// The files that apply, each with whether it can only restrict.
    fn paths_for(&self, peer: &Standing, place: Place) -> impl Iterator<Item = (PathBuf, bool)> {
        let levels = [
            self.home.global_switches(),
            self.home.channel_switches(place.channel),
            self.home.agent_switches(place.agent),
            self.home.peer_switches(&peer.id),
        ];
        let former = peer.former.iter().map(|former| (self.home.peer_switches(former), true));
        levels.into_iter().map(|path| (path, false)).chain(former)
    }

    /// Only files that have existed are tracked, so peers without one cost no memory.
    fn track(&self, path: &Path, at_start: bool) -> Option<Arc<TrackedFile>> {
        let mut files = self.files.lock();
        if !files.contains_key(path) && path.exists() {
            let (home, owned) = (self.home.clone(), path.to_owned());
            let sources = [owned.clone(), home.env_file()];
            let watched = Watched::new(sources, move || SwitchFile::load(&home, &owned));
            files.insert(
                path.to_owned(),
                Arc::new(TrackedFile { watched, existed_at_start: at_start }),
            );
        }
        files.get(path).cloned()
    }

    fn watched_profile(&self, agent: &AgentId) -> Arc<Watched<Profile>> {
        let mut profiles = self.profiles.lock();
        let watch = || Arc::new(Profile::watch(&self.home, agent));
        profiles.entry(agent.clone()).or_insert_with(watch).clone()
    }

    fn switch_paths(&self) -> Vec<PathBuf> {
        let home = &self.home;
        let channels = names_in(&home.channels()).map(|id| home.channel_switches(&id));
        let agents = names_in(&home.agents()).map(|id| home.agent_switches(&id));
        let peers = names_in(&home.peers()).map(|id| home.peer_switches(&id));
        [home.global_switches()].into_iter().chain(channels).chain(agents).chain(peers).collect()
    }
}

impl SwitchFile {
    fn load(home: &Home, path: &Path) -> Result<Self, FileError> {
        let document = Document::load(path)?.with_places(kite_switches::PLACES);
        Ok(Self { switches: document.read(&[], &Variables::load(home)?)?, document })
    }
}

fn names_in<Id: std::str::FromStr>(folder: &Path) -> impl Iterator<Item = Id> + use<Id> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

fn steps_to(position: Position) -> Vec<Step<'static>> {
    let rule = position.rule.into_iter().flat_map(|rule| ["rules".into(), rule.into()]);
    rule.chain([position.list.key().into(), position.index.into()]).collect()
}
