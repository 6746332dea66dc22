//! What a module asks of pip.
//!
//! pip reads `requirements.txt` itself. It is read here only to tell when something has changed,
//! which takes following it to the files and folders that it names.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::mem;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use kite_home::FileError;

use super::pyproject;
use crate::digest::Digest;
use crate::folder;

const FILE: &str = "requirements.txt";
const ARCHIVES: [&str; 3] = ["whl", "gz", "zip"];

#[derive(Default)]
pub struct Requirements {
    /// Stays the same through changes to comments and spacing, and when the folder moves.
    pub digest: Digest,
    pub has_hashes: bool,
    has_lines: bool,
    sdk_line: Option<(PathBuf, usize)>,
    from_pyproject: Vec<String>,
}

impl Requirements {
    pub fn read(folder: &Path) -> Result<Self> {
        let mut all = Self::default();
        all.follow(folder, &folder.join(FILE), &mut Vec::new(), &mut HashSet::new())?;
        if let Some((file, line)) = all.sdk_line.as_ref().filter(|_| all.has_hashes) {
            let message = "Kite brings its own copy of the SDK, which has no hash; remove the line";
            return Err(FileError::new(file, Some(*line), message).into());
        }
        // A list with hashes is whole, and was most likely made from pyproject.toml.
        if !all.has_hashes {
            all.from_pyproject = pyproject::dependencies(folder, all.has_lines)?;
        }
        for dependency in all.from_pyproject.clone() {
            all.add(folder, &dependency);
        }
        Ok(all)
    }

    pub fn is_empty(&self) -> bool {
        !self.has_lines && self.from_pyproject.is_empty()
    }

    /// What is being installed, in words.
    pub fn origin(&self) -> &'static str {
        match (self.has_lines, !self.from_pyproject.is_empty()) {
            (true, true) => "requirements.txt and pyproject.toml",
            (true, false) => FILE,
            (false, true) => "pyproject.toml's dependencies",
            (false, false) => "Kite's Python SDK",
        }
    }

    /// The end of a `pip install` in the module's folder.
    pub fn arguments(&self) -> Vec<&OsStr> {
        let file = ["--requirement", FILE].into_iter().filter(|_| self.has_lines);
        let listed = self.from_pyproject.iter().map(String::as_str);
        file.chain(["--"]).chain(listed).map(OsStr::new).collect()
    }

    fn follow(
        &mut self,
        folder: &Path,
        file: &Path,
        within: &mut Vec<PathBuf>,
        seen: &mut HashSet<PathBuf>,
    ) -> Result<()> {
        // Of one that is missing or is an address, pip has the say.
        let Ok(real) = file.canonicalize() else { return Ok(()) };
        ensure!(!within.contains(&real), FileError::new(file, None, "it includes itself"));
        if !seen.insert(real.clone()) {
            return Ok(());
        }
        within.push(real);
        let text = kite_home::read_text(file)?.unwrap_or_default().replace("\r\n", "\n");
        for (index, line) in text.split(['\n', '\r']).map(without_comment).enumerate() {
            if line.is_empty() {
                continue;
            }
            self.has_lines = true;
            self.has_hashes |= line.contains("--hash") || line.contains("--require-hashes");
            if line.to_lowercase().replace('_', "-").starts_with("kite-module-sdk") {
                self.sdk_line = Some((file.to_owned(), index + 1));
            }
            self.add(folder, line);
            if let Some(included) = value_of(line, &["--requirement", "--constraint", "-r", "-c"]) {
                self.follow(folder, &file.with_file_name(included), within, seen)?;
            }
        }
        within.pop();
        Ok(())
    }

    /// Adds a requirement to the digest, with the package on this disk that it may name.
    fn add(&mut self, folder: &Path, line: &str) {
        let digest = mem::take(&mut self.digest).and(line.split_whitespace().collect::<String>());
        self.digest = if let Some(linked) = value_of(line, &["--editable", "-e"]) {
            // Its code is read where it lies, so that only its place and its own needs count.
            let place = folder.join(local(&linked));
            ["pyproject.toml", "setup.py", "setup.cfg"]
                .iter()
                .fold(digest.and_path(&place), |digest, name| digest.and_file(&place.join(name)))
        } else if let Some(wheels) = value_of(line, &["--find-links", "-f"]) {
            let is_archive = |file: &Path| folder::has_ending(file, &ARCHIVES);
            digest.and_tree(&folder.join(local(&wheels)), is_archive)
        } else {
            let path = local(line.split_once('@').map_or(line, |(_, address)| address.trim()));
            let is_path = path.starts_with('.')
                || path.contains('/')
                || folder::has_ending(path.as_ref(), &ARCHIVES);
            if is_path { digest.and_tree(&folder.join(path), |_| true) } else { digest }
        };
    }
}

