//! The files that a module runs from, so that a save of one can be told from other writes.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use kite_protocol::layout::TOOL_FILE;
use walkdir::{DirEntry, WalkDir};

use crate::folder::is_hidden;
use crate::manifest::{self, Runtime};

/// Far above a module's own code. What lies beyond is not watched.
const MAX_ENTRIES: usize = 10_000;
const MANIFESTS: [&str; 6] = [
    manifest::FILE,
    TOOL_FILE,
    "package-lock.json",
    "pyproject.toml",
    "package.json",
    "Cargo.toml",
];
const NOT_SOURCE: [&str; 3] = ["node_modules", "target", "__pycache__"];
const READ_BY_OTHERS: [&str; 2] = ["permissions", "skills"];

/// Stands for the names and content of a module's sources. Times are left out, or a module that
/// compiles itself at each start would restart for ever.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Fingerprint(u64);

impl Fingerprint {
    pub fn of(folder: &Path) -> Self {
        let mut hasher = DefaultHasher::new();
        for entry in walk(folder).filter(|it| it.file_type().is_file() && is_source(it.path())) {
            (entry.path(), std::fs::read(entry.path()).ok()).hash(&mut hasher);
        }
        Self(hasher.finish())
    }
}

pub fn is_source(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default();
    let is_list = |start: &str| name.to_string_lossy().starts_with(start);
    let is_for_pip = file.extension().is_some_and(|it| it == "txt")
        && (is_list("requirements") || is_list("constraints"));
    is_for_pip
        || Runtime::of(file).is_some()
        || MANIFESTS.iter().any(|it| name.eq_ignore_ascii_case(it))
}

/// The folders that may hold sources.
pub fn folders(folder: &Path) -> impl Iterator<Item = PathBuf> {
    walk(folder).filter(|entry| entry.file_type().is_dir()).map(DirEntry::into_path)
}

fn walk(folder: &Path) -> impl Iterator<Item = DirEntry> {
    let is_own = |entry: &DirEntry| {
        let is_among = |names: &[&str]| names.iter().any(|name| entry.file_name() == *name);
        let is_foreign = is_hidden(entry)
            || is_among(&NOT_SOURCE)
            || (entry.depth() == 1 && is_among(&READ_BY_OTHERS))
            || (entry.file_type().is_dir() && entry.path().join("pyvenv.cfg").exists());
        entry.depth() == 0 || !is_foreign
    };
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name();
    walk.into_iter().filter_entry(is_own).flatten().take(MAX_ENTRIES)
}
