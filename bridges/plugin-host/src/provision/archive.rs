//! Node from the official archives, or a mirror of them.

use std::env::consts::{ARCH, OS};
use std::fs::{self, File};
use std::io;
use std::path::Path;

use anyhow::{Context, Result, bail};
use flate2::read::GzDecoder;
use kite_cache::unwritable;
use sha2::{Digest, Sha256};
use tokio::task::spawn_blocking;

use super::download::Downloader;
use super::{Amount, Report, Step, node};

const OFFICIAL: &str = "https://nodejs.org/dist";

pub(super) async fn install(
    mirror: Option<&str>,
    prefix: &Path,
    downloads: &Path,
    report: &mut Report<'_>,
) -> Result<()> {
    let release = release_name(OS, ARCH)?;
    let name = format!("{release}.tar.gz");
    let archive = downloads.join(&name);
    report.begin(Step::DownloadingNode);
    fetch(mirror.unwrap_or(OFFICIAL), &name, &archive, report).await.context(match mirror {
        // A mirror's address may hold a password, so it is not repeated.
        Some(_) => "the download from KITE_NODE_MIRROR failed; check that address, then try again",
        None => {
            "the download from nodejs.org failed; check the network and try again, or set \
             KITE_NODE_MIRROR"
        }
    })?;

    report.begin(Step::UnpackingNode);
    let scratch = tempfile::tempdir_in(downloads).with_context(|| unwritable(downloads))?;
    // The thread goes on if set-up is cancelled, so it writes only to a folder of its own.
    let scratch = spawn_blocking(move || {
        tar::Archive::new(GzDecoder::new(File::open(archive)?)).unpack(scratch.path())?;
        io::Result::Ok(scratch)
    })
    .await?
    .with_context(|| {
        format!("cannot unpack {name} in {}; is the disk full?", downloads.display())
    })?;
    fs::create_dir_all(prefix)
        .and_then(|()| fs::rename(scratch.path().join(release), prefix))
        .with_context(|| unwritable(prefix))
}

/// Leaves at `archive` a file that matches its published checksum.
async fn fetch(base: &str, name: &str, archive: &Path, report: &mut Report<'_>) -> Result<()> {
    let folder = format!("{}/v{}", base.trim_end_matches('/'), node::VERSION);
    let downloader = Downloader::new()?;
    let sums = downloader.text(&format!("{folder}/SHASUMS256.txt")).await?;
    let expected =
        checksum_of(name, &sums).with_context(|| format!("SHASUMS256.txt lacks {name}"))?;
    loop {
        let resumed = archive.exists();
        downloader
            .complete(&format!("{folder}/{name}"), archive, |done, total| {
                report.advance(Step::DownloadingNode, Amount::Bytes { done, total });
            })
            .await?;
        let path = archive.to_owned();
        let actual =
            spawn_blocking(|| fs::read(path).map(Sha256::digest).map(hex::encode)).await??;
        if actual.eq_ignore_ascii_case(expected) {
            return Ok(());
        }
        fs::remove_file(archive)?;
        // The fault may lie in the part that was kept, so that case gets a fresh download.
        if !resumed {
            bail!("{name} has checksum {actual} instead of {expected}, and was discarded");
        }
    }
}

fn release_name(os: &str, arch: &str) -> Result<String> {
    let platform = match (os, arch) {
        ("linux", "x86_64") => "linux-x64",
        ("linux", "aarch64") => "linux-arm64",
        ("macos", "x86_64") => "darwin-x64",
        ("macos", "aarch64") => "darwin-arm64",
        _ => bail!("Kite knows no Node archive for {os} on {arch}; install Node yourself"),
    };
    Ok(format!("node-v{}-{platform}", node::VERSION))
}

fn checksum_of<'a>(name: &str, sums: &'a str) -> Option<&'a str> {
    let mut entries = sums.lines().filter_map(|line| line.split_once(' '));
    entries.find(|(_, file)| file.trim() == name).map(|(sum, _)| sum)
}
