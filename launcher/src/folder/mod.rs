//! Finds the tools and hooks in a module's folder.

mod hooks;
mod tools;

use std::path::{Path, PathBuf};

use kite_home::FileError;
use kite_protocol::layout::Layout;
use walkdir::{DirEntry, WalkDir};

use crate::manifest::{Manifest, Runtime};

/// A tool with a fault is left out, and the fault returned beside the layout. A hook's fault is the
/// module's, since a hook may be a guard.
pub fn read(file: &Path, manifest: &Manifest) -> Result<(Layout, Vec<FileError>), FileError> {
    let folder = file.parent().unwrap_or(file);
    let (tools, faults) = tools::read(&folder.join("tools"), manifest.runtime);
    let layout = Layout {
        folder: folder.to_owned(),
        name: manifest.display_name.clone(),
        version: manifest.version.clone(),
        module_type: manifest.kind.map(|kind| kind.to_string()),
        tools,
        hooks: hooks::read(file, &folder.join("hooks"), manifest)?,
        settings: manifest.settings.clone().map(kite_schema::expand),
        sandbox: manifest.sandbox.clone().unwrap_or_default(),
    };
    Ok((layout, faults))
}

/// What is in a folder, but for hidden files.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let walk = WalkDir::new(folder).min_depth(1).max_depth(1).sort_by_file_name();
    let shown = walk.into_iter().flatten().filter(|entry| !is_hidden(entry));
    shown.map(DirEntry::into_path).collect()
}

pub fn is_hidden(entry: &DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b".")
}

/// The one file `<stem>.<ending>` among `files` that the runtime can run. Code in another language
/// is a mistake, unless it lies beside such a file.
fn handler(files: &[PathBuf], stem: &str, runtime: Runtime) -> Result<Option<PathBuf>, FileError> {
    let is_named = |file: &&PathBuf| file.file_stem().is_some_and(|it| it == stem);
    let code = files.iter().filter(is_named).filter(|file| Runtime::of(file).is_some());
    let (fitting, foreign): (Vec<_>, Vec<_>) = code.partition(|file| runtime.runs(file));
    match (fitting.as_slice(), foreign.first()) {
        ([], None) => Ok(None),
        ([only], _) => Ok(Some(only.to_path_buf())),
        ([first, second, ..], _) => {
            let message = format!("{} is there too; keep one of the two", second.display());
            Err(FileError::new(first, None, message))
        }
        ([], Some(file)) => {
            let (ending, other) = (runtime.endings()[0], Runtime::of(file).unwrap_or_default());
            let message = format!(
                "this module's runtime is {runtime}; write {stem}.{ending}, or set `runtime: \
                 {other}` in module.md"
            );
            Err(FileError::new(file, None, message))
        }
    }
}

#[cfg(test)]
mod tests;
