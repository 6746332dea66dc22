//! One writer at a time.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::unwritable;

const POLL: Duration = Duration::from_millis(100);

/// The right to write to a part of the cache. Its holder may delete the lock's file.
pub struct CacheLock(File);

impl CacheLock {
    /// Calls `waiting` now and then, for as long as another has the lock.
    pub async fn acquire(path: &Path, mut waiting: impl FnMut()) -> Result<Self> {
        // Polled, because a thread blocked on the lock could not be cancelled.
        loop {
            if let Some(lock) = Self::if_free(path)? {
                return Ok(lock);
            }
            waiting();
            tokio::time::sleep(POLL).await;
        }
    }

    pub fn if_free(path: &Path) -> Result<Option<Self>> {
        let folder = path.parent().unwrap_or(path);
        let file = fs::create_dir_all(folder)
            .and_then(|()| File::options().read(true).append(true).create(true).open(path))
            .with_context(|| unwritable(folder))?;
        match file.try_lock() {
            Ok(()) => Ok((file.metadata()?.nlink() > 0).then_some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_context(|| {
                format!("cannot lock {}; set KITE_CACHE to a local disk", folder.display())
            }),
        }
    }

    /// An empty stdin that keeps the lock held for as long as the child that has it lives.
    pub fn as_stdin(&self) -> io::Result<Stdio> {
        self.0.try_clone().map(Stdio::from)
    }
}
