//! The state of every plugin, and what each offers.
//!
//! Offers outlive a plugin's process, and the module's too. So a turn that comes while plugins load
//! still gets their tools and meets their hooks, and its calls wait.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use kite_plugin_host::Dialect;
use kite_protocol::RpcError;
use kite_protocol::rpc::to_raw;
use tokio::sync::{Notify, watch};
use tokio::time::timeout;

use crate::node::Line;
use crate::plan::{Plan, Plugin, Verdict};
use crate::status::{PluginState, PluginStatus};
use crate::wire::Loaded;

/// How long a call waits for its plugin to start.
pub const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub enum State {
    Off,
    /// With what it waits for, if that is worth saying.
    Starting(String),
    Running(Arc<Line>, Arc<Loaded>),
    Failed(String),
}

#[derive(Clone)]
pub struct Board {
    entries: watch::Sender<Entries>,
    config_read: Arc<Notify>,
    offers_file: Arc<PathBuf>,
}

#[derive(Default)]
struct Entries {
    is_config_read: bool,
    plugins: BTreeMap<String, Entry>,
    /// What each plugin registered when it last loaded.
    offers: BTreeMap<String, Arc<Loaded>>,
    problem: Option<String>,
}

struct Entry {
    verdict: Verdict,
    state: State,
    /// The first exception that it threw outside any call.
    fault: Option<String>,
}

impl Entries {
    /// Whether every plugin has come as far as it will.
    fn is_settled(&self) -> bool {
        self.is_config_read
            && !self.plugins.values().any(|it| matches!(it.state, State::Starting(_)))
    }

    fn offer(&self, id: &str, entry: &Entry) -> Option<(Arc<Plugin>, Arc<Loaded>)> {
        let Verdict::Runs(plugin) = &entry.verdict else { return None };
        let loaded = self.offers.get(id).filter(|_| !matches!(entry.state, State::Failed(_)))?;
        Some((plugin.clone(), loaded.clone()))
    }
}

impl Board {
    pub fn new(data: &Path) -> Self {
        let offers_file = Arc::new(data.join("offers.json"));
        let saved = std::fs::read(&*offers_file).unwrap_or_default();
        let offers = serde_json::from_slice(&saved).unwrap_or_default();
        let entries = watch::Sender::new(Entries { offers, ..Entries::default() });
        Self { entries, config_read: Arc::default(), offers_file }
    }

    /// Makes these the plugins on the board. One whose verdict is the same keeps its state.
    pub fn list(&self, plan: &Plan) {
        self.entries.send_modify(|entries| {
            let mut before = std::mem::take(&mut entries.plugins);
            let listed = plan.iter().map(|(id, verdict)| {
                let state = match verdict {
                    Verdict::Runs(_) | Verdict::Awaits(_) => State::Starting(String::new()),
                    Verdict::Off => State::Off,
                    Verdict::Misconfigured(error) => State::Failed(error.to_string()),
                    Verdict::Unusable(why) => State::Failed(why.clone()),
                };
                let kept = before.remove(id).filter(|entry| entry.verdict == *verdict);
                (id.clone(), kept.unwrap_or(Entry { verdict: verdict.clone(), state, fault: None }))
            });
            entries.plugins = listed.collect();
            entries.offers.retain(|id, _| plan.contains_key(id));
        });
    }

    pub fn set_state(&self, id: &str, state: State) {
        if let State::Running(_, loaded) = &state {
            self.remember(id, loaded);
        }
        self.update(id, |entry| {
            entry.state = state;
            true
        });
    }

    pub fn set_states(&self, plugins: &[Arc<Plugin>], state: &State) {
        plugins.iter().for_each(|plugin| self.set_state(plugin.id(), state.clone()));
    }

    /// Makes further calls to these plugins wait for their next process.
    pub fn disconnect(&self, plugins: &[Arc<Plugin>]) {
        for plugin in plugins {
            self.update(plugin.id(), |entry| {
                if let State::Running(..) = entry.state {
                    entry.state = State::Starting(String::new());
                }
                true
            });
        }
    }

    pub fn note_fault(&self, id: &str, message: String) {
        self.update(id, |entry| entry.fault.is_none() && entry.fault.replace(message).is_none());
    }

