//! Changes to a workspace that are all made, or all taken back.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions};
use tokio::sync::Mutex;

use super::place::{about, open_file, outside, within};
use crate::tool::{Result, blocking, failed};

const MAX_FILE_BYTES: u64 = 4 << 20;

/// A model's parallel edits of one file must each see the last. Workspaces share these by hash.
static TURNS: [Mutex<()>; 64] = [const { Mutex::const_new(()) }; 64];

pub struct Transaction {
    workspace: PathBuf,
    root: Dir,
    steps: Vec<Step>,
}

enum Step {
    MadeFolder(PathBuf),
    MadeFile(PathBuf),
    Kept { backup: PathBuf, of: PathBuf },
}

impl Transaction {
    /// Takes back what `change` did if it fails.
    pub async fn run(
        workspace: PathBuf,
        change: impl FnOnce(&mut Self) -> Result + Send + 'static,
    ) -> Result {
        let mut hasher = DefaultHasher::new();
        workspace.hash(&mut hasher);
        let turn = TURNS[hasher.finish() as usize % TURNS.len()].lock().await;
        blocking(move || {
            let _turn = turn;
            let root = Dir::open_ambient_dir(&workspace, ambient_authority()).map_err(failed)?;
            let mut transaction = Self { workspace, root, steps: Vec::new() };
            let outcome = change(&mut transaction);
            transaction.finish(outcome.is_ok());
            outcome
        })
        .await
    }

    pub fn exists(&self, typed: &str) -> Result<bool> {
        Ok(self.root.symlink_metadata(self.path(typed)?).is_ok())
    }

    pub fn read(&self, typed: &str) -> Result<String> {
        let file = open_file(&self.root, &self.path(typed)?).map_err(about(typed))?;
        let mut bytes = Vec::new();
        file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(about(typed))?;
        check_size(typed, bytes.len())?;
        String::from_utf8(bytes)
            .map_err(|_| failed(format!("{typed} is not UTF-8 text, so it cannot be edited")))
    }

    /// Makes the folders that are missing, and writes through a link that stays within.
    pub fn write(&mut self, typed: &str, content: &str) -> Result<()> {
        check_size(typed, content.len())?;
        self.put(&self.path(typed)?, content).map_err(about(typed))
    }

    /// Of a link, removes the link.
    pub fn remove(&mut self, typed: &str) -> Result<()> {
        let path = self.path(typed)?;
        self.keep(&path).and_then(|()| self.root.remove_file(&path)).map_err(about(typed))
    }

    pub fn rename(&mut self, from: &str, to: &str) -> Result<()> {
        let (old, new) = (self.path(from)?, self.path(to)?);
        let linked = self.make_folders(&new);
        linked.and_then(|()| self.root.hard_link(old, &self.root, &new)).map_err(about(to))?;
        self.steps.push(Step::MadeFile(new));
        self.remove(from)
    }

    fn path(&self, typed: &str) -> Result<PathBuf> {
        within(&self.workspace, typed).ok_or_else(|| outside(typed))
    }

    /// A reader sees the old file or the new one, and never a part.
    fn put(&mut self, path: &Path, content: &str) -> io::Result<()> {
        self.make_folders(path)?;
        let (path, old) = match self.root.metadata(path) {
            Ok(old) if old.is_dir() => return Err(ErrorKind::IsADirectory.into()),
            Ok(old) => (self.root.canonicalize(path)?, Some(old)),
            Err(error) if error.kind() == ErrorKind::NotFound => (path.to_owned(), None),
            Err(error) => return Err(error),
        };
        let staged = beside(&path);
        let mut file =
            self.root.open_with(&staged, OpenOptions::new().write(true).create_new(true))?;
        self.steps.push(Step::MadeFile(staged.clone()));
        file.write_all(content.as_bytes())?;
        file.sync_all()?;
        if let Some(old) = old {
            file.set_permissions(old.permissions())?;
        }
        if self.root.symlink_metadata(&path).is_ok() {
            self.keep(&path)?;
        } else {
            self.steps.push(Step::MadeFile(path.clone()));
        }
        self.root.rename(staged, &self.root, path)
    }

    fn make_folders(&mut self, file: &Path) -> io::Result<()> {
        let mut folder = PathBuf::new();
        for part in file.parent().into_iter().flatten() {
            folder.push(part);
            if !self.root.try_exists(&folder)? {
                self.root.create_dir(&folder)?;
                self.steps.push(Step::MadeFolder(folder.clone()));
            }
        }
        Ok(())
    }

    fn keep(&mut self, path: &Path) -> io::Result<()> {
        if self.root.symlink_metadata(path)?.is_dir() {
            return Err(ErrorKind::IsADirectory.into());
        }
        let backup = beside(path);
        self.root.hard_link(path, &self.root, &backup)?;
        self.steps.push(Step::Kept { backup, of: path.to_owned() });
        Ok(())
    }

    fn finish(self, succeeded: bool) {
        let root = &self.root;
        for step in self.steps.into_iter().rev() {
            let done = match step {
                Step::Kept { backup, .. } if succeeded => root.remove_file(backup),
                _ if succeeded => Ok(()),
                Step::Kept { backup, of } => root.rename(backup, root, of),
                Step::MadeFile(file) => root.remove_file(file),
                Step::MadeFolder(folder) => root.remove_dir(folder),
            };
            if let Some(error) = done.err().filter(|it| it.kind() != ErrorKind::NotFound) {
                tracing::warn!("cannot tidy {}: {error}", self.workspace.display());
            }
        }
    }
}

fn beside(path: &Path) -> PathBuf {
    path.with_file_name(format!(".kite-{:016x}", rand::random::<u64>()))
}

fn check_size(typed: &str, bytes: usize) -> Result<()> {
    if bytes as u64 > MAX_FILE_BYTES {
        return Err(failed(format!("{typed} is over the limit of 4 MiB; use `exec` for it")));
    }
    Ok(())
}