fn without_comment(line: &str) -> &str {
    let before = line.match_indices('#').filter_map(|(at, _)| line.get(..at));
    let mut starts = before.filter(|it| it.is_empty() || it.ends_with(char::is_whitespace));
    starts.next().unwrap_or(line).trim()
}

/// The value of an option that has the line to itself.
fn value_of(line: &str, spellings: &[&str]) -> Option<String> {
    let rest = spellings.iter().find_map(|spelling| line.strip_prefix(spelling))?;
    shlex::split(rest.trim_start_matches('='))?.into_iter().next()
}

/// A requirement without its scheme, extras and markers.
fn local(requirement: &str) -> &str {
    let path = requirement.trim_start_matches("file://").trim_start_matches("file:");
    path.split(['[', ';', '#']).next().unwrap_or(path).trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(files: &[(&str, &str)]) -> Result<Requirements> {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            kite_home::replace(&folder.path().join(name), text).unwrap();
        }
        Requirements::read(folder.path())
    }

    fn name(files: &[(&str, &str)]) -> String {
        read(files).unwrap().digest.name()
    }

    #[test]
    fn comments_and_spacing_change_nothing() {
        let plain = name(&[(FILE, "six==1.16.0")]);
        assert_eq!(name(&[(FILE, "\u{feff}# Why\r\n\r\n  six == 1.16.0\t# old\r\n")]), plain);
        assert_eq!(name(&[(FILE, "# Why\rsix==1.16.0\r")]), plain);
        assert_ne!(name(&[(FILE, "six==1.15.0")]), plain);
        assert_eq!(name(&[(FILE, "# None yet\n")]), name(&[]));
        assert_ne!(name(&[(FILE, "a @ git+https://b#x=1")]), name(&[(FILE, "a @ git+https://b")]));
    }

    #[test]
    fn a_change_to_what_a_line_names_is_a_change() {
        for (line, file) in [
            ("-r more/base.txt", "more/base.txt"),
            ("--constraint='my pins.txt'", "my pins.txt"),
            ("a-1-py3-none-any.whl", "a-1-py3-none-any.whl"),
            ("./vendor/a[fast] ; os_name == 'posix'", "vendor/a/a.py"),
            ("a @ file:vendor/a", "vendor/a/a.py"),
            ("--find-links wheels", "wheels/a-1.tar.gz"),
        ] {
            let with = |text| name(&[(FILE, line), (file, text)]);
            assert_eq!(with("one"), with("one"), "{line}");
            assert_ne!(with("one"), with("two"), "{line}");
        }
        assert_eq!(name(&[(FILE, "six"), ("six/a.py", "")]), name(&[(FILE, "six")]));
    }

    #[test]
    fn a_list_that_pip_could_not_use_is_refused() {
        let error = |files| read(files).err().unwrap().to_string();
        assert!(error(&[(FILE, "-r b.txt"), ("b.txt", "-r requirements.txt")]).ends_with("itself"));
        let hashed = error(&[(FILE, "six==1 --hash=sha256:00\nKite_Module_SDK==0.1.0")]);
        assert!(hashed.contains("requirements.txt:2: Kite brings its own copy"), "{hashed}");
    }
}
