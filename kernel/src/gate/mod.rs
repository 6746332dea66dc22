//! The one place where permission is decided: the switches and profiles, as they are on disk now.

mod approvals;
mod files;
mod problems;
mod rights;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kite_home::{FileError, Home, Profile, Watched};
use kite_protocol::channel::Route;
use kite_protocol::identity::PeerStatus;
use kite_protocol::{AgentId, ChannelId, PlatformId, Role};
use kite_store::Standing;
use parking_lot::Mutex;

pub use self::approvals::{Answer, Approvals};
use self::files::{Files, Kind};
pub use self::rights::{Ground, Rights, Ruling};
use crate::shelf::Shelf;

pub struct Gate {
    pub home: Home,
    pub approvals: Approvals,
    files: Arc<Files>,
    profiles: Mutex<HashMap<AgentId, Arc<Watched<Profile>>>>,
    shelf: Mutex<Arc<Shelf>>,
}

/// Where something is asked for.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub agent: &'a AgentId,
    pub channel: &'a ChannelId,
    pub account: Option<&'a PlatformId>,
    pub group: Option<&'a PlatformId>,
    pub thread: Option<&'a PlatformId>,
    pub space: Option<&'a PlatformId>,
}

impl<'a> Place<'a> {
    pub fn of(agent: &'a AgentId, route: &'a Route) -> Self {
        let Route { channel, account, chat } = route;
        let (group, space) = (chat.is_group().then_some(&chat.id), chat.space.as_ref());
        Self { agent, channel, account: Some(account), group, thread: chat.thread.as_ref(), space }
    }
}

impl Gate {
    pub fn open(home: &Home) -> Self {
        let (approvals, profiles, shelf) = Default::default();
        let gate = Self {
            home: home.clone(),
            approvals,
            files: Arc::new(Files::new(home)),
            profiles,
            shelf,
        };
        for path in gate.switch_paths() {
            gate.files.track(&path, Kind::Switches);
        }
        gate
    }

    pub fn shelf(&self) -> Arc<Shelf> {
        self.shelf.lock().clone()
    }

    pub fn set_shelf(&self, shelf: Shelf) {
        *self.shelf.lock() = Arc::new(shelf);
    }

    pub fn profile(&self, agent: &AgentId) -> Result<Arc<Profile>, FileError> {
        self.watched_profile(agent).get()
    }

    pub fn rights(&self, peer: &Standing, place: Place) -> Rights {
        let profile = self.profile(place.agent);
        // Until a peer is approved their id is only a guess at who they are.
        let owns_agent = peer.status == PeerStatus::Approved
            && profile.as_ref().is_ok_and(|profile| profile.owners.contains(&peer.id));
        let load = |(path, restricts_only): (PathBuf, bool)| {
            let file = self.files.get(&path, Kind::LateSwitches).transpose()?;
            Some(file.map(|file| (file, restricts_only)))
        };
        let layers = match peer.status {
            PeerStatus::Blocked => Err(Ground::Blocked),
            _ => (profile.and_then(|_| self.paths_for(peer, place).filter_map(load).collect()))
                .map_err(Ground::Broken),
        };
        Rights {
            role: if owns_agent { Role::owner() } else { peer.role.clone() },
            shelf: self.shelf(),
            group: place.group.cloned(),
            thread: place.thread.cloned(),
            space: place.space.cloned(),
            account: place.account.cloned(),
            layers,
            files: self.files.clone(),
        }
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

    /// Only agents that exist are kept, since any caller can name one.
    fn watched_profile(&self, agent: &AgentId) -> Arc<Watched<Profile>> {
        let mut profiles = self.profiles.lock();
        profiles.get(agent).cloned().unwrap_or_else(|| {
            let watched = Arc::new(Profile::watch(&self.home, agent));
            profiles.extend(watched.get().is_ok().then(|| (agent.clone(), watched.clone())));
            watched
        })
    }

    fn switch_paths(&self) -> Vec<PathBuf> {
        let home = &self.home;
        let channels = names_in(&home.channels()).map(|id| home.channel_switches(&id));
        let agents = names_in(&home.agents()).map(|id| home.agent_switches(&id));
        let peers = names_in(&home.peers()).map(|id| home.peer_switches(&id));
        [home.global_switches()].into_iter().chain(channels).chain(agents).chain(peers).collect()
    }
}

fn names_in<Id: std::str::FromStr>(folder: &Path) -> impl Iterator<Item = Id> + use<Id> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}
