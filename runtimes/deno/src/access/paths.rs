//! `read` and `write`: which grant a path falls under.
//!
//! That is decided by the path's text alone. The system then resolves it beneath the granted
//! folder's handle, so a link that points outside leads nowhere.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::files::Place;
use crate::wire::{Exception, FileAction};

const WORKSPACE: &str = "$workspace";
const DATA: &str = "$data";

pub struct Folders {
    pub module: PathBuf,
    pub data: PathBuf,
    /// The parts of Kite's home, with their links resolved.
    pub kites: Vec<PathBuf>,
}

pub struct Paths {
    folders: Folders,
    read: Vec<Grant>,
    write: Vec<Grant>,
}

struct Grant {
    written: String,
    root: Root,
    /// The way from the root to what is granted.
    below: PathBuf,
}

enum Root {
    Workspace,
    Data,
    /// A folder that exists, and the name by which handlers know what is granted.
    Fixed {
        folder: PathBuf,
        name: PathBuf,
    },
}

impl Paths {
    pub fn new(read: &[String], write: &[String], folders: Folders) -> Result<Self> {
        let parse = |key, all: &[String], writes| -> Result<Vec<Grant>> {
            let each = all.iter().map(|written| {
                Grant::parse(written, writes, &folders)
                    .with_context(|| format!("`{key}`: {written}"))
            });
            each.collect()
        };
        Ok(Self { read: parse("read", read, false)?, write: parse("write", write, true)?, folders })
    }

    pub fn find(
        &self,
        typed: &Path,
        action: FileAction,
        workspace: Option<&Path>,
    ) -> Result<Place, Exception> {
        let path = normalized(&self.folders.module.join(typed));
        let grants = self.write.iter().chain(self.read.iter().filter(|_| !action.writes()));
        let places = grants.filter_map(|grant| grant.place(&path, &self.folders.data, workspace));
        // The widest grant leaves the most room for links.
        let widest = places.max_by_key(|place| place.within.components().count());
        widest.ok_or_else(|| self.refusal(&path, action, workspace))
    }

    fn refusal(&self, path: &Path, action: FileAction, workspace: Option<&Path>) -> Exception {
        let attempt = format!("{} {}", action.verb(), path.display());
        let Folders { module, data, .. } = &self.folders;
        let roots = [(workspace, WORKSPACE), (Some(data), DATA), (Some(module), ".")];
        let short = roots.into_iter().find_map(|(root, name)| {
            Some(
                Path::new(name)
                    .join(path.strip_prefix(normalized(root?)).ok()?)
                    .components()
                    .collect(),
            )
        });
        let wanted: PathBuf = short.unwrap_or_else(|| path.into());
        let wanted = wanted.to_string_lossy();

        if let Err(why) = Grant::parse(&wanted, action.writes(), &self.folders) {
            return Exception::denied(format!("cannot {attempt}: {why}"));
        }
        let (key, grants) =
            if action.writes() { ("write", &self.write) } else { ("read", &self.read) };
        Exception::not_granted(attempt, key, grants.iter().map(|it| &it.written), &wanted)
    }
}

impl Grant {
    fn parse(written: &str, writes: bool, folders: &Folders) -> Result<Self> {
        let typed = Path::new(written);
        for (name, root) in [(WORKSPACE, Root::Workspace), (DATA, Root::Data)] {
            if let Ok(below) = typed.strip_prefix(name) {
                let stays = below.components().all(|it| matches!(it, Component::Normal(_)));
                ensure!(stays, "a path under {name} cannot hold `..`");
                return Ok(Self { written: written.into(), root, below: below.into() });
            }
        }
        ensure!(
            !written.is_empty() && !written.starts_with(['$', '~']) && !written.contains('*'),
            "write a plain path: a full one, one from the module's folder, or one that starts \
             with {WORKSPACE} or {DATA}"
        );

        let name = normalized(&folders.module.join(typed));
        let (real, module) = (resolved(&name), resolved(&folders.module));
        let overlaps = |other: &PathBuf| real.starts_with(other) || other.starts_with(&real);
        ensure!(
            !(writes && overlaps(&module)),
            "a handler that could change its module's folder could grant itself anything; \
             keep files under {DATA}, which is `context.module.dataDir`"
        );
        ensure!(
            real.starts_with(&module) || !folders.kites.iter().any(overlaps),
            "that would open Kite's home, of which a handler can be granted only its module's \
             folder, {DATA} and its caller's {WORKSPACE}"
        );

        let folder =
            real.ancestors().skip(1).find(|it| it.is_dir()).context("it is in no folder")?;
        let below = real.strip_prefix(folder)?.into();
        Ok(Self {
            written: written.into(),
            root: Root::Fixed { folder: folder.into(), name },
            below,
        })
    }

    fn place(&self, path: &Path, data: &Path, workspace: Option<&Path>) -> Option<Place> {
        let (root, name) = match &self.root {
            Root::Workspace => (workspace?, normalized(&workspace?.join(&self.below))),
            Root::Data => (data, normalized(&data.join(&self.below))),
            Root::Fixed { folder, name } => (folder.as_path(), name.clone()),
        };
        let within = path.strip_prefix(name).ok()?.into();
        Some(Place { root: root.into(), granted: self.below.clone(), within })
    }
}

/// Without `.` and `..`.
fn normalized(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = plain.pop(),
            part => plain.push(part),
        }
    }
    plain
}

/// With the links resolved in as much of it as exists.
fn resolved(path: &Path) -> PathBuf {
    let resolve = |start: &Path| {
        let (real, rest) = (start.canonicalize().ok()?, path.strip_prefix(start).ok()?);
        Some(real.components().chain(rest.components()).collect())
    };
    path.ancestors().find_map(resolve).unwrap_or_else(|| path.into())
}

#[cfg(test)]
mod tests;
