//! An npm project that holds plugins: a bridge's folder, or one to try a package in.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use kite_home::{FileError, edit_json, read_text};
use serde::Deserialize;
use serde_json::json;

use crate::{Host, Package, Release};

/// Holds a copy of each package that came from no registry, so that a home can move.
const TARBALLS: &str = "packages";
const LINES_QUOTED: usize = 8;

/// Where a package comes from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Source {
    /// A name, perhaps with `@` and a version, range or tag.
    Registry(String),
    /// A tarball, or a folder to pack into one.
    Local(PathBuf),
}

impl Source {
    pub fn parse(spec: &str) -> Result<Self> {
        if let Ok(path) = Path::new(spec).canonicalize() {
            return Ok(Self::Local(path));
        }
        let is_tarball = [".tgz", ".tar.gz", ".tar"].iter().any(|end| spec.ends_with(end));
        let is_path = is_tarball || spec.starts_with(['.', '/', '~']);
        ensure!(!is_path, "there is no file or folder {spec}");
        // npm would take the rest for options, or for addresses whose build scripts it runs.
        let slashes = usize::from(spec.starts_with('@'));
        let is_name = spec.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '@')
            && !spec.contains(':')
            && spec.matches('/').count() == slashes;
        ensure!(is_name, "{spec:?} is no npm package's name, and no file or folder here");
        Ok(Self::Registry(spec.into()))
    }
}

pub struct Project<'a> {
    pub host: &'a Host,
    pub folder: &'a Path,
}

impl Project<'_> {
    /// Installs a package. After a failure the project is as it was.
    pub async fn install(&self, source: &Source) -> Result<()> {
        let manifest = self.folder.join("package.json");
        let before = read_text(&manifest)?.unwrap_or_else(|| "{}".into());
        let outcome = self.try_install(source).await;
        if outcome.is_err() {
            kite_home::replace(&manifest, &before)?;
        }
        self.drop_unused_tarballs()?;
        outcome
    }

    pub async fn uninstall(&self, name: &str) -> Result<()> {
        self.npm("uninstall", &[name.as_ref()]).await?;
        self.drop_unused_tarballs()
    }

    /// The name and folder of each package that is listed.
    pub fn packages(&self) -> Result<BTreeMap<String, PathBuf>, FileError> {
        Package::listed_in(self.folder)
    }

    /// What the registry says of each version that `spec` means.
    pub(crate) async fn releases(&self, spec: &str) -> Result<Vec<Release>> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Printed {
            Many(Vec<Release>),
            One(Release),
        }
        let arguments = [spec, "name", "version", "deprecated", "peerDependencies", "openclaw"];
        let printed = match self.npm("view", &arguments.map(Path::new)).await {
            Err(error) if error.to_string().contains("code E404") => return Ok(Vec::new()),
            printed => printed?,
        };
        Ok(match serde_json::from_slice(&printed).context("npm view gave no list of versions")? {
            Printed::Many(releases) => releases,
            Printed::One(release) => vec![release],
        })
    }

    async fn try_install(&self, source: &Source) -> Result<()> {
        // A plugin may depend on its host outright. It then gets a link to nowhere.
        edit_json(&self.folder.join("package.json"), |root| {
            for host in ["clawdbot", "moltbot", "openclaw"] {
                root.object("overrides").set(host, json!("file:no-second-host"));
            }
        })?;
        let spec = match source {
            Source::Registry(spec) => PathBuf::from(spec),
            Source::Local(path) => self.pack(path).await?,
        };
        self.npm("install", &[&spec]).await.map(drop)
    }

    /// Returns the path of the project's own copy.
    async fn pack(&self, path: &Path) -> Result<PathBuf> {
        #[derive(Deserialize)]
        struct Packed {
            filename: PathBuf,
            shasum: String,
        }
        let printed = self.npm("pack", &[path]).await?;
        let [Packed { filename, shasum }] = serde_json::from_slice(&printed)?;
        // npm does not look again at a tarball whose name it knows.
        let kept =
            Path::new(".").join(TARBALLS).join(format!("{shasum:.8}-{}", filename.display()));
        fs::create_dir_all(self.folder.join(TARBALLS))?;
        fs::rename(self.folder.join(filename), self.folder.join(&kept))?;
        Ok(kept)
    }

    fn drop_unused_tarballs(&self) -> Result<()> {
        let listed = read_text(&self.folder.join("package.json"))?.unwrap_or_default();
        let folder = self.folder.join(TARBALLS);
        for file in fs::read_dir(&folder).into_iter().flatten().flatten() {
            let name = file.file_name().to_string_lossy().into_owned();
            if name.ends_with(".tgz") && !listed.contains(&name) {
                fs::remove_file(file.path())?;
            }
        }
        // This fails, as it should, unless the folder is empty.
        let _ = fs::remove_dir(folder);
        Ok(())
    }

    async fn npm(&self, command: &str, arguments: &[&Path]) -> Result<Vec<u8>> {
        let mut npm = self.host.npm();
        npm.args([command, "--ignore-scripts", "--legacy-peer-deps", "--save", "--save-exact"])
            .args(["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"])
            .args(["--json", "--prefix=.", "--"])
            .args(arguments)
            .current_dir(self.folder)
            .stdin(Stdio::null())
            .kill_on_drop(true);
        let output = npm.output().await.context("cannot run npm")?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            let lines: Vec<_> = said.trim().lines().take(LINES_QUOTED).collect();
            bail!("npm {command} failed:\n{}", lines.join("\n"));
        }
        Ok(output.stdout)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_goes_to_the_registry() {
        for spec in ["weather", "weather@1.2.3", "@scope/weather@latest"] {
            assert_eq!(Source::parse(spec).unwrap(), Source::Registry(spec.into()));
        }
        for spec in ["", "--global", "user/repo", "github:a", "a@npm:b", "./gone", "gone.tgz"] {
            assert!(Source::parse(spec).is_err(), "{spec}");
        }
    }
}
