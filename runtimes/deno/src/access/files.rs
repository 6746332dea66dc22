//! What can be done to a file, once its grant is found.

use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use cap_std::ambient_authority;
use cap_std::fs::{Dir, File, OpenOptions, OpenOptionsExt};
use rustix::fs::OFlags;
use serde_json::{Value, json};

use crate::wire::{Exception, FileAction, MAX_BYTES, Reply};

/// The path `root/granted/within`.
pub struct Place {
    pub root: PathBuf,
    pub granted: PathBuf,
    pub within: PathBuf,
}

impl Place {
    /// The folder that cannot be left, and the path from there.
    fn open(&self, creates: bool) -> io::Result<(Dir, PathBuf)> {
        let root = Dir::open_ambient_dir(&self.root, ambient_authority())?;
        let granted: PathBuf =
            Path::new(".").components().chain(self.granted.components()).collect();
        if self.within.as_os_str().is_empty() {
            return Ok((root, granted));
        }
        if creates {
            root.create_dir_all(&granted)?;
        }
        Ok((root.open_dir(granted)?, self.within.clone()))
    }
}

impl FileAction {
    pub fn writes(self) -> bool {
        !matches!(self, Self::Read | Self::List | Self::Stat)
    }

    pub fn verb(self) -> &'static str {
        match self {
            Self::Read | Self::Stat => "read",
            Self::List => "list",
            Self::Write | Self::Append => "write",
            Self::MakeFolder => "create",
            Self::Remove | Self::RemoveAll => "remove",
        }
    }
}

pub fn act(place: &Place, action: FileAction, bytes: &[u8]) -> io::Result<Reply> {
    use FileAction::*;
    let (folder, path) = place.open(matches!(action, Write | Append | MakeFolder))?;
    let mut reply = Reply::default();
    match action {
        Read => reply.bytes = read(&folder, &path)?,
        List => reply.value = list(&folder, &path)?,
        Stat => reply.value = stat(&folder, &path)?,
        Write | Append => write(&folder, &path, bytes, action == Append)?,
        MakeFolder => folder.create_dir_all(path)?,
        Remove | RemoveAll if !folder.symlink_metadata(&path)?.is_dir() => {
            folder.remove_file(path)?
        }
        Remove => folder.remove_dir(path)?,
        RemoveAll => folder.remove_dir_all(path)?,
    }
    Ok(reply)
}

pub fn read(folder: &Dir, path: &Path) -> io::Result<Vec<u8>> {
    let file = open_regular(folder, path, OpenOptions::new().read(true))?;
    let mut bytes = Vec::new();
    file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_BYTES { Err(ErrorKind::FileTooLarge.into()) } else { Ok(bytes) }
}

fn write(folder: &Dir, path: &Path, bytes: &[u8], append: bool) -> io::Result<()> {
    // If this fails, opening the file tells the cause better.
    let _ = path.parent().map(|parent| folder.create_dir_all(parent));
    let mut options = OpenOptions::new();
    options.create(true).write(true).append(append).truncate(!append);
    open_regular(folder, path, &mut options)?.write_all(bytes)
}

/// Opening a FIFO in the usual way would wait for its other end.
fn open_regular(folder: &Dir, path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    let file =
        folder.open_with(path, options.custom_flags(OFlags::NONBLOCK.bits().cast_signed()))?;
    file.metadata()?.is_file().then_some(file).ok_or_else(|| io::Error::other("it is not a file"))
}

fn list(folder: &Dir, path: &Path) -> io::Result<Value> {
    let entries = folder.read_dir(path)?.map(|entry| {
        let entry = entry?;
        let kind = entry.file_type()?;
        Ok(json!({
            "name": entry.file_name().to_string_lossy(),
            "isFile": kind.is_file(),
            "isDirectory": kind.is_dir(),
            "isSymlink": kind.is_symlink(),
        }))
    });
    entries.collect()
}

fn stat(folder: &Dir, path: &Path) -> io::Result<Value> {
    let found = folder.metadata(path)?;
    let modified = found.modified()?.into_std().duration_since(UNIX_EPOCH).unwrap_or_default();
    Ok(json!({
        "isFile": found.is_file(),
        "isDirectory": found.is_dir(),
        "size": found.len(),
        "mtime": modified.as_secs_f64() * 1000.0,
    }))
}

/// cap-std's own refusal has no number.
pub fn is_escape(error: &io::Error) -> bool {
    error.kind() == ErrorKind::PermissionDenied && error.raw_os_error().is_none()
}

pub fn explain(error: io::Error, action: FileAction, path: &Path) -> Exception {
    let cannot = format!("cannot {} {}", action.verb(), path.display());
    match error.kind() {
        _ if is_escape(&error) => Exception::denied(format!(
            "{cannot}: a link there leads out of what module.md grants; grant and use its target"
        )),
        ErrorKind::FileTooLarge => Exception::too_large(path.display()),
        ErrorKind::NotFound => Exception::new("NotFound", format!("{cannot}: it does not exist")),
        _ => Exception::new("Error", format!("{cannot}: {error}")),
    }
}