    /// Sets or clears the fault that belongs to no plugin.
    pub fn set_problem(&self, problem: Option<String>) {
        self.entries.send_if_modified(|entries| {
            std::mem::replace(&mut entries.problem, problem) != entries.problem
        });
    }

    pub fn note_config_read(&self) {
        self.entries.send_if_modified(|it| !std::mem::replace(&mut it.is_config_read, true));
        self.config_read.notify_waiters();
    }

    /// Waits until the files as they are now are in force.
    pub async fn catch_up(&self) {
        // The first read may have begun already.
        self.config_read.notified().await;
        self.config_read.notified().await;
        let _ = self.entries.subscribe().wait_for(Entries::is_settled).await;
    }

    pub fn is_running(&self, id: &str) -> bool {
        self.entries
            .borrow()
            .plugins
            .get(id)
            .is_some_and(|it| matches!(it.state, State::Running(..)))
    }

    /// Where the plugin ran when it last loaded.
    pub fn last_host(&self, id: &str) -> Option<Dialect> {
        self.entries.borrow().offers.get(id)?.host
    }

    /// The way to a plugin, once it runs.
    pub async fn line(&self, id: &str) -> Result<(Arc<Line>, Arc<Loaded>), RpcError> {
        let state = |entries: &Entries| Some(entries.plugins.get(id)?.state.clone());
        let is_decided = |entries: &Entries| !matches!(state(entries), Some(State::Starting(_)));
        let _ = timeout(PATIENCE, self.entries.subscribe().wait_for(is_decided)).await;
        let why = match state(&self.entries.borrow()) {
            Some(State::Running(line, loaded)) => return Ok((line, loaded)),
            Some(State::Starting(_)) => "is still starting",
            _ => "is not running",
        };
        Err(RpcError::unavailable(format!("the plugin {id} {why}; `kite status` says why")))
    }

    pub fn offers(&self) -> Vec<(Arc<Plugin>, Arc<Loaded>)> {
        let entries = self.entries.borrow();
        entries.plugins.iter().filter_map(|(id, entry)| entries.offer(id, entry)).collect()
    }

    pub fn is_settled(&self) -> bool {
        self.entries.borrow().is_settled()
    }

    pub fn problems(&self) -> Vec<String> {
        let entries = self.entries.borrow();
        let of_plugins = entries.plugins.iter().filter_map(|(id, entry)| match &entry.state {
            State::Failed(why) => Some(format!("plugin {id}: {why}")),
            _ => Some(format!(
                "plugin {id} had an error outside any call: {}",
                entry.fault.as_ref()?
            )),
        });
        entries.problem.iter().cloned().chain(of_plugins).collect()
    }

    pub fn statuses(&self) -> Vec<PluginStatus> {
        let entries = self.entries.borrow();
        let status = |(id, entry): (&String, &Entry)| {
            let (state, detail) = match &entry.state {
                State::Off => (PluginState::Off, None),
                State::Starting(detail) => (PluginState::Starting, Some(detail.clone())),
                State::Running(..) => (PluginState::Running, None),
                State::Failed(why) => (PluginState::Failed, Some(why.clone())),
            };
            let detail = detail.filter(|detail| !detail.is_empty());
            let mut status = PluginStatus { detail, ..PluginStatus::new(id, state) };
            if let Some((plugin, loaded)) = entries.offer(id, entry) {
                status.describe(&plugin, &loaded);
            }
            status
        };
        entries.plugins.iter().map(status).collect()
    }

    /// Marked as changed whenever anything on the board is.
    pub fn changes(&self) -> watch::Receiver<impl Sized + use<>> {
        self.entries.subscribe()
    }

    fn remember(&self, id: &str, loaded: &Arc<Loaded>) {
        self.entries.send_if_modified(|entries| {
            let is_new = entries.offers.insert(id.into(), loaded.clone()).as_ref() != Some(loaded);
            let save = || kite_home::replace(&self.offers_file, to_raw(&entries.offers).get());
            if is_new && let Err(error) = save() {
                tracing::warn!("{error}");
            }
            is_new
        });
    }

    /// `change` says whether it changed anything.
    fn update(&self, id: &str, change: impl FnOnce(&mut Entry) -> bool) {
        self.entries.send_if_modified(|entries| entries.plugins.get_mut(id).is_some_and(change));
    }
}
