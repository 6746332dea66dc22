//! Files that are read again when they are saved.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::FileError;

/// Some editors save by moving the file away and then writing a new one.
const LONGEST_SAVE: Duration = Duration::from_millis(200);

/// A value made from files. Each use checks them, so the first use after a save sees it. A save
/// that does not load changes nothing.
pub struct Watched<T> {
    paths: Vec<PathBuf>,
    load: Box<dyn Fn() -> Result<T, FileError> + Send + Sync>,
    state: Mutex<(Vec<Option<Stamp>>, Loaded<T>)>,
}

pub struct Loaded<T> {
    /// The last value that loaded, or else the error that has kept any from loading.
    pub value: Result<Arc<T>, FileError>,
    /// What is wrong with the files as they are now.
    pub error: Option<FileError>,
}

impl<T> Clone for Loaded<T> {
    fn clone(&self) -> Self {
        Self { value: self.value.clone(), error: self.error.clone() }
    }
}

impl<T> Watched<T> {
    /// Loads at once.
    pub fn new(
        paths: impl Into<Vec<PathBuf>>,
        load: impl Fn() -> Result<T, FileError> + Send + Sync + 'static,
    ) -> Self {
        let paths = paths.into();
        let stamps = paths.iter().map(|path| Stamp::of(path)).collect();
        let value = load().map(Arc::new);
        let loaded = Loaded { error: value.as_ref().err().cloned(), value };
        Self { paths, load: Box::new(load), state: Mutex::new((stamps, loaded)) }
    }

    /// The value. It is the same `Arc` until a save loads.
    pub fn get(&self) -> Result<Arc<T>, FileError> {
        self.current().value
    }

    pub fn current(&self) -> Loaded<T> {
        let (known, loaded) = &mut *self.state.lock();
        let stamps: Vec<_> = self.paths.iter().map(|path| Stamp::of(path)).collect();
        let being_saved = (self.paths.iter().zip(&*known).zip(&stamps))
            .any(|((path, was), is)| was.is_some() && is.is_none() && folder_just_changed(path));

        if stamps != *known && !being_saved {
            *known = stamps;
            let value = (self.load)().map(Arc::new);
            loaded.error = value.as_ref().err().cloned();
            if value.is_ok() || loaded.value.is_err() {
                loaded.value = value;
            }
        }
        loaded.clone()
    }
}

#[derive(PartialEq)]
struct Stamp {
    inode: u64,
    length: u64,
    changed: (i64, i64),
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let file = fs::metadata(path).ok()?;
        Some(Self {
            inode: file.ino(),
            length: file.len(),
            changed: (file.ctime(), file.ctime_nsec()),
        })
    }
}

fn folder_just_changed(file: &Path) -> bool {
    let age = || fs::metadata(file.parent()?).ok()?.modified().ok()?.elapsed().ok();
    age().is_some_and(|age| age < LONGEST_SAVE)
}
