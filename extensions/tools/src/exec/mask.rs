//! Turns a command's bytes into text without its secrets, wherever the reads cut them.

use std::cmp::Reverse;

use encoding_rs::{Decoder, UTF_8};

const MASK: &str = "[hidden]";
/// A shorter value, such as `1` or `en`, is no secret, and masking it would ruin the output.
const SHORTEST_SECRET: usize = 4;

pub struct Masker {
    /// Longest first.
    secrets: Vec<String>,
    decoder: Decoder,
    /// Text that may turn out to start a secret.
    held: String,
}

impl Masker {
    pub fn new(values: impl IntoIterator<Item = String>) -> Self {
        let values = values.into_iter().map(|value| value.trim().to_owned());
        let mut secrets: Vec<_> = values.filter(|it| it.len() >= SHORTEST_SECRET).collect();
        secrets.sort_by_key(|secret| Reverse(secret.len()));
        Self { secrets, decoder: UTF_8.new_decoder_without_bom_handling(), held: String::new() }
    }

    /// The text that can now be shown. No bytes mean the end.
    pub fn pass(&mut self, bytes: &[u8]) -> String {
        let (mut text, is_last) = (std::mem::take(&mut self.held), bytes.is_empty());
        text.reserve(self.decoder.max_utf8_buffer_length(bytes.len()).expect("a read is small"));
        let _ = self.decoder.decode_to_string(bytes, &mut text, is_last);
        if self.secrets.is_empty() {
            return text;
        }

        let (mut shown, mut rest) = (String::new(), text.as_str());
        while !rest.is_empty() {
            if !is_last && self.secrets.iter().any(|it| it != rest && it.starts_with(rest)) {
                break;
            }
            let (part, after) = match self.secrets.iter().find_map(|it| rest.strip_prefix(it)) {
                Some(after) => (MASK, after),
                None => rest.split_at(rest.ceil_char_boundary(1)),
            };
            shown += part;
            rest = after;
        }
        self.held = rest.to_owned();
        shown
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_cut_shows_a_secret_or_breaks_a_character(
            text in "(key风|key风long|ke|风|🪁| |on){0,12}", size in 1..9usize,
        ) {
            let mut masker = Masker::new(["key风", "on", "key风long"].map(String::from));
            let reads = text.as_bytes().chunks(size).chain([&[][..]]);
            let shown: String = reads.map(|bytes| masker.pass(bytes)).collect();
            prop_assert_eq!(shown, text.replace("key风long", MASK).replace("key风", MASK));
        }
    }
}
