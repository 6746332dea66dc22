//! Where things are kept: `modules/<shelf>/<digest>/` in the cache.
//!
//! Each folder has a writers' lock beside it. Its users share a lock on its seal, whose time is
//! that of the last use. Whoever adds a folder first removes those that nobody uses any more.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use kite_cache::{CacheLock, Slot, unwritable};

use crate::digest::Digest;
use crate::{Installed, Installer, folder};

const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const KEPT_ON_A_SHELF: usize = 50;
const LOCK: &str = "lock";

/// A whole folder, which is in use for as long as this is kept.
pub struct Shelved {
    pub path: PathBuf,
    seal: File,
}

/// A folder that this process alone may write to.
pub struct Writable {
    slot: Slot,
    pub lock: CacheLock,
}

pub enum Claim {
    Ready(Shelved),
    Empty(Writable),
}

impl Shelved {
    pub fn find(slot: &Slot) -> Option<Self> {
        let seal = File::open(slot.seal_file()).ok()?;
        seal.try_lock_shared().ok()?;
        // A cache that cannot be written is not swept either.
        let _ = seal.set_modified(SystemTime::now());
        // It may have been swept before the lock was had.
        slot.is_sealed().then(|| Self { path: slot.path().to_owned(), seal })
    }

    pub fn with_file(self, path: impl AsRef<Path>) -> Installed {
        Installed { path: self.path.join(path), _shelved: Some(self) }
    }
}

impl Drop for Shelved {
    fn drop(&mut self) {
        let _ = self.seal.set_modified(SystemTime::now());
    }
}

impl Writable {
    pub fn path(&self) -> &Path {
        self.slot.path()
    }

    pub async fn empty(&self) -> Result<()> {
        self.slot.clear().await?;
        fs::create_dir(self.path()).with_context(|| unwritable(self.path()))
    }

    pub async fn seal(&self) -> Result<Shelved> {
        fs::create_dir_all(self.path()).with_context(|| unwritable(self.path()))?;
        self.slot.seal().await?;
        Shelved::find(&self.slot).with_context(|| unwritable(self.path()))
    }
}

impl Installer<'_> {
    /// By the cache's real path, since tools write it into what they make.
    pub(crate) fn slot(&self, shelf: &str, digest: &Digest) -> Result<Slot> {
        let cache = fs::create_dir_all(self.cache).and_then(|()| self.cache.canonicalize());
        let cache = cache.with_context(|| unwritable(self.cache))?;
        Ok(Slot::new(cache.join("modules").join(shelf).join(digest.name())))
    }

    /// The folder if it is whole and `is_sound`, or else the turn to fill it.
    pub(crate) async fn claim(
        &self,
        slot: Slot,
        is_sound: impl Fn(&Path) -> bool,
    ) -> Result<Claim> {
        let find = |slot: &Slot| Shelved::find(slot).filter(|it| is_sound(&it.path));
        if let Some(shelved) = find(&slot) {
            return Ok(Claim::Ready(shelved));
        }
        let writable = self.take_turn(slot).await?;
        // Whoever had the turn before may have filled it.
        if let Some(shelved) = find(&writable.slot) {
            return Ok(Claim::Ready(shelved));
        }
        sweep(&self.cache.join("modules")).await;
        writable.empty().await?;
        Ok(Claim::Empty(writable))
    }

    pub(crate) async fn take_turn(&self, slot: Slot) -> Result<Writable> {
        let mut news = Some("waiting for another install");
        let waiting = || news.take().into_iter().for_each(self.say);
        let lock = CacheLock::acquire(&slot.path().with_extension(LOCK), waiting).await?;
        Ok(Writable { slot, lock })
    }
}

