//! Installing channel plugins as an operator does. This needs the npm registry.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use tempfile::TempDir;
use tokio::process::Command;

use crate::{Kite, host, scratch};

const PROJECT: [&str; 2] = ["package.json", ".npmrc"];

impl Kite {
    /// Runs a plain `npm install` of these packages in the channel bridge's folder.
    pub async fn npm_install(&self, specs: &[&str]) {
        npm_install(&self.home().channel_bridge(), specs).await;
    }

    /// Leaves what [`Self::npm_install`] would, but runs npm only once for each `target` folder.
    /// The files are hard links, so a test must not write to them.
    pub async fn install(&self, specs: &[&str]) {
        let bridge = self.home().channel_bridge();
        let mut key = DefaultHasher::new();
        (specs, PROJECT.map(|name| fs::read(bridge.join(name)).unwrap())).hash(&mut key);
        let kept = scratch().join(format!("plugins-{:x}", key.finish()));

        if !kept.exists() {
            let fresh = TempDir::with_prefix_in("npm-", scratch()).unwrap();
            copy_project(&bridge, fresh.path());
            npm_install(fresh.path(), specs).await;
            // Another test may have been quicker.
            fs::rename(&fresh, &kept).ok();
        }
        copy_project(&kept, &bridge);
        run(Command::new("cp").arg("-alf").arg(kept.join("node_modules")).arg(bridge)).await;
    }
}

fn copy_project(from: &Path, to: &Path) {
    for name in PROJECT {
        fs::copy(from.join(name), to.join(name)).unwrap();
    }
}

/// With the test's own environment, which names the registry.
async fn npm_install(folder: &Path, specs: &[&str]) {
    run(host().await.npm().arg("install").args(specs).current_dir(folder)).await;
}

/// With no deadline, since a download takes what it takes.
async fn run(command: &mut Command) {
    let output = command.kill_on_drop(true).output().await.unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}
