//! Installs a plugin host from the lock file that the binary carries.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use kite_cache::unwritable;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::{Amount, CacheLock, Node, Report, Slot, Step, installer};
use crate::Dialect;

/// The npm project that holds one host.
pub(super) struct Recipe {
    dialect: Dialect,
    manifest: &'static str,
    lock_file: &'static str,
    /// The folders of the packages that have the host's version.
    essential: &'static [&'static str],
}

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

impl Recipe {
    pub fn of(dialect: Dialect) -> Self {
        match dialect {
            Dialect::OpenClaw => Self {
                dialect,
                manifest: include_str!("../../hosts/openclaw/package.json"),
                lock_file: include_str!("../../hosts/openclaw/package-lock.json"),
                essential: &["node_modules/openclaw", "node_modules/@openclaw/discord"],
            },
            Dialect::Clawdbot => Self {
                dialect,
                manifest: include_str!("../../hosts/clawdbot/package.json"),
                lock_file: include_str!("../../hosts/clawdbot/package-lock.json"),
                essential: &["node_modules/clawdbot"],
            },
        }
    }

    /// Named for the lock file, so that a new one never changes files under a running Kite.
    pub fn slot(&self, cache: &Path) -> Slot {
        let digest = hex::encode(&Sha256::digest(self.lock_file)[..4]);
        let name = format!("{}-{}-{digest}", self.dialect.package(), self.dialect.version());
        Slot::new(cache.join("hosts").join(name))
    }

    pub fn is_installed(&self, slot: &Slot) -> bool {
        slot.is_sealed() && self.has_essentials(slot.path())
    }

    pub async fn install(
        &self,
        slot: &Slot,
        node: &Node,
        lock: &CacheLock,
        report: &mut Report<'_>,
    ) -> Result<()> {
        let step = Step::InstallingHost(self.dialect);
        report.begin(step);
        // Little is lost: npm's own cache keeps the packages that an earlier attempt fetched.
        slot.clear().await?;
        let dir = slot.path();
        fs::create_dir_all(dir)
            .and_then(|()| fs::write(dir.join("package.json"), self.manifest))
            .and_then(|()| fs::write(dir.join("package-lock.json"), self.lock_file))
            .with_context(|| unwritable(dir))?;

        let mut missing = self.required_packages()?;
        let total = missing.len();
        let mut npm = node.npm();
        npm.args(["ci", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"])
            .args(["--loglevel=error", "--prefix=."])
            .current_dir(dir);
        installer::run(npm, lock, || {
        missing.retain(|package| !has_package(dir, package));
        let done = total - missing.len();
        report.advance(step, Amount::Packages { done, total });
    })
    .await
    .context(
        "npm could not install the plugin host; check that it can reach its registry \
             (npm_config_registry and HTTPS_PROXY change the way) and that 1 GB of disk is free, then \
             try again",
    )?;
        ensure!(
            self.has_essentials(dir),
            "npm ended without installing the plugin host; look for a setting such as dry-run in \
             ~/.npmrc or the npm_config_ variables"
        );
        slot.seal().await
    }

    /// The folders of the packages that every platform gets.
    fn required_packages(&self) -> Result<Vec<String>> {
        let LockFile { packages } = serde_json::from_str(self.lock_file)?;
        let required = packages
            .into_iter()
            .filter(|(dir, package)| !(dir.is_empty() || package.optional || package.bundled));
        Ok(required.map(|(dir, _)| dir).collect())
    }

    fn has_essentials(&self, dir: &Path) -> bool {
        self.essential.iter().all(|package| has_package(dir, package))
    }
}

fn has_package(dir: &Path, package: &str) -> bool {
    dir.join(package).join("package.json").exists()
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::provision::node;

    fn locked_packages(recipe: &Recipe) -> Value {
        serde_json::from_str::<Value>(recipe.lock_file).unwrap()["packages"].take()
    }

    #[test]
    fn the_lock_files_agree_with_the_constants() {
        for recipe in Dialect::ALL.map(Recipe::of) {
            let manifest: Value = serde_json::from_str(recipe.manifest).unwrap();
            let packages = locked_packages(&recipe);
            assert_eq!(packages[""]["dependencies"], manifest["dependencies"]);
            for package in recipe.essential {
                assert_eq!(packages[package]["version"], recipe.dialect.version());
            }
        }
        let packages = locked_packages(&Recipe::of(Dialect::OpenClaw));
        assert_eq!(packages["node_modules/openclaw"]["engines"]["node"], node::RANGE);
    }

    #[test]
    fn the_lock_files_pin_content_and_name_no_registry() {
        for recipe in Dialect::ALL.map(Recipe::of) {
            for (dir, entry) in locked_packages(&recipe).as_object().unwrap() {
                assert!(entry.get("resolved").is_none(), "{dir}");
                let fetched = entry["version"].is_string() && entry["inBundle"] != true;
                assert!(!fetched || entry["integrity"].is_string(), "{dir}");
            }
        }
    }
}
