//! Folders that count only when whole.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

const SEAL: &str = ".complete";

/// A folder that is filled in place and then sealed.
///
/// Filling it elsewhere and renaming would not do: conda and pip write the folder's path into
/// its files.
pub struct Slot(PathBuf);

impl Slot {
    pub fn new(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn into_path(self) -> PathBuf {
        self.0
    }

    pub fn seal_file(&self) -> PathBuf {
        self.0.join(SEAL)
    }

    pub fn is_sealed(&self) -> bool {
        self.seal_file().exists()
    }

    /// Removes what an earlier attempt left, the seal first in case this is interrupted too.
    pub async fn clear(&self) -> Result<()> {
        let remove = async {
            allow_missing(tokio::fs::remove_file(self.seal_file()).await)?;
            allow_missing(tokio::fs::remove_dir_all(&self.0).await)
        };
        remove.await.with_context(|| unwritable(&self.0))
    }

    pub async fn seal(&self) -> Result<()> {
        tokio::fs::write(self.seal_file(), "").await.with_context(|| unwritable(&self.0))
    }
}

/// What to say when a write to the cache fails.
pub fn unwritable(path: &Path) -> String {
    format!(
        "cannot write to {}; check its permissions and free space, or set KITE_CACHE to another \
         folder",
        path.display()
    )
}

/// Takes the removal of what is not there for a success.
pub fn allow_missing(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other,
    }
}
