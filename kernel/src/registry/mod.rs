//! What each connected module offers, and what it says about its bot accounts.

mod lookup;

use std::collections::BTreeMap;

use kite_protocol::channel::{AccountState, AccountStatus, Report};
use kite_protocol::registry::{Modules, Registration};
use kite_protocol::rpc::{Caller, CallerKind, to_raw};
use kite_protocol::{ChannelId, Event, ModuleId, PlatformId, RpcError};
use kite_switches::{Catalog, Origin, Subject, Tool};
use serde_json::{Map, Value, json};

use crate::Kernel;

#[derive(Default)]
pub struct Registry {
    modules: BTreeMap<ModuleId, Registration>,
    /// Kept when a module goes, so that its accounts show as stopped and do not vanish.
    reports: BTreeMap<ModuleId, Report>,
}

impl Kernel {
    /// Makes a change, and tells the gate, the mailbox and subscribers what it means for them.
    pub fn update_registry(&self, change: impl FnOnce(&mut Registry)) {
        let before = self.registry.borrow().accounts();
        self.registry.send_modify(change);
        let registry = self.registry.borrow();
        self.gate.set_catalog(registry.catalog());
        for account in registry.accounts().iter().filter(|account| !before.contains(account)) {
            self.bus.announce(&ModuleId::kernel(), None, AccountStatus::NAME, &to_raw(account));
        }
    }
}

impl Registry {
    pub fn check(&self, caller: &Caller, registration: &Registration) -> Result<(), RpcError> {
        refuse_dotted_keys("tools", &registration.tools)?;
        refuse_dotted_keys("hooks", &registration.hooks)?;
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

    pub fn register(&mut self, id: &ModuleId, registration: Registration) {
        self.modules
            .insert(id.clone(), Registration { module_id: Some(id.clone()), ..registration });
    }

    pub fn withdraw(&mut self, id: &ModuleId) {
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

    fn catalog(&self) -> Catalog {
        let tools = self
            .modules
            .iter()
            .flat_map(|(id, module)| module.tools.iter().map(move |it| (id, it)));
        let subjects = tools.flat_map(|(id, (name, entry))| match name.as_str() {
            "rpc" => {
                methods_in(entry).into_iter().map(|it| Subject::Rpc(format!("{id}.{it}"))).collect()
            }
            _ => {
                let (provider, name) = (id.to_string(), name.clone());
                vec![Subject::Tool(Tool {
                    provider,
                    name,
                    origin: Origin::Module,
                    optional: false,
                })]
            }
        });
        subjects.collect()
    }
}

fn methods_in(tree: &Value) -> Vec<&str> {
    match tree.get("method").and_then(Value::as_str) {
        Some(method) => vec![method],
        None => tree.as_object().into_iter().flat_map(Map::values).flat_map(methods_in).collect(),
    }
}

/// A lookup walks these by dotted path. The keys of a schema are its own business.
fn refuse_dotted_keys(path: &str, members: &Map<String, Value>) -> Result<(), RpcError> {
    for (key, value) in members.iter().filter(|(key, _)| *key != "parameters") {
        if key.contains('.') {
            let nested =
                key.rsplit('.').take(16).fold(json!({}), |inner, part| json!({ part: inner }));
            return Err(RpcError::invalid(format!(
                "`{key}` under `{path}` has a dot; nest it as {nested}"
            )));
        }
        if let Some(members) = value.as_object() {
            refuse_dotted_keys(&format!("{path}.{key}"), members)?;
        }
    }
    Ok(())
}
