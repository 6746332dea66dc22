//! What plugins have registered, as the kernel's registry takes it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use kite_protocol::hook::{HookOffer, Point};
use kite_protocol::tool::ToolOffer;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::board::PATIENCE;
use crate::plan::Plugin;
use crate::wire::Loaded;
use crate::{hooks, known};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'/');

/// A plugin's id, and its own name for a tool.
pub type Target = (String, String);

#[derive(Default)]
pub struct Offers {
    /// By key.
    pub tools: BTreeMap<String, ToolOffer>,
    pub targets: BTreeMap<String, Target>,
    pub hooks: BTreeMap<Point, Vec<HookOffer>>,
}

impl Offers {
    pub fn of(plugins: &[(Arc<Plugin>, Arc<Loaded>)]) -> Self {
        let names = plugins.iter().flat_map(|(plugin, loaded)| {
            loaded.tools.iter().map(|tool| (plugin.id(), tool.name.as_str()))
        });
        let mut keys = keys(&names.collect::<Vec<_>>()).into_iter();
        let mut offers = Self::default();
        for (plugin, loaded) in plugins {
            let (id, caveat) = (plugin.id(), known::caveat(plugin, loaded));
            for (tool, key) in loaded.tools.iter().zip(&mut keys) {
                let name = (key != tool.name).then(|| tool.name.clone());
                let path = name.as_ref().map_or(key.clone(), |name| format!("{id}/{name}"));
                let offer = ToolOffer {
                    name,
                    description: tool.description.clone(),
                    parameters: as_schema(&tool.parameters),
                    plugin: Some(id.into()),
                    optional: tool.optional,
                    caveat: caveat.clone(),
                    timeout_ms: kernel_limit(plugin.time_limit()),
                    endpoint: Some(format!("/tools/{}", utf8_percent_encode(&path, ESCAPED))),
                    ..ToolOffer::default()
                };
                offers.targets.insert(key.clone(), (id.into(), tool.name.clone()));
                offers.tools.insert(key, offer);
            }
            offers.add_hooks(id, loaded);
        }
        offers
    }

    /// One offer for each plugin and point, however many handlers it has there.
    fn add_hooks(&mut self, id: &str, loaded: &Loaded) {
        for point in hooks::points(loaded) {
            let offer = HookOffer {
                priority: hooks::handlers(loaded, point).first().map_or(0, |it| it.1.priority),
                // The hosts also refuse a call whose guard has failed.
                required: point == Point::BeforeToolCall,
                timeout_ms: kernel_limit(hooks::TIME_LIMIT),
                plugin: Some(id.into()),
            };
            self.hooks.entry(point).or_default().push(offer);
        }
    }
}

/// The bridge keeps the limit itself, and counts from when the plugin runs.
fn kernel_limit(limit: Duration) -> Option<u64> {
    (limit + PATIENCE).as_millis().try_into().ok()
}

/// Without a `type`, the kernel would read it as the short form.
fn as_schema(parameters: &Value) -> Value {
    let mut schema = parameters.as_object().cloned().unwrap_or_default();
    schema.entry("type").or_insert(json!("object"));
    schema.into()
}

/// A distinct key with no dot for each `(plugin, name)`. Where it can be, it is the name.
fn keys(tools: &[(&str, &str)]) -> Vec<String> {
    let mut uses = BTreeMap::from([("rpc".to_owned(), 1)]);
    for (_, name) in tools {
        *uses.entry((*name).into()).or_default() += 1;
    }
    let key = |(plugin, name): &(&str, &str)| {
        if uses.get(*name) == Some(&1) && !name.contains('.') {
            return (*name).to_owned();
        }
        let mut key = format!("{plugin}__{name}").replace('.', "_");
        while uses.contains_key(&key) {
            key.push('_');
        }
        uses.insert(key.clone(), 1);
        key
    };
    tools.iter().map(key).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    const NAMES: &[&str] = &["a", "a.b", "a_b", "rpc", "p__a", "p__a_b", "p__a_", "查"];

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_tool_gets_a_key_of_its_own(
            tools in proptest::collection::btree_set((select(&["p", "p.q", "p_q"][..]), select(NAMES)), 0..12),
        ) {
            let tools: Vec<_> = tools.into_iter().collect();
            let keys = keys(&tools);
            prop_assert_eq!(keys.iter().collect::<BTreeSet<_>>().len(), tools.len());
            for (key, (_, name)) in keys.iter().zip(&tools) {
                let is_unique = tools.iter().filter(|it| it.1 == *name).count() == 1;
                prop_assert!(!key.contains('.') && key != "rpc");
                prop_assert_eq!(key == name, is_unique && !name.contains('.') && *name != "rpc");
            }
        }
    }
}
