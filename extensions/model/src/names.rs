//! Tools' names, as providers take them.

use sha2::{Digest, Sha256};

const MAX_BYTES: usize = 64;
const HASH_DIGITS: usize = 12;
/// genai would switch on Gemini's own tool of that name.
const RESERVED: [&str; 4] =
    ["codeExecution", "googleSearch", "googleSearchRetrieval", "urlContext"];

/// Depends on the name alone, so that a history keeps its meaning while tools come and go.
pub fn on_wire(name: &str) -> String {
    let fits = name.len() <= MAX_BYTES && name.starts_with(may_start) && name.chars().all(is_plain);
    if fits && !looks_mapped(name) && !RESERVED.contains(&name) {
        return name.to_owned();
    }
    let lead = (!name.starts_with(may_start)).then_some('_');
    let plain = lead.into_iter().chain(name.chars().map(|c| if is_plain(c) { c } else { '_' }));
    let stem: String = plain.take(MAX_BYTES - HASH_DIGITS - 1).collect();
    format!("{stem}_{}", hex::encode(&Sha256::digest(name)[..HASH_DIGITS / 2]))
}

fn may_start(c: char) -> bool {
    c.is_ascii_alphabetic() || c == '_'
}

fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

fn looks_mapped(name: &str) -> bool {
    let ending = name.rsplit_once('_').map_or("", |(_, ending)| ending);
    ending.len() == HASH_DIGITS && ending.chars().all(|c| c.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn distinct_names_stay_distinct_and_fit(
            mut names in prop::collection::btree_set("(x{60})?[a1._/查找-]{0,6}", 0..40),
        ) {
            names.extend(names.clone().iter().map(|name| on_wire(name)));
            let mapped: BTreeSet<_> = names.iter().map(|name| on_wire(name)).collect();
            prop_assert_eq!(mapped.len(), names.len());
            for name in mapped {
                prop_assert!(name.len() <= 64 && name.starts_with(may_start));
                prop_assert!(name.chars().all(is_plain));
            }
        }
    }

    #[test]
    fn an_ordinary_name_stays() {
        assert_eq!(on_wire("memory_search"), "memory_search");
    }
}
