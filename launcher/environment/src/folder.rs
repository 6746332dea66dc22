//! Reading a module's folder.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use kite_home::FileError;
use toml_edit::DocumentMut;
use walkdir::{DirEntry, WalkDir};

use crate::Installer;

const MADE_BY_TOOLS: [&str; 3] = ["node_modules", "__pycache__", "venv"];
/// Deeper down, these are names for code.
const MADE_AT_THE_TOP: [&str; 2] = ["target", "build"];

/// The files at or under `root`, in a fixed order, without what is hidden or made by tools.
pub fn files(root: &Path) -> impl Iterator<Item = PathBuf> {
    let is_source = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_made = MADE_BY_TOOLS.contains(&&*name)
            || name.ends_with(".egg-info")
            || (entry.depth() == 1 && MADE_AT_THE_TOP.contains(&&*name));
        entry.depth() == 0 || !(name.starts_with('.') || is_made)
    };
    let walk = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    let entries = walk.filter_entry(is_source).flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path)
}

pub fn has_ending(file: &Path, endings: &[&str]) -> bool {
    file.extension().is_some_and(|found| endings.iter().any(|ending| found == *ending))
}

/// Whether a file with one of these endings holds `name`.
pub fn mentions(folder: &Path, endings: &[&str], name: &str) -> bool {
    let code = files(folder).filter(|file| has_ending(file, endings));
    code.flat_map(fs::read).any(|bytes| String::from_utf8_lossy(&bytes).contains(name))
}

/// The one file in `folder` that a packer has left.
pub fn packed(folder: &Path, ending: &str) -> Option<PathBuf> {
    let entries = fs::read_dir(folder).ok()?.flatten();
    entries.map(|entry| entry.path()).find(|file| has_ending(file, &[ending]))
}

pub fn read_toml(path: &Path) -> Result<Option<DocumentMut>, FileError> {
    let parse = |text: String| {
        text.parse().map_err(|error: toml_edit::TomlError| {
            let breaks = |start| text.bytes().take(start).filter(|&byte| byte == b'\n').count();
            let line = error.span().map(|span| breaks(span.start) + 1);
            FileError::new(path, line, format!("this is not TOML: {}", error.message().trim()))
        })
    };
    kite_home::read_text(path)?.map(parse).transpose()
}

impl Installer<'_> {
    /// Runs `read` on the module's folder, off the threads that other modules need.
    pub(crate) async fn survey<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Path) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let folder = self.folder.canonicalize()?;
        tokio::task::spawn_blocking(move || read(&folder)).await?
    }
}
