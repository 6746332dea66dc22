//! How WeCom encrypts and signs what passes between it and a bot.

use aes::Aes256;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use cbc::cipher::block_padding::NoPadding;
use cbc::cipher::{BlockModeDecrypt, BlockModeEncrypt, KeyIvInit};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use ring::rand::{SystemRandom, generate};

use super::WeCom;

/// WeCom pads to twice the size of AES's block.
const BLOCK: usize = 32;
const SALT: usize = 16;

pub fn sign(token: &str, timestamp: &str, nonce: &str, sealed: &str) -> String {
    let mut parts = [token, timestamp, nonce, sealed];
    parts.sort_unstable();
    hex::encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, parts.concat().as_bytes()))
}

/// Encrypts a salt, the text's length and the text. A bot's receiver id, which follows, is empty.
pub fn seal(text: &str) -> String {
    let salt: [u8; SALT] = generate(&SystemRandom::new()).expect("random bytes").expose();
    let mut bytes = [&salt[..], &(text.len() as u32).to_be_bytes(), text.as_bytes()].concat();
    let padding = BLOCK - bytes.len() % BLOCK;
    let length = bytes.len() + padding;
    bytes.resize(length, padding as u8);
    let sealed = keyed::<cbc::Encryptor<Aes256>>().encrypt_padded::<NoPadding>(&mut bytes, length);
    BASE64_STANDARD.encode(sealed.expect("whole blocks"))
}

pub fn unseal(sealed: &str) -> Option<String> {
    let mut bytes = BASE64_STANDARD.decode(sealed).ok()?;
    let bytes = keyed::<cbc::Decryptor<Aes256>>().decrypt_padded::<NoPadding>(&mut bytes).ok()?;
    let (length, rest) = bytes.get(SALT..)?.split_first_chunk()?;
    let (text, padding) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
    let is_padding = padding.iter().all(|byte| usize::from(*byte) == padding.len());
    String::from_utf8(text.into())
        .ok()
        .filter(|_| is_padding && (1..=BLOCK).contains(&padding.len()))
}

/// The key's first half is also the initial vector.
fn keyed<Mode: KeyIvInit>() -> Mode {
    let key = BASE64_STANDARD_NO_PAD.decode(WeCom::AES_KEY).expect("a key in base64");
    Mode::new_from_slices(&key, &key[..16]).expect("a key of 32 bytes")
}
