//! Which modules can never start, because of what they depend on.

use std::collections::{BTreeMap, BTreeSet};

use kite_home::did_you_mean;
use kite_protocol::ModuleId;

pub type Graph<'a> = BTreeMap<&'a ModuleId, &'a [ModuleId]>;

/// The modules that name a missing one or are part of a cycle, each with the reason.
pub fn faults(graph: &Graph) -> BTreeMap<ModuleId, String> {
    let fault = |id| missing(graph, id).or_else(|| cycle(graph, id));
    graph.keys().filter_map(|&id| Some((id.clone(), fault(id)?))).collect()
}

fn missing(graph: &Graph, id: &ModuleId) -> Option<String> {
    let absent = graph[id].iter().find(|needed| !graph.contains_key(needed))?;
    let fix = did_you_mean(absent.as_str(), graph.keys().map(|id| id.as_str()))
        .unwrap_or_else(|| "add it, or take it out of `depends_on`".into());
    Some(format!("it depends on `{absent}`, and there is no such module; {fix}"))
}

pub fn cycle(graph: &Graph, id: &ModuleId) -> Option<String> {
    let path = path(graph, id, id, &mut BTreeSet::new())?;
    let names: Vec<_> = path.iter().rev().map(|id| id.as_str()).collect();
    Some(format!("`depends_on` forms a cycle, {}; take one of them out", names.join(" -> ")))
}

/// A chain of at least one dependency from `from` to `to`, last first.
fn path<'a>(
    graph: &Graph<'a>,
    from: &'a ModuleId,
    to: &ModuleId,
    visited: &mut BTreeSet<&'a ModuleId>,
) -> Option<Vec<&'a ModuleId>> {
    let mut rest = graph.get(from)?.iter().find_map(|next| match next {
        _ if next == to => Some(vec![next]),
        _ if visited.insert(next) => path(graph, next, to, visited),
        _ => None,
    })?;
    rest.push(from);
    Some(rest)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    type Modules = Vec<(ModuleId, Vec<ModuleId>)>;

    fn faults_of(modules: &Modules) -> BTreeMap<ModuleId, String> {
        faults(&modules.iter().map(|(id, needs)| (id, needs.as_slice())).collect())
    }

    fn id(name: impl ToString) -> ModuleId {
        name.to_string().parse().unwrap()
    }

    #[test]
    fn a_cycle_and_a_missing_module_are_named() {
        let needs = [("a", "b"), ("b", "c"), ("c", "a"), ("model", "a"), ("e", "modle")];
        let faults = faults_of(&needs.map(|(it, needs)| (id(it), vec![id(needs)])).into());
        assert!(faults["b"].contains("b -> c -> a -> b"), "{faults:?}");
        assert!(faults["e"].ends_with("did you mean `model`?"), "{faults:?}");
        assert!(!faults.contains_key("model"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_module_waits_for_ever_unless_a_fault_is_named(
            needs in prop::collection::vec(prop::collection::vec(0..9_usize, 0..3), 8),
        ) {
            let modules: Modules = (needs.iter().enumerate())
                .map(|(index, needs)| (id(index), needs.iter().map(id).collect()))
                .collect();
            let settle = |mut settled: BTreeSet<ModuleId>| {
                for (id, needs) in modules.iter().cycle().take(64) {
                    if needs.iter().all(|needed| settled.contains(needed)) {
                        settled.insert(id.clone());
                    }
                }
                settled
            };
            let named: BTreeSet<_> = faults_of(&modules).into_keys().collect();
            prop_assert!(settle(BTreeSet::new()).is_disjoint(&named));
            prop_assert_eq!(settle(named).len(), modules.len());
        }
    }
}
