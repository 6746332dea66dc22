//! Reading and writing whole files. A write is all or nothing, and is closed to other users.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::FileError;

/// Far above any file that a person edits.
const MAX_FILE_BYTES: u64 = 8 << 20;

/// The file's text, or `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>, FileError> {
    if fs::metadata(path).is_ok_and(|file| file.len() > MAX_FILE_BYTES) {
        return Err(FileError::new(path, None, "the file is over the limit of 8 MiB"));
    }
    match fs::read_to_string(path) {
        Ok(text) => Ok(Some(text.trim_start_matches('\u{feff}').to_owned())),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            Err(FileError::new(path, None, "the file is not UTF-8; save it again as UTF-8"))
        }
        Err(error) => Err(FileError::io(path, &error)),
    }
}

/// Writes the file unless it exists, and returns whether it did.
pub fn create_new(path: &Path, text: &str) -> Result<bool, FileError> {
    if path.symlink_metadata().is_ok() {
        return Ok(false);
    }
    let create = || stage(path, text)?.persist_noclobber(path).map_err(io::Error::from);
    create().map(|_| true).map_err(|error| FileError::io(path, &error))
}

/// Writes the file in place of any that is there, through a symbolic link if it is one.
pub fn replace(path: &Path, text: &str) -> Result<(), FileError> {
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let replace = || stage(&target, text)?.persist(&target).map_err(io::Error::from);
    replace().map(drop).map_err(|error| FileError::io(path, &error))
}

fn stage(path: &Path, text: &str) -> io::Result<NamedTempFile> {
    let folder = path.parent().ok_or(ErrorKind::InvalidFilename)?;
    fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    Ok(file)
}
