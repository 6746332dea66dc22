//! A machine in a temporary folder, with its own PATH and cache.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use kite_plugin_host::{Dialect, Host, Progress, Provisioner};
use tempfile::TempDir;

pub const NODE: &str = "24.16.0";
const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/provision/fixtures");

pub struct Machine {
    root: TempDir,
    pub provisioner: Provisioner,
}

impl Machine {
    /// Has nothing on its PATH.
    pub fn bare() -> Self {
        let root = TempDir::new().unwrap();
        fs::create_dir(root.path().join("bin")).unwrap();
        Self { provisioner: provisioner_in(root.path()), root }
    }

    pub fn with_node(version: &str) -> Self {
        let machine = Self::bare();
        lay_out_node(machine.root(), version);
        machine
    }

    pub fn add_micromamba(&self) {
        lay_out_node(&self.path("spare"), NODE);
        symlink(format!("{FIXTURES}/micromamba"), self.path("bin/micromamba")).unwrap();
    }

    pub fn root(&self) -> &Path {
        self.root.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    /// Sets one of the fixtures' switches.
    pub fn set(&self, switch: &str) {
        fs::write(self.path(switch), "").unwrap();
    }

    pub fn unset(&self, switch: &str) {
        fs::remove_file(self.path(switch)).unwrap();
    }

    pub fn log(&self, name: &str) -> Vec<String> {
        let text = fs::read_to_string(self.path(&format!("{name}.log"))).unwrap_or_default();
        text.lines().map(str::to_owned).collect()
    }

    pub async fn provision(&self) -> (Result<Host>, Vec<Progress>) {
        let mut seen = Vec::new();
        let host = self.provisioner.run(|progress| seen.push(progress)).await;
        (host, seen)
    }

    pub async fn host(&self) -> Host {
        self.provision().await.0.unwrap()
    }

    pub async fn failure(&self) -> String {
        format!("{:#}", self.provision().await.0.unwrap_err())
    }
}

pub fn provisioner_in(root: &Path) -> Provisioner {
    Provisioner {
        cache: root.join("cache"),
        dialect: Dialect::OpenClaw,
        search_path: root.join("bin").into(),
        // Not an address at all, so a test that downloads by mistake reaches nobody.
        node_mirror: Some("no mirror".into()),
    }
}

pub fn lay_out_node(prefix: &Path, version: &str) {
    fs::create_dir_all(prefix.join("bin")).unwrap();
    fs::create_dir_all(prefix.join("lib/node_modules/npm/bin")).unwrap();
    fs::write(prefix.join("lib/node_modules/npm/bin/npm-cli.js"), "").unwrap();
    fs::write(prefix.join("version"), version).unwrap();
    symlink(format!("{FIXTURES}/node"), prefix.join("bin/node")).unwrap();
}

pub async fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let poll = async {
        let mut ticks = tokio::time::interval(Duration::from_millis(10));
        while !holds() {
            ticks.tick().await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), poll).await.expect(what);
}
