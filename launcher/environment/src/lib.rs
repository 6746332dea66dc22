//! Installs a module's dependencies, and the SDK that it uses.
//!
//! The binary carries the SDKs' `sources`, so nothing has to be published. What is made from them
//! and from a module's files lies on a `shelf` in the cache, under a `digest` of what it was made
//! from. So finding that nothing has changed runs no installer and uses no network.
//!
//! Dropping one of the futures here ends the installer, and leaves nothing that counts as done.

mod digest;
mod failure;
mod folder;
mod node;
mod python;
mod rust;
mod shelf;
mod sources;
mod tool;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub use failure::Failure;
pub use python::python_on_path;
pub use rust::{in_cargo_bin, link_rust_sdk};
use shelf::Shelved;

/// Makes ready what one module's folder needs.
pub struct Installer<'a> {
    pub cache: &'a Path,
    pub folder: &'a Path,
    /// For pip, npm and cargo, on top of this process's own.
    pub variables: Vec<(&'static str, OsString)>,
    /// Hears what is being done.
    pub say: &'a (dyn Fn(&str) + Sync),
    /// Hears each line that an installer prints.
    pub log: &'a (dyn Fn(&str) + Sync),
}

/// A file in an environment. The environment stays in the cache for as long as this is kept.
pub struct Installed {
    path: PathBuf,
    _shelved: Option<Shelved>,
}

impl Installed {
    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// Whether a module is given its SDK.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sdk {
    /// The SDK's own main is what runs.
    Needed,
    /// If its code names the SDK, or it has dependencies, which may.
    IfUsed,
}
