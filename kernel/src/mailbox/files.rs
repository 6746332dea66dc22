//! Copies of the files that come and go: into a workspace, and into the outbox.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions};
use kite_protocol::media::{MAX_FILE_BYTES, Media, MediaKind, TOO_LARGE};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

/// The folder in a workspace.
const ATTACHMENTS: &str = "attachments";
const MAX_ATTACHMENTS_BYTES: u64 = 256 << 20;
const MAX_ATTACHMENTS: usize = 1000;

/// Returns the copy, with a path from `workspace`. A file that comes again gets the same path.
///
/// Commands can leave links in a workspace, so all goes through a handle that cannot leave it.
pub fn attach(media: &Media, workspace: &Path) -> io::Result<Media> {
    let bytes = read(&media.path)?;
    fs::create_dir_all(workspace)?;
    let root = Dir::open_ambient_dir(workspace, ambient_authority())?;
    root.create_dir_all(ATTACHMENTS)?;
    let folder = root.open_dir(ATTACHMENTS)?;
    make_room(&folder, bytes.len() as u64)?;

    let name = format!("{}-{}", hex::encode(&Sha256::digest(&bytes)[..4]), media.plain_name());
    let partial = format!(".{:016x}", rand::random::<u64>());
    let file = folder.open_with(&partial, OpenOptions::new().write(true).create_new(true))?;
    write(file.into_std(), &bytes)?;
    folder.rename(&partial, &folder, &name)?;
    folder.open(".")?.sync_all()?;
    Ok(copy_of(media, Path::new(ATTACHMENTS).join(name)))
}

/// Removes the oldest files, until one more of this size is within the limits.
fn make_room(folder: &Dir, mut bytes: u64) -> io::Result<()> {
    let files = folder.entries()?.filter_map(|entry| {
        let entry = entry.ok()?;
        let about = entry.metadata().ok().filter(|about| about.is_file())?;
        Some((about.modified().ok()?, about.len(), entry.file_name()))
    });
    let mut files: Vec<_> = files.collect();
    files.sort_unstable();
    for (count, (_, size, name)) in (2..).zip(files.into_iter().rev()) {
        bytes = bytes.saturating_add(size);
        if bytes > MAX_ATTACHMENTS_BYTES || count > MAX_ATTACHMENTS {
            folder.remove_file(name)?;
        }
    }
    Ok(())
}

/// A letter's own copy of a file. It has a folder to itself, so that it can keep its name.
pub struct Enclosure {
    /// With a path from the outbox's folder, since a home can be moved.
    pub media: Media,
    folder: TempDir,
}

impl Enclosure {
    /// The copy goes when this is dropped, unless it is kept.
    pub fn new(media: &Media, outbox: &Path) -> io::Result<Self> {
        let bytes = read(&media.path)?;
        fs::create_dir_all(outbox)?;
        let folder = TempDir::with_prefix_in("", outbox)?;
        let path = folder.path().join(media.plain_name());
        write(File::create(&path)?, &bytes)?;
        for parent in [folder.path(), outbox] {
            File::open(parent)?.sync_all()?;
        }
        let path = path.strip_prefix(outbox).map_err(io::Error::other)?;
        Ok(Self { media: copy_of(media, path.into()), folder })
    }

    pub fn keep(mut self) {
        self.folder.disable_cleanup(true);
    }
}

/// Removes the enclosures of a letter that has left the queue.
pub fn discard(outbox: &Path, enclosed: &[Media]) {
    for folder in enclosed.iter().filter_map(|media| media.path.parent()) {
        remove(&outbox.join(folder));
    }
}

/// Removes the enclosures that a crash left without a letter.
pub fn discard_all_but(outbox: &Path, enclosed: &[Media]) {
    for entry in fs::read_dir(outbox).into_iter().flatten().flatten() {
        if !enclosed.iter().any(|media| media.path.starts_with(entry.file_name())) {
            remove(&entry.path());
        }
    }
}

fn remove(folder: &Path) {
    if let Err(error) = fs::remove_dir_all(folder) {
        tracing::warn!("cannot remove {}: {error}", folder.display());
    }
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    if !path.is_absolute() {
        return Err(io::Error::other("its `path` is not absolute"));
    }
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    let size = File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if size as u64 > MAX_FILE_BYTES { Err(io::Error::other(TOO_LARGE)) } else { Ok(bytes) }
}

fn write(mut file: File, bytes: &[u8]) -> io::Result<()> {
    file.write_all(bytes)?;
    file.sync_all()
}

fn copy_of(media: &Media, path: PathBuf) -> Media {
    let kind = match (media.kind, mime_guess::from_path(&path).first_raw()) {
        (MediaKind::File, Some(mime)) => MediaKind::of_type(mime),
        (kind, _) => kind,
    };
    Media { path, kind, name: Some(media.plain_name()) }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;

    #[test]
    fn the_oldest_attachments_make_room() {
        let workspace = tempfile::tempdir().unwrap();
        let (folder, path) = (workspace.path().join(ATTACHMENTS), workspace.path().join("new"));
        fs::create_dir(&folder).unwrap();
        for (age, name) in [(1, "old"), (2, "recent")] {
            let file = File::create(folder.join(name)).unwrap();
            file.set_len(MAX_ATTACHMENTS_BYTES / 2).unwrap();
            file.set_modified(UNIX_EPOCH + Duration::from_secs(age)).unwrap();
        }
        fs::write(&path, "x").unwrap();

        attach(&Media { path, kind: MediaKind::File, name: None }, workspace.path()).unwrap();
        assert!(!folder.join("old").exists() && folder.join("recent").exists());
    }
}
