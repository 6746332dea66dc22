//! All the files that a program was built from, such as those of `include_str!` and of crates
//! outside the module's folder.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::digest::Digest;

const FILE: &str = "inputs.json";

#[derive(Serialize, Deserialize)]
pub struct Inputs {
    /// From the module's folder, if they are in it.
    paths: Vec<PathBuf>,
    digest: String,
}

impl Inputs {
    /// From the list that cargo leaves beside a program, without Kite's own, under `shelves`.
    pub fn of(program: &Path, folder: &Path, shelves: &Path) -> io::Result<Self> {
        let rule = fs::read_to_string(program.with_extension("d"))?.replace("\\ ", "\0");
        let named = rule.split_whitespace().skip(1).map(|it| PathBuf::from(it.replace('\0', " ")));
        // A folder is there to tell of new handlers, which the digest of the code does too.
        let files = named.filter(|path| !path.starts_with(shelves) && path.is_file());
        let paths: Vec<_> = files.map(|it| it.strip_prefix(folder).unwrap_or(&it).into()).collect();
        Ok(Self { digest: digest(&paths, folder), paths })
    }

    pub fn save(&self, shelved: &Path) -> io::Result<()> {
        fs::write(shelved.join(FILE), serde_json::to_vec(self)?)
    }

    pub fn are_unchanged(shelved: &Path, folder: &Path) -> bool {
        let saved = serde_json::from_slice(&fs::read(shelved.join(FILE)).unwrap_or_default());
        saved.is_ok_and(|saved: Self| digest(&saved.paths, folder) == saved.digest)
    }
}

fn digest(paths: &[PathBuf], folder: &Path) -> String {
    paths.iter().fold(Digest::default(), |digest, path| digest.and_file(&folder.join(path))).name()
}
