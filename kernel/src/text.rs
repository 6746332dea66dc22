//! Small pieces of the text that the kernel writes.

use rand::seq::IndexedRandom;

/// No 0, O, 1, I or L, which people confuse.
const CODE_ALPHABET: &[u8] = b"23456789ABCDEFGHJKMNPQRSTUVWXYZ";

/// A code for a person to type: about 40 bits.
pub fn code() -> String {
    let mut random = rand::rng();
    (0..8).filter_map(|_| CODE_ALPHABET.choose(&mut random)).copied().map(char::from).collect()
}

/// A code as it was given out, however it was typed or pasted.
pub fn typed_code(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_ascii_uppercase()
}

pub fn clip(text: &str, characters: usize) -> String {
    text.chars().take(characters).collect()
}

/// Shows text that a stranger chose, so that it can add no line, markup or mention.
pub fn quoted(text: &str) -> String {
    let plain = text.replace(|c: char| c.is_control() || c.is_whitespace() || c == '`', " ");
    format!("`{}`", clip(plain.trim(), 64))
}
