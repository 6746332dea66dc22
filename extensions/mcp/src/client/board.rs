//! Each server's state and tools, as they are now.

use std::collections::BTreeMap;
use std::time::Duration;

use kite_protocol::registry::Registration;
use serde_json::json;
use tokio::sync::watch;

use super::secrets::Mask;
use super::session::Line;
use super::status::{ServerState, ServerStatus};
use super::tools::Tools;

#[derive(Clone, Default)]
pub struct Board(watch::Sender<Entries>);

#[derive(Default)]
pub struct Entries {
    servers: BTreeMap<String, Entry>,
    /// In `kite.json`.
    mistakes: Vec<String>,
}

pub struct Entry {
    pub state: State,
    /// The last that it listed. They stay while it is down, so that prompts and switches do too.
    pub tools: Tools,
    pub time_limit: Duration,
    pub mask: Mask,
}

pub enum State {
    Starting,
    Running(Line),
    /// With the cause and the fix. It stays so until an attempt succeeds.
    Failed(String),
}

/// Where a call goes.
pub struct Target {
    pub server: String,
    /// The server's own name for it.
    pub tool: String,
    pub time_limit: Duration,
    pub mask: Mask,
}

/// All that the registration is made from, and far smaller to keep.
#[derive(PartialEq)]
pub struct Offering(Vec<(String, Tools, Duration)>);

impl Offering {
    pub fn registration(&self) -> Registration {
        let offers = self.0.iter().flat_map(|(server, tools, limit)| tools.offers(server, *limit));
        Registration {
            module_type: Some("service".into()),
            version: Some(env!("CARGO_PKG_VERSION").into()),
            tools: offers.map(|(key, offer)| (key, json!(offer))).collect(),
            ..Registration::default()
        }
    }
}

impl Board {
    pub fn changes(&self) -> watch::Receiver<Entries> {
        self.0.subscribe()
    }

    pub fn insert(&self, server: &str, entry: Entry) {
        self.0.send_modify(|entries| drop(entries.servers.insert(server.into(), entry)));
    }

    pub fn update(&self, server: &str, change: impl FnOnce(&mut Entry)) {
        self.0.send_if_modified(|entries| entries.servers.get_mut(server).map(change).is_some());
    }

    pub fn remove(&self, server: &str) {
        self.0.send_if_modified(|entries| entries.servers.remove(server).is_some());
    }

    pub fn set_mistakes(&self, mistakes: Vec<String>) {
        self.0.send_if_modified(|entries| {
            std::mem::replace(&mut entries.mistakes, mistakes) != entries.mistakes
        });
    }

    pub fn target(&self, key: &str) -> Option<Target> {
        self.0.borrow().servers.iter().find_map(|(server, entry)| {
            let tool = entry.tools.own_name(key)?.into();
            let (time_limit, mask) = (entry.time_limit, entry.mask.clone());
            Some(Target { server: server.clone(), tool, time_limit, mask })
        })
    }

    /// Waits while the server starts. `None` if it is down.
    pub async fn line(&self, server: &str) -> Option<Line> {
        let is_starting = |entry: &Entry| matches!(entry.state, State::Starting);
        let mut changes = self.changes();
        let entries = changes.wait_for(|it| !it.servers.get(server).is_some_and(is_starting)).await;
        match &entries.ok()?.servers.get(server)?.state {
            State::Running(line) => Some(line.clone()),
            _ => None,
        }
    }

    pub fn offering(&self) -> Offering {
        let offered =
            |(name, it): (&String, &Entry)| (name.clone(), it.tools.clone(), it.time_limit);
        Offering(self.0.borrow().servers.iter().map(offered).collect())
    }

    pub fn statuses(&self) -> Vec<ServerStatus> {
        let status = |(name, entry): (&String, &Entry)| {
            let (state, detail, protocol) = match &entry.state {
                State::Starting => (ServerState::Starting, None, None),
                State::Running(line) => (ServerState::Running, None, line.protocol()),
                State::Failed(cause) => (ServerState::Failed, Some(cause.clone()), None),
            };
            ServerStatus { name: name.clone(), state, detail, protocol, tools: entry.tools.count() }
        };
        self.0.borrow().servers.iter().map(status).collect()
    }

    pub fn problems(&self) -> Vec<String> {
        let failures = self.statuses().into_iter();
        let failures =
            failures.filter_map(|it| Some(format!("MCP server {}: {}", it.name, it.detail?)));
        self.0.borrow().mistakes.iter().cloned().chain(failures).collect()
    }
}
