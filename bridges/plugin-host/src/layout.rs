//! Where things are within a host's folder.

use std::path::{Path, PathBuf};

/// The `openclaw` package.
pub fn package(host: &Path) -> PathBuf {
    host.join("node_modules/openclaw")
}

/// Holds a folder for each plugin that is bundled in the host.
pub fn plugins(host: &Path) -> PathBuf {
    package(host).join("dist/extensions")
}

pub fn skills(host: &Path) -> PathBuf {
    package(host).join("skills")
}
