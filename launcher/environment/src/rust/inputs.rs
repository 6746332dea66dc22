//! All the files that a program was built from, such as those of `include_str!` and of crates
//! outside the module's folder. Only a build can tell which they are.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::digest::Digest;

const FILE: &str = "inputs.json";

/// From the module's folder, if they are in it.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Inputs(Vec<PathBuf>);

impl Inputs {
    /// From the list that cargo leaves beside a program, without Kite's own, under `shelves`.
    pub fn of(program: &Path, folder: &Path, shelves: &Path) -> io::Result<Self> {
        let rule = fs::read_to_string(program.with_extension("d"))?.replace("\\ ", "\0");
        let named = rule.split_whitespace().skip(1).map(|it| PathBuf::from(it.replace('\0', " ")));
        // A folder is there to tell of new handlers, which the digest of the code does too.
        let files = named.filter(|path| !path.starts_with(shelves) && path.is_file());
        Ok(Self(files.map(|file| file.strip_prefix(folder).unwrap_or(&file).into()).collect()))
    }

    pub fn load(shelved: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(shelved.join(FILE)).ok()?).ok()
    }

    pub fn save(&self, shelved: &Path) -> Result<()> {
        Ok(kite_home::replace(&shelved.join(FILE), &serde_json::to_string(self)?)?)
    }

    /// `code`, and what these files now hold.
    pub fn digest(&self, code: &Digest, folder: &Path) -> Digest {
        self.0.iter().fold(code.clone(), |digest, path| digest.and_file(&folder.join(path)))
    }
}
