//! `node_modules` in the module's folder, where Node and editors look.
//!
//! A module with dependencies gets them and the SDK from one `npm install`, which writes to none of
//! the author's files. One without gets a link to an SDK in the cache.

mod explain;
mod package;

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use kite_cache::allow_missing;
use tokio::process::Command;

use crate::digest::Digest;
use crate::shelf::Claim;
use crate::{Installed, Installer, Sdk, folder, sources};
use package::Package;

const SDK: &str = "@kite/module-sdk";
const SDK_FOLDER: &str = "node_modules/@kite/module-sdk";
const CODE: [&str; 6] = ["js", "mjs", "cjs", "ts", "mts", "cts"];
const OLDEST_NODE: u32 = 20;
/// Holds [`UNFINISHED`], or the platform, and after it the digest if the install succeeded.
const RECEIPT: &str = "node_modules/.kite";
const UNFINISHED: &str = "unfinished";
const NPM_OPTIONS: [&str; 7] = [
    "--prefix=.",
    "--no-audit",
    "--no-fund",
    "--no-update-notifier",
    // npm would be silent for over a minute before it said that the network is down.
    "--fetch-retry-mintimeout=500",
    "--fetch-retry-maxtimeout=2000",
    // Whoever has the SDK's name in a registry is not Kite.
    "--@kite:registry=file:///dev/null/",
];

