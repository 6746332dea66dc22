//! Node from conda-forge.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use tokio::process::Command;

use super::{Amount, CacheLock, Report, Step, installer, node};

pub(super) async fn install(
    micromamba: &Path,
    prefix: &Path,
    downloads: &Path,
    lock: &CacheLock,
    report: &mut Report<'_>,
) -> Result<()> {
    let step = Step::FetchingNodeFromConda;
    report.begin(step);
    let root = downloads.join("conda");
    let mut create = Command::new(micromamba);
    create
        .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"])
        // Links into the downloads would dangle once those are removed.
        .arg("--always-copy")
        .arg("--root-prefix")
        .arg(&root)
        .arg("--prefix")
        .arg(prefix)
        .arg(format!("nodejs={}", node::VERSION));
    let packages = root.join("pkgs");
    installer::run(create, lock, || {
        report.advance(step, Amount::Bytes { done: size_of_files(&packages), total: None });
    })
    .await
    .context("micromamba failed; check that it can reach conda-forge, then try again")
}

fn size_of_files(dir: &Path) -> u64 {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).map(|file| file.len()).sum()
}
