//! One module's log: stamped lines, in a few files of bounded size.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use kite_protocol::boot::Token;

const FILE_BYTES: u64 = 5 << 20;
const OLDER_FILES: usize = 2;

/// The files that may hold a log's lines, oldest first.
pub fn rotated_files(log: &Path) -> Vec<PathBuf> {
    let older = (1..=OLDER_FILES).rev().map(|age| log.with_added_extension(age.to_string()));
    older.chain([log.to_owned()]).collect()
}

pub struct Log {
    path: PathBuf,
    open: Option<(File, u64)>,
}

impl Log {
    pub fn new(path: PathBuf) -> Self {
        Self { path, open: None }
    }

    /// A line that cannot be written is dropped: a full disk must not block the module.
    pub fn write(&mut self, line: &str) {
        let line = format!("{:.3} {}\n", jiff::Timestamp::now(), Token::mask_all(line));
        let _ = self.append(&line);
    }

    fn append(&mut self, line: &str) -> io::Result<()> {
        let (mut file, size) = self.open.take().map_or_else(|| self.reopen(), Ok)?;
        file.write_all(line.as_bytes())?;
        let size = size + line.len() as u64;
        if size < FILE_BYTES {
            self.open = Some((file, size));
            return Ok(());
        }
        let files = rotated_files(&self.path);
        let mut moves = files.array_windows().filter(|[_, newer]| newer.exists());
        moves.try_for_each(|[older, newer]| fs::rename(newer, older))
    }

    fn reopen(&self) -> io::Result<(File, u64)> {
        let file = File::options().create(true).append(true).open(&self.path)?;
        let size = file.metadata()?.len();
        Ok((file, size))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_keeps_its_newest_lines_in_order_within_a_bound() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("noisy.log");
        let mut log = Log::new(path.clone());
        let filler = "x".repeat(100_000);
        (0..300).for_each(|number| log.write(&format!("{number} {filler}")));

        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), OLDER_FILES + 1);
        let text: String =
            rotated_files(&path).iter().map(|it| fs::read_to_string(it).unwrap()).collect();
        let numbers: Vec<u32> =
            text.lines().map(|line| line.split(' ').nth(1).unwrap().parse().unwrap()).collect();
        assert!(numbers[0] > 100 && numbers.iter().copied().eq(numbers[0]..300), "{numbers:?}");
    }
}
