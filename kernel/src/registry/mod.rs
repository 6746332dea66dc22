//! What each connected module offers, and what it says about its bot accounts.

mod expected;
mod lookup;

use std::collections::{BTreeMap, BTreeSet};

use kite_protocol::channel::{AccountState, AccountStatus, Report};
use kite_protocol::registry::{Modules, Registration};
use kite_protocol::rpc::{Caller, CallerKind, to_raw};
use kite_protocol::{ChannelId, Event, ModuleId, PlatformId, RpcError};

use crate::Kernel;
use crate::shelf::{Offers, Shelf};

#[derive(Default)]
pub struct Registry {
    modules: BTreeMap<ModuleId, Registration>,
    /// Kept when a module goes, so that its accounts show as stopped and do not vanish.
    reports: BTreeMap<ModuleId, Report>,
    offers: BTreeMap<ModuleId, Offers>,
    expected: BTreeSet<ModuleId>,
    is_shelf_stale: bool,
}

impl Kernel {
    /// Makes a change, and tells the gate, the mailbox and subscribers what it means for them.
    pub fn update_registry(&self, change: impl FnOnce(&mut Registry)) {
        let before = self.registry.borrow().accounts();
        self.registry.send_modify(|registry| {
            change(registry);
            if std::mem::take(&mut registry.is_shelf_stale) {
                self.gate.set_shelf(Shelf::of(registry.offers.values()));
            }
        });
        let registry = self.registry.borrow();
        for account in registry.accounts().iter().filter(|account| !before.contains(account)) {
            self.bus.announce(&ModuleId::kernel(), None, AccountStatus::NAME, &to_raw(account));
        }
    }
}

impl Registry {
    pub fn check(&self, caller: &Caller, registration: &Registration) -> Result<(), RpcError> {
        for channel in &registration.channels {
            // Whoever writes on `cli` is the owner. Several terminals may be open at once.
            if *channel == ChannelId::cli() {
                if caller.kind != CallerKind::Operator {
                    return Err(RpcError::forbidden(
                        "the channel `cli` is the operator's terminal",
                    ));
                }
            } else if let Some(other) = self.providers(channel).find(|id| **id != caller.id) {
                return Err(RpcError::forbidden(format!(
                    "{other} already has the channel `{channel}`; stop it, or use another name"
                )));
            }
        }
        Ok(())
    }

    pub fn register(&mut self, id: &ModuleId, registration: Registration, offers: Offers) {
        self.expected.remove(id);
        self.set_offers(id, offers);
        self.modules
            .insert(id.clone(), Registration { module_id: Some(id.clone()), ..registration });
    }

    /// A module that went without a word leaves its required hooks, which block until it is back.
    pub fn lose(&mut self, caller: &Caller) {
        if caller.kind != CallerKind::Module {
            return self.withdraw(&caller.id);
        }
        if !self.expected.contains(&caller.id) {
            self.keep_only_required_hooks(&caller.id);
        }
        self.unlist(&caller.id);
    }

    pub fn withdraw(&mut self, id: &ModuleId) {
        if !self.expected.contains(id) {
            self.set_offers(id, Offers::default());
        }
        self.unlist(id);
    }

    fn keep_only_required_hooks(&mut self, id: &ModuleId) {
        let hooks = self.offers.get(id).into_iter().flat_map(|offers| &offers.hooks);
        let hooks = hooks.filter(|hook| hook.offer.required).cloned().collect();
        self.set_offers(id, Offers { hooks, items: Vec::new() });
    }

    fn unlist(&mut self, id: &ModuleId) {
        self.modules.remove(id);
        for account in self.reports.get_mut(id).into_iter().flat_map(|report| &mut report.accounts)
        {
            account.state = AccountState::Stopped;
            account.detail = Some(format!("{id} is not running"));
        }
    }

    pub fn report(&mut self, id: &ModuleId, report: Report) {
        self.reports.insert(id.clone(), report);
    }

    pub fn modules(&self) -> Modules {
        Modules { modules: self.modules.clone() }
    }

    pub fn has_module(&self, id: &ModuleId) -> bool {
        self.modules.contains_key(id)
    }

    pub fn has_channel(&self, id: &ModuleId, channel: &ChannelId) -> bool {
        self.modules.get(id).is_some_and(|module| module.channels.contains(channel))
    }

    /// The module that sends on a channel, and the bot to use if none is named. A terminal's account
    /// is its own id, so that a reply finds the terminal that asked while that one is open.
    pub fn sender(
        &self,
        channel: &ChannelId,
        named: Option<&PlatformId>,
    ) -> Option<(ModuleId, PlatformId)> {
        let is_named =
            |id: &&ModuleId| named.is_some_and(|account| account.as_str() == id.as_str());
        let module =
            self.providers(channel).find(is_named).or_else(|| self.providers(channel).next())?;
        let reported = self.reports.get(module).into_iter().flat_map(|report| &report.accounts);
        let reported = reported.filter(|it| it.channel == *channel).map(|it| &it.account);
        let default = PlatformId::default_account();
        let account = named.or_else(|| reported.min_by_key(|account| **account != default));
        Some((module.clone(), account.cloned().unwrap_or(default)))
    }

    /// A module that makes no report has one account on each of its channels.
    pub fn accounts(&self) -> Vec<AccountStatus> {
        let silent = self.modules.iter().filter(|(id, _)| !self.reports.contains_key(*id));
        let assumed = silent.flat_map(|(_, module)| {
            let state = if module.reports_accounts {
                AccountState::Starting
            } else {
                AccountState::Connected
            };
            let channels = module.channels.iter().filter(|channel| **channel != ChannelId::cli());
            channels.map(move |channel| {
                AccountStatus::new(channel.clone(), PlatformId::default_account(), state)
            })
        });
        self.reports.values().flat_map(|report| report.accounts.clone()).chain(assumed).collect()
    }

    pub fn problems(&self) -> Vec<String> {
        self.reports.values().flat_map(|report| report.problems.clone()).collect()
    }

    fn providers(&self, channel: &ChannelId) -> impl Iterator<Item = &ModuleId> {
        self.modules
            .iter()
            .filter(|(_, module)| module.channels.contains(channel))
            .map(|(id, _)| id)
    }

    fn set_offers(&mut self, id: &ModuleId, offers: Offers) {
        let had_some = self.offers.remove(id).is_some();
        self.is_shelf_stale |= had_some || !offers.is_empty();
        self.offers.extend((!offers.is_empty()).then(|| (id.clone(), offers)));
    }
}
