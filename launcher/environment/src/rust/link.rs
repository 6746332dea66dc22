//! Points a module's `kite-sdk = "0.1"` at Kite's copy, for Kite's builds and for the author's own.

use std::path::Path;

use anyhow::{Context, Result};
use kite_home::FileError;
use semver::{Version, VersionReq};
use toml_edit::{Item, Table, TableLike, value};

use crate::shelf::{Claim, Shelved};
use crate::{Installer, folder, sources};

pub const CONFIG: &str = ".cargo/config.toml";
pub const LOCK: &str = "Cargo.lock";
const VERSION: &str = env!("CARGO_PKG_VERSION");
const CRATES: [(&str, &str); 3] = [
    ("kite-protocol", "sdk/protocol"),
    ("kite-sdk", "sdk/rust"),
    ("kite-sdk-build", "sdk/rust/build"),
];

/// Makes `cargo check` and editors work in a module's folder. It runs no tool.
pub async fn link_rust_sdk(cache: &Path, folder: &Path) -> Result<()> {
    Installer { cache, folder, variables: Vec::new(), say: &|_| (), log: &|_| () }
        .link_sdk()
        .await?;
    seed_lock(folder)
}

/// A module with no lock file starts from Kite's, so that all share one build of each dependency.
pub fn seed_lock(folder: &Path) -> Result<()> {
    kite_home::create_new(&folder.join(LOCK), include_str!("../../../../Cargo.lock"))?;
    Ok(())
}

impl Installer<'_> {
    /// Writes the patches into the module's cargo settings, and keeps whatever else is there.
    pub(super) async fn link_sdk(&self) -> Result<Shelved> {
        let path = self.folder.join("Cargo.toml");
        let manifest = folder::read_toml(&path)?.unwrap_or_default();
        let sdk =
            match self.claim(self.slot("rust-sdk", &sources::RUST.digest())?, |_| true).await? {
                Claim::Ready(sdk) => sdk,
                Claim::Empty(sdk) => {
                    sources::RUST.unpack(sdk.path())?;
                    sdk.seal().await?
                }
            };

        let config_path = self.folder.join(CONFIG);
        let mut config = folder::read_toml(&config_path)?.unwrap_or_default();
        let before = config.to_string();
        let patches = table(config.as_table_mut(), "patch").and_then(|it| table(it, "crates-io"));
        let patches =
            patches.with_context(|| format!("mend `patch` in {}", config_path.display()))?;
        for (name, place) in CRATES {
            let wanted = versions_wanted(manifest.as_table(), name);
            // cargo would look for any other version in the registry.
            if let Some(other) = wanted.iter().find(|wanted| !is_met(wanted)) {
                let message = format!(
                    "{name} {other} is not what this Kite brings; write {name} = \"{VERSION}\""
                );
                return Err(FileError::new(&path, None, message).into());
            }
            // cargo warns of a patch that is not used.
            if wanted.is_empty() {
                patches.remove(name);
            } else {
                let patch = patches.entry(name).or_insert(Item::None);
                *patch = Item::None;
                patch["path"] = value(&*sdk.path.join(place).to_string_lossy());
            }
        }
        if config.to_string() != before {
            kite_home::replace(&config_path, &config.to_string())?;
        }
        Ok(sdk)
    }
}

fn table<'a>(parent: &'a mut dyn TableLike, key: &str) -> Option<&'a mut dyn TableLike> {
    let mut new = Table::new();
    new.set_implicit(true);
    parent.entry(key).or_insert(new.into()).as_table_like_mut()
}

/// Each requirement on the crate `name` that a registry would have to meet.
fn versions_wanted<'a>(manifest: &'a dyn TableLike, name: &str) -> Vec<&'a str> {
    let tables = manifest.iter().filter_map(|(key, item)| Some((key, item.as_table_like()?)));
    let wanted_in = |(key, table): (&str, &'a dyn TableLike)| {
        if !key.ends_with("dependencies") {
            return versions_wanted(table, name);
        }
        let wanted = table.iter().filter_map(|(key, entry)| {
            let text = |key| entry.get(key).and_then(Item::as_str);
            let is_registrys = text("path").or(text("git")).is_none();
            let version = entry.as_str().or(text("version"));
            version.filter(|_| is_registrys && text("package").unwrap_or(key) == name)
        });
        wanted.collect()
    };
    tables.flat_map(wanted_in).collect()
}

fn is_met(wanted: &str) -> bool {
    let both = VersionReq::parse(wanted).ok().zip(Version::parse(VERSION).ok());
    both.is_some_and(|(wanted, version)| wanted.matches(&version))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    async fn link(manifest: &str, config: &str) -> Result<String> {
        let [cache, folder] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        fs::write(folder.path().join("Cargo.toml"), manifest).unwrap();
        kite_home::replace(&folder.path().join(CONFIG), config).unwrap();
        link_rust_sdk(cache.path(), folder.path()).await?;
        Ok(fs::read_to_string(folder.path().join(CONFIG)).unwrap())
    }

    #[tokio::test]
    async fn the_listed_crates_are_patched_and_the_authors_settings_stay() {
        let manifest = "[dependencies]\nkite-protocol.path = '../mine'\n\
                        [target.'cfg(unix)'.dependencies]\nsdk = { package = 'kite-sdk', version = '*' }";
        let own = "# Mine\n[build]\njobs = 1\n\n[patch.crates-io]\nother = { path = 'other' }\n";
        let config =
            link(manifest, &format!("{own}kite-sdk = {{ path = '/gone' }}\n")).await.unwrap();
        let added = config.strip_prefix(own).unwrap();
        assert!(added.starts_with("kite-sdk = ") && added.ends_with("/sdk/rust\" }\n"), "{added}");
        assert_eq!(added.lines().count(), 1);
    }

    #[tokio::test]
    async fn a_version_that_only_a_registry_could_have_is_refused() {
        let error = link("[dependencies]\nkite-sdk = '99'", "").await.unwrap_err().to_string();
        assert!(error.contains("Cargo.toml: kite-sdk 99 is not what this Kite brings"), "{error}");
    }
}
