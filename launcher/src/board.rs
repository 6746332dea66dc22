//! The state of every module.

use std::collections::BTreeMap;
use std::sync::Arc;

use kite_protocol::ModuleId;
use kite_protocol::launcher::{ModuleState, ModuleStatus};
use tokio::sync::watch;

use crate::dependencies;
use crate::news::{Desk, News};

pub struct Board {
    entries: watch::Sender<Entries>,
    desk: Arc<Desk>,
}

#[derive(Default)]
pub struct Entries(BTreeMap<ModuleId, Entry>);

pub struct Entry {
    pub status: ModuleStatus,
    pub depends_on: Vec<ModuleId>,
    /// It has had its time to get ready, and its dependants no longer wait.
    pub is_overdue: bool,
}

impl Board {
    pub fn new(desk: Arc<Desk>) -> Self {
        Self { entries: watch::Sender::default(), desk }
    }

    /// Begins a module's entry afresh.
    pub fn list(&self, id: &ModuleId, depends_on: Vec<ModuleId>) {
        let (state, restarts) = (ModuleState::Waiting, 0);
        let status = ModuleStatus { id: id.clone(), state, pid: None, restarts, detail: None };
        let entry = Entry { status, depends_on, is_overdue: false };
        self.entries.send_modify(|entries| drop(entries.0.insert(id.clone(), entry)));
    }

    pub fn unlist(&self, id: &ModuleId) {
        self.entries.send_modify(|entries| drop(entries.0.remove(id)));
    }

    /// What is being done before the module can start.
    pub fn show_progress(&self, id: &ModuleId, detail: String) {
        self.update(id, |entry| entry.status.detail = Some(detail));
    }

    pub fn show_process(&self, id: &ModuleId, pid: u32) {
        self.update(id, |entry| {
            entry.status.restarts += u32::from(entry.status.state == ModuleState::Restarting);
            (entry.status.state, entry.status.pid) = (ModuleState::Starting, Some(pid));
        });
    }

    /// Its process has to register anew.
    pub fn show_reconnecting(&self, id: &ModuleId) {
        self.update(id, |entry| entry.status.state = ModuleState::Starting);
    }

    /// Returns whether that is news.
    pub fn show_ready(&self, id: &ModuleId) -> bool {
        let is_starting = self.read(|entries| entries.state(id)) == Some(ModuleState::Starting);
        if is_starting {
            self.update(id, |entry| {
                (entry.status.state, entry.status.detail) = (ModuleState::Running, None);
                entry.is_overdue = false;
            });
        }
        is_starting
    }

    pub fn show_overdue(&self, id: &ModuleId, detail: String) {
        self.update(id, |entry| {
            entry.is_overdue = true;
            if entry.status.restarts == 0 && entry.status.state == ModuleState::Starting {
                entry.status.detail = None;
            }
            entry.status.detail.get_or_insert(detail);
        });
    }

    /// The module has no process.
    pub fn show_down(&self, id: &ModuleId, state: ModuleState, detail: Option<String>) {
        self.update(id, |entry| {
            entry.status = ModuleStatus { state, pid: None, detail, ..entry.status.clone() };
        });
    }

    pub fn read<T>(&self, look: impl FnOnce(&Entries) -> T) -> T {
        look(&self.entries.borrow())
    }

    pub async fn wait_until(&self, holds: impl FnMut(&Entries) -> bool) {
        // The sender lives in `self`, so the wait cannot fail.
        let _ = self.entries.subscribe().wait_for(holds).await;
    }

    /// The operator hears when a module's trouble begins, changes or ends.
    fn update(&self, id: &ModuleId, change: impl FnOnce(&mut Entry)) {
        self.entries.send_modify(|entries| {
            let Some(entry) = entries.0.get_mut(id) else { return };
            let detail = entry.status.detail.clone();
            change(entry);
            if entry.status.detail != detail {
                self.desk.tell(News::Module(entry.status.clone()));
            }
        });
    }
}

impl Entries {
    pub fn get(&self, id: &ModuleId) -> Option<&Entry> {
        self.0.get(id)
    }

    pub fn state(&self, id: &ModuleId) -> Option<ModuleState> {
        self.get(id).map(|entry| entry.status.state)
    }

    /// A dependency that keeps this module from starting.
    pub fn awaited_by(&self, id: &ModuleId) -> Option<&ModuleId> {
        let is_met = |entry: &Entry| entry.status.state == ModuleState::Running || entry.is_overdue;
        self.get(id)?.depends_on.iter().find(|needed| !self.get(needed).is_some_and(is_met))
    }

    /// The cycle that there would be if the module had these dependencies.
    pub fn cycle_with(&self, id: &ModuleId, depends_on: &[ModuleId]) -> Option<String> {
        let graph = self.0.iter().map(|(id, entry)| (id, entry.depends_on.as_slice()));
        dependencies::cycle(&graph.chain([(id, depends_on)]).collect(), id)
    }

    /// Whether a module that depends on this one still has a process.
    pub fn is_needed(&self, id: &ModuleId) -> bool {
        self.0.values().any(|entry| entry.status.pid.is_some() && entry.depends_on.contains(id))
    }

    /// Whether the module has come as far as it can by itself.
    pub fn is_settled(&self, id: &ModuleId) -> bool {
        self.get(id).is_none_or(|entry| match entry.status.state {
            ModuleState::Starting => entry.is_overdue,
            ModuleState::Waiting => {
                self.awaited_by(id).is_some_and(|needed| self.is_settled(needed))
            }
            _ => true,
        })
    }

    pub fn are_settled(&self) -> bool {
        self.0.keys().all(|id| self.is_settled(id))
    }

    pub fn status(&self, id: &ModuleId) -> Option<ModuleStatus> {
        let mut status = self.get(id)?.status.clone();
        if status.state == ModuleState::Waiting
            && let Some(needed) = self.awaited_by(id)
        {
            let state = self.state(needed).map_or("gone".into(), |state| state.to_string());
            status.detail = Some(format!("it depends on `{needed}` ({state})"));
        }
        Some(status)
    }

    pub fn statuses(&self) -> Vec<ModuleStatus> {
        self.0.keys().filter_map(|id| self.status(id)).collect()
    }
}
