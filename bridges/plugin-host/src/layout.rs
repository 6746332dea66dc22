//! Where things are within a host's folder.

use std::path::{Path, PathBuf};

use crate::Dialect;

/// The host's own package.
pub fn package(host: &Path, dialect: Dialect) -> PathBuf {
    host.join("node_modules").join(dialect.package())
}

/// Holds a folder for each plugin that is bundled in the host.
pub fn plugins(host: &Path, dialect: Dialect) -> PathBuf {
    package(host, dialect).join(match dialect {
        Dialect::OpenClaw => "dist/extensions",
        Dialect::Clawdbot => "extensions",
    })
}

pub fn skills(host: &Path, dialect: Dialect) -> PathBuf {
    package(host, dialect).join("skills")
}
