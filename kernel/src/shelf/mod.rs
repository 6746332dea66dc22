//! All the tools, skills and hooks that modules offer now.

mod offers;

use std::cmp::Reverse;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use kite_protocol::hook::Point;
use kite_protocol::{ModuleId, RpcError};
use kite_switches::{Catalog, Subject};

pub use self::offers::{Hook, Item, Offers};

#[derive(Default)]
pub struct Shelf {
    pub catalog: Catalog,
    pub problems: Vec<String>,
    /// By full name.
    items: BTreeMap<String, Arc<Item>>,
    /// Each module's tools, under every name that `<module>.<name>` may give them.
    by_method: HashMap<ModuleId, HashMap<String, Vec<Arc<Item>>>>,
    /// Highest priority first.
    hooks: Vec<Hook>,
}

impl Shelf {
    pub fn of<'a>(offers: impl Iterator<Item = &'a Offers> + Clone) -> Self {
        let mut hooks: Vec<_> = offers.clone().flat_map(|it| it.hooks.clone()).collect();
        hooks.sort_by_key(|hook| Reverse(hook.offer.priority));
        let mut shelf = Self { hooks, ..Self::default() };

        // Nothing can take the full name of one of Kite's own tools.
        let mut items: Vec<_> = offers.flat_map(|it| &it.items).collect();
        items.sort_by_key(|item| item.module != ModuleId::tools());
        items.into_iter().for_each(|item| shelf.add(item));

        let plugins = shelf.hooks.iter().filter_map(|hook| hook.offer.plugin.clone());
        let subjects = shelf.items().map(|item| item.subject.clone());
        shelf.catalog = subjects.chain(plugins.map(Subject::Hooks)).collect();
        shelf
    }

    fn add(&mut self, item: &Arc<Item>) {
        let full_name = item.subject.to_string();
        if let Subject::Tool(_) = item.subject {
            let methods = self.by_method.entry(item.module.clone()).or_default();
            let mut names = vec![item.name(), &item.method, &full_name];
            names.dedup();
            names
                .into_iter()
                .for_each(|name| methods.entry(name.into()).or_default().push(item.clone()));
        }
        match self.items.entry(full_name) {
            Entry::Vacant(place) => drop(place.insert(item.clone())),
            Entry::Occupied(first) if first.get().module == item.module => {}
            Entry::Occupied(first) => self.problems.push(format!(
                "{} and {} both offer `{}`, and only the first is listed; rename one",
                first.get().module,
                item.module,
                first.key()
            )),
        }
    }

    pub fn items(&self) -> impl Iterator<Item = &Arc<Item>> {
        self.items.values()
    }

    /// The item that a bare or full name means.
    pub fn find(&self, name: &str) -> Result<Option<&Arc<Item>>, RpcError> {
        let by_bare_name = || self.items.get(&self.catalog.tool_meant_by(name)?.to_string());
        match (self.items.get(name).or_else(by_bare_name), self.catalog.tools_named(name)) {
            (None, several @ [_, ..]) => {
                Err(ambiguous(name, several.iter().map(ToString::to_string)))
            }
            (found, _) => Ok(found),
        }
    }

    /// The tool that `<module>.<method>` calls. `None` for an ordinary method.
    pub fn tool_at(&self, module: &ModuleId, method: &str) -> Result<Option<&Arc<Item>>, RpcError> {
        let named = self.by_method.get(module).and_then(|methods| methods.get(method));
        match named.map_or([].as_slice(), Vec::as_slice) {
            [] => Ok(None),
            [only] => Ok(Some(only)),
            several => Err(ambiguous(method, several.iter().map(|it| it.subject.to_string()))),
        }
    }

    /// The shortest name that [`Self::find`] takes for this item.
    pub fn short_name(&self, item: &Arc<Item>) -> String {
        match self.find(item.name()) {
            Ok(Some(meant)) if Arc::ptr_eq(meant, item) => item.name().into(),
            _ => item.subject.to_string(),
        }
    }

    pub fn hooks(&self) -> &[Hook] {
        &self.hooks
    }

    pub fn has_hooks(&self, point: Point) -> bool {
        self.hooks.iter().any(|hook| hook.point == point)
    }
}

fn ambiguous(name: &str, full_names: impl Iterator<Item = String>) -> RpcError {
    let choices = full_names.collect::<Vec<_>>().join(" or ");
    RpcError::invalid(format!("several tools are named `{name}`; write {choices}"))
}
