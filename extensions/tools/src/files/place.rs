//! A path within a folder that it cannot leave.
//!
//! Every access goes through the folder's handle, and the system resolves it beneath that. So a
//! link that points outside leads nowhere, even one that is put there after a check.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, File, OpenOptions, OpenOptionsExt};
use kite_protocol::RpcError;
use nix::libc::O_NONBLOCK;

use crate::tool::{Call, Result, failed, head};

pub struct Place {
    pub root: Dir,
    pub path: PathBuf,
}

impl Place {
    /// A place in the workspace, or else in the folder of a skill that the context may use.
    pub async fn readable(call: &Call, typed: &str) -> Result<Self> {
        let workspace = &call.context.workspace;
        if let Some(path) = within(workspace, typed) {
            return Self::open(workspace, path, typed);
        }
        for skill in call.toolbox().await?.skills.iter().filter(|skill| !skill.ask) {
            if Path::new(typed).starts_with(&skill.skill.folder)
                && let Some(folder) = call.folder_of(skill)
                && let Some(path) = within(folder, typed)
            {
                return Self::open(folder, path, typed);
            }
        }
        Err(outside(typed))
    }

    pub fn check_folder(&self, typed: &str) -> Result<()> {
        self.root.open_dir(&self.path).map(drop).map_err(about(typed))
    }

    fn open(root: &Path, path: PathBuf, typed: &str) -> Result<Self> {
        let root = Dir::open_ambient_dir(root, ambient_authority()).map_err(about(typed))?;
        Ok(Self { root, path })
    }
}

/// `typed` as a path from `root`, unless it plainly lies elsewhere.
pub fn within(root: &Path, typed: &str) -> Option<PathBuf> {
    let typed = Path::new(typed);
    if typed.is_relative() {
        return (!typed.starts_with("~")).then(|| Path::new(".").join(typed));
    }
    // A command's `pwd` gives the root with its links resolved.
    let rest = typed.strip_prefix(root).ok();
    let rest = rest.or_else(|| typed.strip_prefix(root.canonicalize().ok()?).ok())?;
    Some(Path::new(".").join(rest))
}

/// Opens a regular file. Opening a FIFO in the usual way would wait for a writer.
pub fn open_file(root: &Dir, path: &Path) -> io::Result<File> {
    let file = root.open_with(path, OpenOptions::new().read(true).custom_flags(O_NONBLOCK))?;
    match file.metadata()?.file_type() {
        kind if kind.is_file() => Ok(file),
        kind if kind.is_dir() => Err(ErrorKind::IsADirectory.into()),
        _ => Err(io::Error::other("it is not a regular file")),
    }
}

pub fn outside(typed: &str) -> RpcError {
    let typed = head(typed, 300);
    RpcError::forbidden(format!("{typed} leads outside the workspace; use a path within it"))
}

/// Words an error about the path that was typed.
pub fn about(typed: &str) -> impl Fn(io::Error) -> RpcError {
    let typed = head(typed, 300);
    move |error| match error.kind() {
        // cap-std's own refusal has no number.
        ErrorKind::PermissionDenied if error.raw_os_error().is_none() => outside(typed),
        ErrorKind::NotFound => failed(format!("there is no {typed}; `ls` shows what there is")),
        ErrorKind::IsADirectory => failed(format!("{typed} is a folder; name a file in it")),
        _ => failed(format!("{typed}: {error}")),
    }
}
