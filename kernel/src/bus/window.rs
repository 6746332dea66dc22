//! The event ids that a module has used lately.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

/// At least this many of the latest ids are remembered, and at most twice as many.
const GENERATION: usize = 28_000;

/// Keeps keyed hashes, so its size does not depend on the length of the ids.
#[derive(Default)]
pub struct Window {
    hasher: RandomState,
    current: HashSet<u64>,
    previous: HashSet<u64>,
}

impl Window {
    /// Returns whether the id is new.
    pub fn insert(&mut self, id: &str) -> bool {
        if self.current.len() == GENERATION {
            std::mem::swap(&mut self.current, &mut self.previous);
            self.current.clear();
        }
        let hash = self.hasher.hash_one(id);
        !self.previous.contains(&hash) && self.current.insert(hash)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_remembers_a_whole_generation_and_forgets_older_ids() {
        let mut window = Window::default();
        for id in 0..3 * GENERATION {
            assert!(window.insert(&id.to_string()));
            assert!(!window.insert(&id.saturating_sub(GENERATION - 1).to_string()));
        }
        assert!(window.insert("0"));
    }
}
