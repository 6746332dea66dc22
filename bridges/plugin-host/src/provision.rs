//! Puts Node and a plugin host into the cache.
//!
//! Each lives in a [`Slot`], a folder that counts only once it is sealed, so an
//! interrupted set-up keeps its finished steps and redoes the rest. Writers take turns by a file
//! lock. Finding a full cache takes no lock, writes nothing and uses no network.

mod archive;
mod conda;
mod download;
mod installer;
mod node;
mod packages;
mod progress;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use kite_cache::{CacheLock, Slot};
use tokio::process::Command;
use tokio::task::spawn_blocking;

use crate::{Dialect, layout};
use node::Node;
use packages::Recipe;
use progress::Report;
pub use progress::{Amount, Progress, Step};

/// A Node, and the installed plugin host that it can run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Host {
    node: Node,
    dialect: Dialect,
    dir: PathBuf,
}

impl Host {
    /// The host, if set-up has nothing left to do.
    pub fn cached(cache: &Path, dialect: Dialect) -> Option<Self> {
        Provisioner::new(cache, dialect).cached()
    }

    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// The `node` binary.
    pub fn node(&self) -> &Path {
        &self.node.binary
    }

    /// The folder whose `node_modules` holds the host, and the packages that come with it.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// See [`layout::package`].
    pub fn package(&self) -> PathBuf {
        layout::package(&self.dir, self.dialect)
    }

    /// See [`layout::plugins`].
    pub fn plugins(&self) -> PathBuf {
        layout::plugins(&self.dir, self.dialect)
    }

    /// The script that is npm: `node SCRIPT install …` works with neither on PATH.
    pub fn npm_script(&self) -> &Path {
        &self.node.npm_script
    }

    /// npm, run by this Node, which also comes first on its PATH.
    pub fn npm(&self) -> Command {
        self.node.npm()
    }
}

/// [`Host::dir`], if the host is installed. It looks for no Node, so it costs next to nothing.
pub fn installed_host(cache: &Path, dialect: Dialect) -> Option<PathBuf> {
    let recipe = Recipe::of(dialect);
    let slot = recipe.slot(cache);
    recipe.is_installed(&slot).then(|| slot.into_path())
}

/// Fetches what `cache` lacks, and returns the host. Dropping the future stops the work.
pub async fn provision(
    cache: &Path,
    dialect: Dialect,
    progress: impl FnMut(Progress) + Send,
) -> Result<Host> {
    Provisioner::new(cache, dialect).run(progress).await
}

/// [`provision`], with what it takes from the environment open to change.
#[derive(Clone)]
pub struct Provisioner {
    pub cache: PathBuf,
    pub dialect: Dialect,
    /// Where to look for `node`, `npm` and `micromamba`, in the form of `PATH`.
    pub search_path: OsString,
    /// An address to use in place of `https://nodejs.org/dist`.
    pub node_mirror: Option<String>,
}

impl Provisioner {
    /// Reads `PATH` and `KITE_NODE_MIRROR`.
    pub fn new(cache: &Path, dialect: Dialect) -> Self {
        Self {
            // The paths that come out are handed to processes that run in other folders.
            cache: std::path::absolute(cache).unwrap_or_else(|_| cache.to_owned()),
            dialect,
            search_path: env::var_os("PATH").unwrap_or_default(),
            node_mirror: env::var("KITE_NODE_MIRROR").ok().filter(|mirror| !mirror.is_empty()),
        }
    }

    /// See [`Host::cached`].
    pub fn cached(&self) -> Option<Host> {
        let dir = installed_host(&self.cache, self.dialect)?;
        Some(Host { node: self.find_node()?, dialect: self.dialect, dir })
    }

    /// See [`provision`].
    pub async fn run(&self, mut progress: impl FnMut(Progress) + Send) -> Result<Host> {
        if let Some(host) = self.off_thread(Self::cached).await? {
            return Ok(host);
        }
        let report = &mut Report::new(&mut progress);
        let lock = self.cache.join("provision.lock");
        let lock = CacheLock::acquire(&lock, || report.begin(Step::Waiting)).await?;

        // Whoever held the lock may have done either step meanwhile.
        let node = match self.off_thread(Self::find_node).await? {
            Some(node) => node,
            None => self.fetch_node(&lock, report).await?,
        };
        let recipe = Recipe::of(self.dialect);
        let slot = recipe.slot(&self.cache);
        if !recipe.is_installed(&slot) {
            recipe.install(&slot, &node, &lock, report).await?;
        }
        Ok(Host { node, dialect: self.dialect, dir: slot.into_path() })
    }

    /// A Node that was fetched earlier comes first, since it is found without running anything.
    fn find_node(&self) -> Option<Node> {
        let slot = self.node_slot();
        let fetched = slot.is_sealed().then(|| Node::in_prefix(slot.path())).flatten();
        fetched.or_else(|| Node::on_path(&self.search_path))
    }

    async fn fetch_node(&self, lock: &CacheLock, report: &mut Report<'_>) -> Result<Node> {
        let slot = self.node_slot();
        let downloads = self.cache.join("downloads");
        let fetch = async {
            slot.clear().await?;
            tokio::fs::create_dir_all(&downloads).await?;
            match node::programs("micromamba", &self.search_path).next() {
                Some(micromamba) => {
                    conda::install(&micromamba, slot.path(), &downloads, lock, report).await?;
                }
                None => {
                    let mirror = self.node_mirror.as_deref();
                    archive::install(mirror, slot.path(), &downloads, report).await?;
                }
            }
            let prefix = slot.path().to_owned();
            let node = spawn_blocking(move || Node::verified_in(&prefix)).await??;
            slot.seal().await?;
            tokio::fs::remove_dir_all(&downloads).await?;
            anyhow::Ok(node)
        };
        fetch.await.with_context(|| {
            format!("could not fetch Node (Node {} with npm on PATH also does)", node::RANGE)
        })
    }

    fn node_slot(&self) -> Slot {
        let name = format!("{}-{}-{}", node::VERSION, env::consts::OS, env::consts::ARCH);
        Slot::new(self.cache.join("node").join(name))
    }

    async fn off_thread<T: Send + 'static>(&self, look: fn(&Self) -> T) -> Result<T> {
        let this = self.clone();
        Ok(spawn_blocking(move || look(&this)).await?)
    }
}
