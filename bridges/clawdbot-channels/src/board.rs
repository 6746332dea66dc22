//! The state of every account, and keeping the kernel told of it.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::time::Duration;

use kite_home::FileError;
use kite_protocol::channel::{AccountState, MessageReceived, Report};
use kite_protocol::registry::Registration;
use kite_protocol::{AccountStatus, ChannelId, Event};
use kite_sdk::Module;
use serde_json::json;
use tokio::sync::watch;

use crate::wire::AccountRef;

const REPORT_RETRY: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub struct Board(watch::Sender<Entries>);

#[derive(Default)]
struct Entries {
    accounts: BTreeMap<AccountRef, AccountStatus>,
    problem: Option<String>,
    /// For each channel that has routes, a note on where they are served, or why they are not.
    webhooks: BTreeMap<ChannelId, Result<String, String>>,
}

impl Entries {
    fn shown(&self, status: &AccountStatus) -> AccountStatus {
        let mut status = status.clone();
        match self.webhooks.get(&status.channel).cloned() {
            Some(Ok(note)) => status.notes.push(note),
            Some(Err(fault)) if status.state == AccountState::Connected => {
                (status.state, status.detail) = (AccountState::Degraded, Some(fault));
            }
            _ => {}
        }
        status
    }
}

impl Board {
    /// Makes these the accounts on the board. A new one is starting.
    pub fn list(&self, accounts: &[AccountRef]) {
        self.0.send_modify(|entries| {
            entries.accounts.retain(|id, _| accounts.contains(id));
            for id in accounts {
                let new = || {
                    AccountStatus::new(
                        id.channel.clone(),
                        id.account.clone(),
                        AccountState::Starting,
                    )
                };
                entries.accounts.entry(id.clone()).or_insert_with(new);
            }
        });
    }

    pub fn set_state(&self, id: &AccountRef, state: AccountState, detail: Option<String>) {
        let suffix = detail.as_ref().map(|detail| format!(": {detail}")).unwrap_or_default();
        if self.update(id, |status| (status.state, status.detail) = (state, detail)) {
            tracing::info!("{id} is {state}{suffix}");
        }
    }

    /// Says why these accounts do not run.
    pub fn show_idle(&self, disabled: &[AccountRef], faults: &BTreeMap<AccountRef, FileError>) {
        for id in disabled {
            self.set_state(id, AccountState::Stopped, Some("`enabled` is false".into()));
        }
        for (id, fault) in faults {
            self.set_state(id, AccountState::Failed, Some(fault.to_string()));
        }
    }

    pub fn describe(&self, id: &AccountRef, bot: Option<String>, notes: Vec<String>) {
        self.update(id, |status| (status.bot, status.notes) = (bot, notes));
    }

    /// Sets or clears the fault that belongs to no account.
    pub fn set_problem(&self, problem: Option<String>) {
        self.0.send_if_modified(|entries| {
            let changed = entries.problem != problem;
            if changed && let Some(problem) = &problem {
                tracing::error!("{problem}");
            }
            entries.problem = problem;
            changed
        });
    }

    pub fn set_webhooks(&self, webhooks: BTreeMap<ChannelId, Result<String, String>>) {
        self.0.send_if_modified(|entries| {
            std::mem::replace(&mut entries.webhooks, webhooks) != entries.webhooks
        });
    }

    /// Has an account that failed start again. Returns whether it had failed.
    pub fn retry(&self, id: &AccountRef) -> bool {
        let has_failed = self.has_failed(id);
        if has_failed {
            self.set_state(id, AccountState::Starting, None);
        }
        has_failed
    }

    pub async fn until_retried(&self, id: &AccountRef) {
        let mut changes = self.0.subscribe();
        while self.has_failed(id) && changes.changed().await.is_ok() {}
    }

    /// Returns once the account is connected, or is no longer trying.
    pub async fn until_settled(&self, id: &AccountRef) {
        let is_trying = |status: &AccountStatus| {
            matches!(status.state, AccountState::Starting | AccountState::Degraded)
        };
        let _ = self.0.subscribe().wait_for(|it| !it.accounts.get(id).is_some_and(is_trying)).await;
    }

    fn has_failed(&self, id: &AccountRef) -> bool {
        self.status(id).is_some_and(|status| status.state == AccountState::Failed)
    }

    pub fn status(&self, id: &AccountRef) -> Option<AccountStatus> {
        self.0.borrow().accounts.get(id).cloned()
    }

    pub fn report(&self) -> Report {
        let entries = self.0.borrow();
        Report {
            accounts: entries.accounts.values().map(|it| entries.shown(it)).collect(),
            problems: entries.problem.iter().cloned().collect(),
        }
    }

    pub fn registration(&self) -> Registration {
        let channels: BTreeSet<_> =
            self.0.borrow().accounts.keys().map(|id| id.channel.clone()).collect();
        Registration {
            module_type: Some("channel".into()),
            version: Some(env!("CARGO_PKG_VERSION").into()),
            channels: channels.into_iter().collect(),
            reports_accounts: true,
            events_publish: [(MessageReceived::NAME.into(), json!({}))].into_iter().collect(),
            ..Registration::default()
        }
    }

    /// Reports after each change and each reconnection, and registers the channels as they change.
    pub async fn keep_reporting(&self, module: &Module) -> Infallible {
        let (kernel, mut changes) = (module.client(), self.0.subscribe());
        let mut registered = None;
        loop {
            kernel.connected().await;
            changes.mark_unchanged();
            let (registration, report) = (self.registration(), self.report());
            let tell = async {
                if registered.as_ref() != Some(&registration) {
                    module.register(registration.clone()).await?;
                    registered = Some(registration);
                }
                kernel.call(&report).await.map(drop)
            };
            if let Err(error) = tell.await {
                tracing::warn!("could not report to the kernel: {error}");
                tokio::time::sleep(REPORT_RETRY).await;
                continue;
            }
            tokio::select! {
                _ = changes.changed() => {}
                () = kernel.disconnected() => {}
            }
        }
    }

    fn update(&self, id: &AccountRef, change: impl FnOnce(&mut AccountStatus)) -> bool {
        self.0.send_if_modified(|entries| {
            entries.accounts.get_mut(id).is_some_and(|status| {
                let before = status.clone();
                change(status);
                *status != before
            })
        })
    }
}
