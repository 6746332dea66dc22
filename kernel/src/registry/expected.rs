//! Modules that are away for a moment, as in a reload. What they offer stays on the shelf, and calls
//! to it wait, so that no tool goes missing and no required hook is passed by.

use std::time::Duration;

use kite_protocol::ModuleId;
use kite_protocol::launcher::{Expect, Outlook};

use super::Registry;
use crate::Kernel;
use crate::shelf::{Hook, Offers};

const LONGEST_WAIT: Duration = Duration::from_secs(10);

impl Kernel {
    /// Returns at once unless the module is expected.
    pub async fn wait_for_return(&self, id: &ModuleId) {
        if self.registry.borrow().expected.contains(id) {
            let mut registry = self.registry.subscribe();
            let back = registry.wait_for(|registry| !registry.expected.contains(id));
            let _ = tokio::time::timeout(LONGEST_WAIT, back).await;
        }
    }
}

impl Registry {
    pub fn expect(&mut self, Expect { module, outlook, required_hooks }: Expect) {
        if outlook == Outlook::Soon {
            self.expected.insert(module.clone());
        } else {
            self.expected.remove(&module);
        }
        match outlook {
            _ if self.has_module(&module) => {}
            Outlook::Soon | Outlook::Later if !self.offers.contains_key(&module) => {
                let hook = |(point, offer)| Hook { module: module.clone(), point, offer };
                let hooks = required_hooks.into_iter().map(hook).collect();
                self.set_offers(&module, Offers { hooks, items: Vec::new() });
            }
            Outlook::Soon => {}
            Outlook::Later => self.keep_only_required_hooks(&module),
            Outlook::Never => {
                self.set_offers(&module, Offers::default());
                self.reports.entry(module).and_modify(|report| report.problems.clear());
            }
        }
    }
}
