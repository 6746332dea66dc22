//! Entries that are valid but cannot be what their author meant.

use kite_protocol::Role;

use crate::name::{FULL, Glob, Kind, Name, SETS};
use crate::{Catalog, List, Position, Subject, Switches};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Flag<'a> {
    UnknownName {
        at: Position,
        name: &'a str,
    },
    /// A bare name in `allow` that several tools have, which therefore grants nothing.
    Ambiguous {
        at: Position,
        name: &'a str,
        full_names: Vec<String>,
    },
    AskToTalk {
        at: Position,
    },
    UnknownRole {
        rule: usize,
        role: &'a Role,
    },
}

/// `roles` are all that exist.
pub fn flags<'a>(switches: &'a Switches, catalog: &Catalog, roles: &[Role]) -> Vec<Flag<'a>> {
    let names = [List::Allow, List::Ask, List::Deny].map(|list| switches.names(list, |_| true));
    let names = names.into_iter().flatten().filter_map(|(at, name)| flag_name(at, name, catalog));
    let unknown_roles = switches.rules.iter().enumerate().filter_map(|(index, rule)| {
        let role =
            rule.role.as_ref().filter(|role| !roles.iter().any(|known| known.is_like(role)))?;
        Some(Flag::UnknownRole { rule: index, role })
    });
    names.chain(unknown_roles).collect()
}

fn flag_name<'a>(at: Position, name: &'a Name, catalog: &Catalog) -> Option<Flag<'a>> {
    let matches_something = match &name.kind {
        Kind::Talk if at.list == List::Ask => return Some(Flag::AskToTalk { at }),
        Kind::Bare(Glob::Exact(bare)) => {
            let tools = catalog.tools_named(bare);
            if at.list == List::Allow && tools.len() > 1 && catalog.tool_meant_by(bare).is_none() {
                let full_names = tools.iter().map(ToString::to_string);
                return Some(Flag::Ambiguous { at, name: bare, full_names: full_names.collect() });
            }
            !tools.is_empty() || catalog.subjects().any(|subject| name.covers(&subject))
        }
        Kind::Sets(sets) => !sets.is_empty(),
        // These speak of a whole kind, of which there may be none yet.
        _ if matches!(name.text.as_str(), FULL | "skill:*" | "plugin:*" | "rpc:*") => true,
        _ => catalog.subjects().any(|subject| name.covers(&subject)),
    };
    (!matches_something).then_some(Flag::UnknownName { at, name: &name.text })
}

impl Catalog {
    /// Every name that a switch could use, as candidates for a suggestion.
    pub fn vocabulary(&self) -> Vec<String> {
        let sets = SETS.iter().map(|set| set.0).chain([FULL]).map(String::from);
        let subjects = self.subjects().flat_map(|subject| match &subject {
            Subject::Tool(tool) => vec![tool.name.clone(), subject.to_string()],
            _ => vec![subject.to_string()],
        });
        sets.chain(subjects).collect()
    }
}
