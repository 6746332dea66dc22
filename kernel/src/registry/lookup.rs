//! `registry.lookup`: a dotted path into the registrations.

use kite_protocol::registry::{Entry, Found, Lookup};
use serde_json::Value;
use wildmatch::WildMatch;

use super::Registry;

impl Registry {
    pub fn lookup(&self, query: &Lookup) -> Found {
        let wanted = WildMatch::new(query.module.as_deref().unwrap_or("*"));
        let path: Vec<_> = query.field.split('.').map(WildMatch::new).collect();
        let mut results = Vec::new();
        for (id, registration) in self.modules.iter().filter(|(id, _)| wanted.matches(id.as_str()))
        {
            let root = serde_json::to_value(registration).unwrap_or_default();
            walk(&root, &path, &mut Vec::new(), &mut |field, value| {
                results.push(Entry {
                    module: id.clone(),
                    field: field.join("."),
                    value: value.clone(),
                });
            });
        }
        Found { results }
    }
}

fn walk<'a>(
    value: &'a Value,
    path: &[WildMatch],
    walked: &mut Vec<&'a str>,
    found: &mut impl FnMut(&[&str], &Value),
) {
    let children: Vec<(&str, &Value)> = match value {
        Value::Null => return,
        _ if path.is_empty() => return found(walked, value),
        Value::Object(members) => {
            members.iter().map(|(key, child)| (key.as_str(), child)).collect()
        }
        // So that `channels.telegram` finds the module that lists it.
        Value::Array(items) => {
            items.iter().filter_map(|item| Some((item.as_str()?, item))).collect()
        }
        _ => return,
    };
    for (key, child) in children {
        if let Some(rest) = after(key, path) {
            walked.push(key);
            walk(child, rest, walked, found);
            walked.pop();
        }
    }
}

/// What is left of the path after this key. An event's name is one key of several segments, and a
/// last `*` takes all of them.
fn after<'p>(key: &str, path: &'p [WildMatch]) -> Option<&'p [WildMatch]> {
    let takes_rest = path.last().is_some_and(|last| last.pattern_chars() == ['*']);
    key.split('.').try_fold(path, |path, segment| match path.split_first() {
        Some((pattern, rest)) => pattern.matches(segment).then_some(rest),
        None => takes_rest.then_some(path),
    })
}
