//! Finds a Node that can run the host.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{self, Stdio};

use anyhow::{Context, Result, ensure};
use semver::{Version, VersionReq};
use tokio::process::Command;

/// The version that is fetched.
pub(super) const VERSION: &str = "24.16.0";
/// The host's `engines.node`.
pub(super) const RANGE: &str = ">=24.16.0 <25 || >=26.1.0";

const NPM_IN_PREFIX: &str = "lib/node_modules/npm/bin/npm-cli.js";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Node {
    pub binary: PathBuf,
    pub npm_script: PathBuf,
}

impl Node {
    /// The Node under `prefix`, laid out as the official archive and conda both do.
    pub fn in_prefix(prefix: &Path) -> Option<Self> {
        let node = Self { binary: prefix.join("bin/node"), npm_script: prefix.join(NPM_IN_PREFIX) };
        (node.binary.is_file() && node.npm_script.is_file()).then_some(node)
    }

    /// As [`Self::in_prefix`], after seeing it run.
    pub fn verified_in(prefix: &Path) -> Result<Self> {
        let node = Self::in_prefix(prefix).context("the download holds no node with npm")?;
        probe(&node.binary).context(
            "the downloaded Node does not run on this system; install one with your package manager",
        )?;
        Ok(node)
    }

    /// The first Node on `search_path` that is in range and has an npm.
    pub fn on_path(search_path: &OsStr) -> Option<Self> {
        programs("node", search_path).find_map(|program| {
            let binary = probe(&program)
                .inspect_err(|error| tracing::debug!("not using {}: {error:#}", program.display()))
                .ok()?;
            let beside = binary.ancestors().nth(2).map(|prefix| prefix.join(NPM_IN_PREFIX));
            // Distributions package npm apart from Node.
            let apart = programs("npm", search_path).filter_map(|npm| npm.canonicalize().ok());
            let npm_script = beside
                .into_iter()
                .chain(apart)
                .find(|script| script.ends_with("npm-cli.js") && script.is_file())?;
            Some(Self { binary, npm_script })
        })
    }

    pub fn npm(&self) -> Command {
        let mut npm = Command::new(&self.binary);
        npm.arg(&self.npm_script);
        let inherited = env::var_os("PATH").unwrap_or_default();
        let own = self.binary.parent().map(Path::to_owned);
        if let Ok(path) = env::join_paths(own.into_iter().chain(env::split_paths(&inherited))) {
            npm.env("PATH", path);
        }
        npm
    }
}

/// The programs called `name` on `search_path`, in order. The current folder is never searched.
pub(super) fn programs(name: &str, search_path: &OsStr) -> impl Iterator<Item = PathBuf> {
    env::split_paths(search_path)
        .filter(|dir| dir.is_absolute())
        .map(move |dir| dir.join(name))
        .filter(|program| program.is_file())
}

/// Checks the version of `program`, and returns the real binary: a version manager's shim could
/// pick another Node in another folder.
fn probe(program: &Path) -> Result<PathBuf> {
    let output = process::Command::new(program)
        .args(["-p", "process.versions.node + ' ' + process.execPath"])
        .env_remove("NODE_OPTIONS")
        .stdin(Stdio::null())
        .output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    let answer = String::from_utf8(output.stdout)?;
    let (version, binary) = answer.trim_end().split_once(' ').context("it gave no version")?;
    ensure!(in_range(&version.parse()?), "its version, {version}, is not {RANGE}");
    Ok(binary.into())
}

/// npm joins with spaces the bounds that `semver` joins with commas.
fn in_range(version: &Version) -> bool {
    RANGE.split("||").any(|bounds| {
        VersionReq::parse(&bounds.trim().replace(' ', ",")).is_ok_and(|req| req.matches(version))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_range_has_its_gap() {
        for version in [VERSION, "24.99.1", "26.1.0", "28.0.0"] {
            assert!(in_range(&version.parse().unwrap()), "{version}");
        }
        for version in ["20.20.2", "24.15.9", "25.3.0", "26.0.9", "27.0.0-nightly1"] {
            assert!(!in_range(&version.parse().unwrap()), "{version}");
        }
    }
}
