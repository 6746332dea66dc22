use kite_protocol::identity::Verdict;
use kite_protocol::{PlatformId, Role};

use crate::file::Rule;
use crate::name::Name;
use crate::{Catalog, List, Position, Subject, Switches};

/// What a rule's conditions are tested against.
#[derive(Debug, Clone, Copy)]
pub struct Facts<'a> {
    pub role: &'a Role,
    /// `None` in a direct chat.
    pub group: Option<&'a PlatformId>,
    pub thread: Option<&'a PlatformId>,
    pub space: Option<&'a PlatformId>,
    pub account: Option<&'a PlatformId>,
}

/// One file that applies to a decision.
#[derive(Debug, Clone, Copy)]
pub struct Layer<'a> {
    pub switches: &'a Switches,
    /// It can only refuse or ask, as the file of a peer whose account has been linked away.
    pub restricts_only: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Decision {
    pub verdict: Verdict,
    /// The index of the layer that decided, and the name in it. `None` when nothing allows.
    pub source: Option<(usize, Position)>,
}

pub fn decide(layers: &[Layer], facts: &Facts, subject: &Subject, catalog: &Catalog) -> Decision {
    // On some platforms a sender chooses the thread's id, so by that a rule can only restrict.
    let as_thread = facts.group.and(facts.thread).map(|id| Facts { group: Some(id), ..*facts });
    let counts = |rule: &Rule, list| {
        rule.counts(facts) || list != List::Allow && as_thread.is_some_and(|it| rule.counts(&it))
    };
    let find = |list, matches: &dyn Fn(&Name) -> bool| {
        let layers = layers.iter().enumerate();
        layers.filter(|(_, layer)| list != List::Allow || !layer.restricts_only).find_map(
            |(index, layer)| {
                let mut names = layer.switches.names(list, |rule| counts(rule, list));
                names.find(|(_, name)| matches(name)).map(|(position, _)| (index, position))
            },
        )
    };

    if let denied @ Some(_) = find(List::Deny, &|name| name.covers(subject)) {
        return Decision { verdict: Verdict::Deny, source: denied };
    }
    let allowed @ Some(_) = find(List::Allow, &|name| name.grants(subject, catalog)) else {
        return Decision { verdict: Verdict::Deny, source: None };
    };
    // Only a call can wait for an owner's yes.
    match find(List::Ask, &|name| *subject != Subject::Talk && name.covers(subject)) {
        None => Decision { verdict: Verdict::Allow, source: allowed },
        asked => Decision { verdict: Verdict::Ask, source: asked },
    }
}
