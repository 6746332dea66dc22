use std::fs::{File, TryLockError};
use std::path::Path;

use crate::FileError;

/// Sole use of something, for as long as this value or its process lives.
#[derive(Debug)]
pub struct Lock {
    _file: File,
}

impl Lock {
    /// `None` if another process holds it.
    pub fn take(path: &Path) -> Result<Option<Self>, FileError> {
        let file = File::create(path).map_err(|error| FileError::io(path, &error))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { _file: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(FileError::io(path, &error)),
        }
    }
}
