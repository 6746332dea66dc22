//! The cache's two safeguards: folders that count only when whole, and one writer at a time.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};

use super::{Report, Step};

const SEAL: &str = ".complete";
const LOCK_POLL: Duration = Duration::from_millis(100);

/// A folder that is filled in place and then sealed.
///
/// Filling it elsewhere and renaming would not do: conda writes the folder's path into its files.
pub(super) struct Slot(PathBuf);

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

    pub fn is_sealed(&self) -> bool {
        self.0.join(SEAL).exists()
    }

    /// Removes what an earlier attempt left, the seal first in case this is interrupted too.
    pub async fn clear(&self) -> Result<()> {
        let remove = async {
            allow_missing(tokio::fs::remove_file(self.0.join(SEAL)).await)?;
            allow_missing(tokio::fs::remove_dir_all(&self.0).await)
        };
        remove.await.with_context(|| unwritable(&self.0))
    }

    pub async fn seal(&self) -> Result<()> {
        tokio::fs::write(self.0.join(SEAL), "").await.with_context(|| unwritable(&self.0))
    }
}

/// The right to write to the cache.
pub(super) struct CacheLock(File);

impl CacheLock {
    pub async fn acquire(cache: &Path, report: &mut Report<'_>) -> Result<Self> {
        let file = fs::create_dir_all(cache)
            .and_then(|()| {
                let path = cache.join("provision.lock");
                File::options().read(true).append(true).create(true).open(path)
            })
            .with_context(|| unwritable(cache))?;
        // Polled, because a thread blocked on the lock could not be cancelled.
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Self(file)),
                Err(TryLockError::WouldBlock) => report.begin(Step::Waiting),
                Err(TryLockError::Error(error)) => {
                    return Err(error).with_context(|| {
                        format!("cannot lock {}; set KITE_CACHE to a local disk", cache.display())
                    });
                }
            }
            tokio::time::sleep(LOCK_POLL).await;
        }
    }

    /// An empty stdin that keeps the lock held for as long as the child that has it lives.
    pub fn as_stdin(&self) -> io::Result<Stdio> {
        self.0.try_clone().map(Stdio::from)
    }
}

pub(super) fn unwritable(path: &Path) -> String {
    format!(
        "cannot write to {}; check its permissions and free space, or set KITE_CACHE to another \
         folder",
        path.display()
    )
}

fn allow_missing(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other,
    }
}
