//! Installs the plugin host from the lock file that the binary carries.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::slot::unwritable;
use super::{Amount, CacheLock, Node, Report, Slot, Step, installer};

/// The version of `openclaw` and `@openclaw/discord` that is installed.
pub const OPENCLAW_VERSION: &str = "2026.9.6";

const MANIFEST: &str = include_str!("../../hosts/openclaw/package.json");
const LOCK_FILE: &str = include_str!("../../hosts/openclaw/package-lock.json");
const ESSENTIAL: [&str; 2] = ["node_modules/openclaw", "node_modules/@openclaw/discord"];

#[derive(Deserialize)]
struct LockFile {
    packages: HashMap<String, Package>,
}

#[derive(Deserialize)]
struct Package {
    #[serde(default)]
    optional: bool,
    /// Comes inside another package.
    #[serde(default, rename = "inBundle")]
    bundled: bool,
}

/// Named for the lock file, so that a new one never changes files under a running Kite.
pub(super) fn slot(cache: &Path) -> Slot {
    let digest = hex::encode(&Sha256::digest(LOCK_FILE)[..4]);
    Slot::new(cache.join("hosts").join(format!("openclaw-{OPENCLAW_VERSION}-{digest}")))
}

pub(super) fn is_installed(slot: &Slot) -> bool {
    slot.is_sealed() && has_essentials(slot.path())
}

pub(super) async fn install(
    slot: &Slot,
    node: &Node,
    lock: &CacheLock,
    report: &mut Report<'_>,
) -> Result<()> {
    report.begin(Step::InstallingHost);
    // Little is lost: npm's own cache keeps the packages that an earlier attempt fetched.
    slot.clear().await?;
    let dir = slot.path();
    fs::create_dir_all(dir)
        .and_then(|()| fs::write(dir.join("package.json"), MANIFEST))
        .and_then(|()| fs::write(dir.join("package-lock.json"), LOCK_FILE))
        .with_context(|| unwritable(dir))?;

    let mut missing = required_packages()?;
    let total = missing.len();
    let mut npm = node.npm();
    npm.args(["ci", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"])
        .args(["--loglevel=error", "--prefix=."])
        .current_dir(dir);
    installer::run(npm, lock, || {
        missing.retain(|package| !has_package(dir, package));
        let done = total - missing.len();
        report.advance(Step::InstallingHost, Amount::Packages { done, total });
    })
    .await
    .context(
        "npm could not install the plugin host; check that it can reach its registry \
         (npm_config_registry and HTTPS_PROXY change the way) and that 1 GB of disk is free, then \
         try again",
    )?;
    ensure!(
        has_essentials(dir),
        "npm ended without installing the plugin host; look for a setting such as dry-run in \
         ~/.npmrc or the npm_config_ variables"
    );
    slot.seal().await
}

/// The folders of the packages that every platform gets.
fn required_packages() -> Result<Vec<String>> {
    let LockFile { packages } = serde_json::from_str(LOCK_FILE)?;
    let required = packages
        .into_iter()
        .filter(|(dir, package)| !(dir.is_empty() || package.optional || package.bundled));
    Ok(required.map(|(dir, _)| dir).collect())
}

fn has_essentials(dir: &Path) -> bool {
    ESSENTIAL.iter().all(|package| has_package(dir, package))
}

fn has_package(dir: &Path, package: &str) -> bool {
    dir.join(package).join("package.json").exists()
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::provision::node;

    #[test]
    fn the_lock_file_agrees_with_the_constants() {
        let lock: Value = serde_json::from_str(LOCK_FILE).unwrap();
        let manifest: Value = serde_json::from_str(MANIFEST).unwrap();
        let packages = &lock["packages"];
        assert_eq!(packages[""]["dependencies"], manifest["dependencies"]);
        assert_eq!(packages["node_modules/openclaw"]["engines"]["node"], node::RANGE);
        for package in ESSENTIAL {
            assert_eq!(packages[package]["version"], OPENCLAW_VERSION);
        }
    }

    #[test]
    fn the_lock_file_pins_content_and_names_no_registry() {
        let lock: Value = serde_json::from_str(LOCK_FILE).unwrap();
        for (dir, entry) in lock["packages"].as_object().unwrap() {
            assert!(entry.get("resolved").is_none(), "{dir}");
            let fetched = !dir.is_empty() && entry["inBundle"] != true;
            assert!(!fetched || entry["integrity"].is_string(), "{dir}");
        }
    }
}
