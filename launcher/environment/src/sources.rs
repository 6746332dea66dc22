//! The SDKs' sources, as `build.rs` found them.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use kite_cache::unwritable;

use crate::digest::Digest;

include!(concat!(env!("OUT_DIR"), "/sources.rs"));

/// Each file's path and content.
pub struct Sources(&'static [(&'static str, &'static [u8])]);

impl Sources {
    pub fn digest(&self) -> Digest {
        self.0.iter().fold(Digest::default(), |digest, (path, bytes)| digest.and(path).and(bytes))
    }

    pub fn unpack(&self, folder: &Path) -> Result<()> {
        self.0.iter().try_for_each(|(path, bytes)| {
            let path = folder.join(path);
            fs::create_dir_all(path.parent().unwrap_or(folder))
                .and_then(|()| fs::write(&path, bytes))
                .with_context(|| unwritable(folder))
        })
    }
}