impl Installer<'_> {
    /// The SDK's folder in the module's `node_modules`, unless the module needs nothing. `node` is
    /// called only if it does.
    pub async fn node(
        &self,
        sdk: Sdk,
        node: impl FnOnce() -> Result<PathBuf>,
    ) -> Result<Option<Installed>> {
        let wanted = self.survey(move |folder| {
            let package = Package::read(folder)?;
            let is_wanted = sdk == Sdk::Needed
                || package.has_dependencies
                || package.lists_sdk
                || folder::mentions(folder, &CODE, SDK);
            Ok(is_wanted.then_some(package))
        });
        let Some(package) = wanted.await? else { return Ok(None) };

        let node = node()?;
        let platform = self.platform(&node).await?;
        let path = self.folder.join(SDK_FOLDER);
        if package.has_dependencies {
            self.install(&node, &platform, &package).await?;
            return Ok(Some(Installed { path, _shelved: None }));
        }
        let tarball = self.tarball(&node).await?;
        let shared = tarball.path.with_file_name(SDK_FOLDER);
        if !path.read_link().is_ok_and(|target| target == shared) {
            if self.folder.join(RECEIPT).exists() {
                self.remove("node_modules").await?;
            }
            self.remove(SDK_FOLDER).await?;
            self.link(&shared)?;
        }
        Ok(Some(Installed { path, ..tarball }))
    }

    /// The Node SDK, as `npm pack` builds it. It is also installed, beside the file.
    pub async fn tarball(&self, node: &Path) -> Result<Installed> {
        let slot = self.slot("node-sdk", &sources::NODE.digest())?;
        let shelved = match self.claim(slot, |it| it.join(SDK_FOLDER).is_dir()).await? {
            Claim::Ready(shelved) => shelved,
            Claim::Empty(writable) => {
                (self.say)("packing Kite's Node SDK");
                let (top, source) = (writable.path(), writable.path().join("source"));
                sources::NODE.unpack(&source)?;
                let run = async |folder, arguments: [&str; 3]| {
                    let mut npm = self.npm(node, folder)?;
                    npm.args(arguments);
                    let ran = self.run(npm, Some(&writable.lock), explain::npm).await;
                    ran.context("cannot pack Kite's Node SDK")
                };
                run(&source, ["install", "--include=dev", "--ignore-scripts"]).await?;
                run(&source, ["pack", "--pack-destination=..", "--ignore-scripts=false"]).await?;
                let file = folder::packed(top, "tgz").context("npm left no tarball")?;
                run(top, ["install", "--no-save", &file.to_string_lossy()]).await?;
                tokio::fs::remove_dir_all(&source).await?;
                writable.seal().await?
            }
        };
        let file = folder::packed(&shelved.path, "tgz").context("npm left no tarball")?;
        Ok(shelved.with_file(file))
    }

    async fn install(&self, node: &Path, platform: &str, package: &Package) -> Result<()> {
        let digest = package.digest.clone().and(sources::NODE.digest().name());
        let (receipt, sdk) = (self.folder.join(RECEIPT), self.folder.join(SDK_FOLDER));
        let wanted = format!("{platform} {}", digest.name());
        let last = || fs::read_to_string(&receipt).ok();
        let is_done = || last().as_ref() == Some(&wanted) && sdk.is_dir();
        if is_done() {
            return Ok(());
        }
        let tarball = self.tarball(node).await?;
        let turn = self.slot("npm", &Digest::default().and_path(&self.folder.canonicalize()?))?;
        let turn = self.take_turn(turn).await?;
        if is_done() {
            return Ok(());
        }

        (self.say)("installing package.json");
        // npm would keep a package that is half unpacked, or built for another Node.
        if last().is_some_and(|last| last.split(' ').next() != Some(platform)) {
            self.remove("node_modules").await?;
        }
        let sign = |text| kite_home::replace(&receipt, text).with_context(|| self.read_only());
        sign(UNFINISHED)?;
        // npm is not to touch the copy in the cache.
        let link = sdk.read_link().ok();
        if link.is_some() {
            self.remove(SDK_FOLDER).await?;
        }
        // When npm gives up it puts back what was there, which the module may still be running on.
        let explain = |output: &str| {
            let _ = (sign(platform), link.map(|shared| self.link(&shared)));
            explain::npm(output)
        };
        // This follows a lock file as `npm ci` does, but lets the tarball stand in for a listed SDK.
        let mut install = self.npm(node, self.folder)?;
        install.args(["install", "--no-save"]).arg(tarball.path());
        self.run(install, Some(&turn.lock), explain)
            .await
            .context("cannot install package.json")?;
        sign(platform)?;

        // When it is given a package, npm leaves out the project's own scripts.
        for script in &package.scripts {
            let mut run = self.npm(node, self.folder)?;
            run.args(["run", script]);
            let ran = self.run(run, Some(&turn.lock), explain::script).await;
            ran.with_context(|| format!("package.json's `{script}` script failed"))?;
        }
        sign(&wanted)
    }

    fn link(&self, shared: &Path) -> Result<()> {
        let link = self.folder.join(SDK_FOLDER);
        let made = fs::create_dir_all(link.with_file_name(""));
        made.and_then(|()| symlink(shared, &link)).with_context(|| self.read_only())
    }

    /// What native packages are built for.
    async fn platform(&self, node: &Path) -> Result<String> {
        let printed = self.command(node, self.folder).arg("--version").output().await;
        let printed = printed.with_context(|| format!("cannot run {}", node.display()))?;
        let version = String::from_utf8_lossy(&printed.stdout);
        let major = version.trim_start_matches('v').split('.').next().unwrap_or_default();
        ensure!(
            major.parse().is_ok_and(|major: u32| major >= OLDEST_NODE),
            "{} gives its version as {:?}; put Node {OLDEST_NODE} or later first on PATH",
            node.display(),
            version.trim()
        );
        Ok(format!("node{major}-{}-{}", env::consts::OS, env::consts::ARCH))
    }

    /// `node` may be Kite's own, which has its npm beside it and is not on `PATH`.
    fn npm(&self, node: &Path, folder: &Path) -> Result<Command> {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(env::split_paths(&inherited).chain([node.with_file_name("")]))?;
        let npm = which::which_in("npm", Some(&path), "/").ok().context(
            "there is no npm on PATH; install it, on Debian and Ubuntu with: sudo apt install npm",
        )?;
        let mut npm = self.command(npm, folder);
        npm.args(NPM_OPTIONS).env("PATH", path);
        Ok(npm)
    }

    /// Of a link, only the link.
    async fn remove(&self, path: &str) -> Result<()> {
        let removed = tokio::fs::remove_dir_all(self.folder.join(path)).await;
        allow_missing(removed).with_context(|| self.read_only())
    }

    fn read_only(&self) -> String {
        let folder = self.folder.join("node_modules");
        format!("cannot write to {}; check its permissions and free space", folder.display())
    }
}