/// What cannot be removed now is tried again the next time.
async fn sweep(shelves: &Path) {
    let inside = |folder: &Path| -> Vec<_> {
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
    };
    for shelf in inside(shelves) {
        let locks = inside(&shelf).into_iter().filter(|file| folder::has_ending(file, &[LOCK]));
        let mut slots: Vec<_> = locks.map(|lock| Slot::new(lock.with_extension(""))).collect();
        slots.sort_by_cached_key(|slot| Reverse(last_use(slot)));
        for (rank, slot) in slots.into_iter().enumerate() {
            let _ = remove_if_unwanted(&slot, rank).await;
        }
    }
}

async fn remove_if_unwanted(slot: &Slot, rank: usize) -> Result<()> {
    let is_recent = |used: SystemTime| used.elapsed().unwrap_or_default() < KEPT_FOR;
    let is_wanted = || rank < KEPT_ON_A_SHELF && last_use(slot).is_some_and(is_recent);
    let lock_file = slot.path().with_extension(LOCK);
    if is_wanted() {
        return Ok(());
    }
    let _lock = CacheLock::if_free(&lock_file)?.context("it is being filled")?;
    let seal = File::open(slot.seal_file()).ok();
    seal.iter().try_for_each(File::try_lock)?;
    if !is_wanted() {
        slot.clear().await?;
        fs::remove_file(lock_file)?;
    }
    Ok(())
}

fn last_use(slot: &Slot) -> Option<SystemTime> {
    slot.seal_file().metadata().and_then(|seal| seal.modified()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn installer(cache: &Path) -> Installer<'_> {
        Installer { cache, folder: cache, variables: Vec::new(), say: &|_| (), log: &|_| () }
    }

    async fn claim(cache: &Path, name: &str) -> Claim {
        let slot = installer(cache).slot("things", &Digest::default().and(name)).unwrap();
        installer(cache).claim(slot, |_| true).await.unwrap()
    }

    async fn begin(cache: &Path, name: &str) -> Writable {
        let Claim::Empty(writable) = claim(cache, name).await else { panic!("{name} is there") };
        fs::write(writable.path().join(name), "").unwrap();
        writable
    }

    fn age(folder: &Path) {
        let seal = File::open(Slot::new(folder.into()).seal_file()).unwrap();
        seal.set_modified(SystemTime::now() - KEPT_FOR).unwrap();
    }

    #[tokio::test]
    async fn a_second_writer_waits_and_then_finds_the_work_done() {
        let cache = tempfile::tempdir().unwrap();
        let first = begin(cache.path(), "a").await;
        let finish = async move { drop(first.seal().await.unwrap()) };
        let (second, ()) = tokio::join!(claim(cache.path(), "a"), finish);
        assert!(matches!(second, Claim::Ready(it) if it.path.join("a").exists()));
    }

    #[tokio::test]
    async fn a_sweep_takes_only_the_forgotten_and_the_abandoned() {
        let cache = tempfile::tempdir().unwrap();
        let fill = async |name| begin(cache.path(), name).await.seal().await.unwrap();
        let recent = fill("recent").await.path.clone();
        let forgotten = fill("forgotten").await.path.clone();
        let running = fill("running").await;
        let filling = begin(cache.path(), "filling").await;
        let abandoned = begin(cache.path(), "abandoned").await.path().to_owned();
        age(&forgotten);
        age(&running.path);

        fill("new").await;
        assert!(recent.exists() && running.path.exists() && filling.path().exists());
        for gone in [forgotten, abandoned] {
            assert!(!gone.exists() && !gone.with_extension(LOCK).exists(), "{gone:?}");
        }
    }

    #[tokio::test]
    async fn a_shelf_is_bounded() {
        let cache = tempfile::tempdir().unwrap();
        for number in 0..KEPT_ON_A_SHELF + 10 {
            begin(cache.path(), &number.to_string()).await.seal().await.unwrap();
        }
        let entries = fs::read_dir(cache.path().join("modules/things")).unwrap().count();
        assert_eq!(entries, 2 * (KEPT_ON_A_SHELF + 1));
    }
}
