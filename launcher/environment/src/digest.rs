//! Names for things, from all that they are made of.

use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use sha2::{Digest as _, Sha256};

use crate::folder;

#[derive(Clone, Default)]
pub struct Digest(Sha256);

impl Digest {
    pub fn and(self, part: impl AsRef<[u8]>) -> Self {
        let part = part.as_ref();
        Self(self.0.chain_update(part.len().to_le_bytes()).chain_update(part))
    }

    pub fn and_path(self, path: &Path) -> Self {
        self.and(path.as_os_str().as_bytes())
    }

    /// A file's bytes. One that cannot be read counts as empty: its reader will say why.
    pub fn and_file(self, path: &Path) -> Self {
        let (mut content, mut buffer) = (Sha256::new(), [0; 1 << 14]);
        if let Some(mut file) = path.is_file().then(|| File::open(path).ok()).flatten() {
            while let Ok(count @ 1..) = file.read(&mut buffer) {
                content.update(&buffer[..count]);
            }
        }
        self.and(content.finalize())
    }

    /// The names and bytes of the wanted files at or under `root`, wherever that is.
    pub fn and_tree(self, root: &Path, is_wanted: impl Fn(&Path) -> bool) -> Self {
        folder::files(root).filter(|file| is_wanted(file)).fold(self, |digest, file| {
            digest.and_path(file.strip_prefix(root).unwrap_or(&file)).and_file(&file)
        })
    }

    pub fn name(&self) -> String {
        hex::encode(&self.0.clone().finalize()[..10])
    }
}
