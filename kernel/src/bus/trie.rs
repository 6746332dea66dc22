//! Finds the subscribers of an event without looking at anyone else's patterns.

use std::collections::HashMap;
use std::str::FromStr;

use kite_protocol::RpcError;

const MAX_NAME_BYTES: usize = 256;

pub fn check_event_name(name: &str) -> Result<(), RpcError> {
    check_shape(name)?;
    if name.contains(['*', '>']) {
        return Err(RpcError::invalid(format!(
            "`{name}`: only a subscription may hold `*` or `>`"
        )));
    }
    Ok(())
}

fn check_shape(name: &str) -> Result<(), RpcError> {
    if name.len() > MAX_NAME_BYTES {
        return Err(RpcError::over_limit(format!(
            "an event's name is over {MAX_NAME_BYTES} bytes"
        )));
    }
    if name.split('.').any(str::is_empty) {
        return Err(RpcError::invalid(format!("`{name}` has an empty segment; write it as a.b.c")));
    }
    Ok(())
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Pattern {
    /// Each is a word, or `*` for any one.
    segments: Vec<Box<str>>,
    /// Whether one or more further segments must follow.
    takes_rest: bool,
}

impl FromStr for Pattern {
    type Err = RpcError;

    fn from_str(text: &str) -> Result<Self, RpcError> {
        check_shape(text)?;
        let mut segments: Vec<Box<str>> = text.split('.').map(Into::into).collect();
        let takes_rest = segments.pop_if(|last| matches!(&**last, "*" | ">")).is_some();
        if segments.iter().any(|segment| &**segment != "*" && segment.contains(['*', '>'])) {
            let rule = "`*` stands for a whole segment, and `>` only for the last ones";
            return Err(RpcError::invalid(format!("`{text}`: {rule}")));
        }
        Ok(Self { segments, takes_rest })
    }
}

pub struct Trie<S> {
    children: HashMap<Box<str>, Trie<S>>,
    /// Those whose pattern ends here.
    exact: Vec<S>,
    /// Those who take anything further.
    rest: Vec<S>,
}

impl<S> Default for Trie<S> {
    fn default() -> Self {
        Self { children: HashMap::new(), exact: Vec::new(), rest: Vec::new() }
    }
}

impl<S: Ord> Trie<S> {
    pub fn insert(&mut self, pattern: &Pattern, subscriber: S) {
        let segments = pattern.segments.iter().cloned();
        let node = segments.fold(self, |node, segment| node.children.entry(segment).or_default());
        node.subscribers(pattern.takes_rest).push(subscriber);
    }

    pub fn remove(&mut self, pattern: &Pattern, subscriber: &S) {
        self.remove_below(&pattern.segments, pattern.takes_rest, subscriber);
    }

    /// Each subscriber once, however many of its patterns match.
    pub fn matching(&self, event: &str) -> Vec<&S> {
        let mut found = Vec::new();
        self.collect(event.split('.'), &mut found);
        found.sort_unstable();
        found.dedup();
        found
    }

    fn subscribers(&mut self, takes_rest: bool) -> &mut Vec<S> {
        if takes_rest { &mut self.rest } else { &mut self.exact }
    }

    fn remove_below(&mut self, segments: &[Box<str>], takes_rest: bool, subscriber: &S) {
        let Some((first, others)) = segments.split_first() else {
            return self.subscribers(takes_rest).retain(|other| other != subscriber);
        };
        if let Some(child) = self.children.get_mut(first) {
            child.remove_below(others, takes_rest, subscriber);
            if child.is_empty() {
                self.children.remove(first);
            }
        }
    }

    fn is_empty(&self) -> bool {
        self.children.is_empty() && self.exact.is_empty() && self.rest.is_empty()
    }

    fn collect<'a>(&'a self, mut segments: std::str::Split<char>, found: &mut Vec<&'a S>) {
        let Some(segment) = segments.next() else { return found.extend(&self.exact) };
        found.extend(&self.rest);
        for child in [segment, "*"].into_iter().filter_map(|key| self.children.get(key)) {
            child.collect(segments.clone(), found);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn matches_by_definition(pattern: &[&str], event: &[&str]) -> bool {
        match (pattern, event) {
            ([], []) | (["*" | ">"], [_, ..]) => true,
            ([word, pattern @ ..], [segment, event @ ..]) => {
                (word == segment || *word == "*") && matches_by_definition(pattern, event)
            }
            _ => false,
        }
    }

    #[test]
    fn a_wildcard_out_of_place_is_refused() {
        for text in ["", "a..b", "a.>.b", "a.b*", "a."] {
            assert!(text.parse::<Pattern>().is_err(), "{text}");
        }
        assert!(check_event_name("a.*").is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_agrees_with_the_definition_and_empties_again(
            subscriptions in prop::collection::vec((r"([ab*]\.){0,3}[ab*>]", 0..4_u8), 0..12),
            event in r"([abc]\.){0,3}[abc]",
        ) {
            let mut trie = Trie::default();
            for (pattern, subscriber) in &subscriptions {
                trie.insert(&pattern.parse().unwrap(), *subscriber);
            }

            let event_segments: Vec<_> = event.split('.').collect();
            let expected: std::collections::BTreeSet<_> = subscriptions
                .iter()
                .filter(|(it, _)| matches_by_definition(&it.split('.').collect::<Vec<_>>(), &event_segments))
                .map(|(_, subscriber)| subscriber)
                .collect();
            prop_assert_eq!(trie.matching(&event), Vec::from_iter(expected));

            for (pattern, subscriber) in &subscriptions {
                trie.remove(&pattern.parse().unwrap(), subscriber);
            }
            prop_assert!(trie.is_empty());
        }
    }
}
