//! HTTP downloads that continue where they stopped.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use kite_cache::unwritable;
use reqwest::header::RANGE;
use reqwest::{Client, StatusCode};
use tokio::fs::File;
use tokio::io::AsyncWriteExt;

const ATTEMPTS: u32 = 3;
const SILENCE_LIMIT: Duration = Duration::from_secs(30);

pub(super) struct Downloader(Client);

impl Downloader {
    pub fn new() -> Result<Self> {
        // An error only says that a provider is installed already.
        #[expect(deprecated, reason = "ring is small, and quick to build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = Client::builder().connect_timeout(SILENCE_LIMIT).read_timeout(SILENCE_LIMIT);
        Ok(Self(client.build()?))
    }

    pub async fn text(&self, url: &str) -> Result<String> {
        let text = async { self.0.get(url).send().await?.error_for_status()?.text().await };
        Ok(text.await.map_err(reqwest::Error::without_url)?)
    }

    /// Adds to the file at `path` what it lacks of `url`. What has arrived stays after a failure.
    pub async fn complete(
        &self,
        url: &str,
        path: &Path,
        mut progress: impl FnMut(u64, Option<u64>),
    ) -> Result<()> {
        let open = File::options().append(true).create(true).open(path).await;
        let mut file = open.with_context(|| unwritable(path))?;
        let mut attempt = 1;
        loop {
            let outcome = self.append(url, &mut file, &mut progress).await;
            file.flush().await.with_context(|| unwritable(path))?;
            match outcome {
                Ok(()) => return Ok(()),
                Err(Fault::Http(error)) if !error.is_status() && attempt < ATTEMPTS => attempt += 1,
                Err(Fault::Http(error)) => return Err(error.without_url().into()),
                Err(Fault::Disk(error)) => return Err(error).with_context(|| unwritable(path)),
            }
        }
    }

    async fn append(
        &self,
        url: &str,
        file: &mut File,
        progress: &mut impl FnMut(u64, Option<u64>),
    ) -> Result<(), Fault> {
        let mut done = file.metadata().await?.len();
        let mut request = self.0.get(url);
        if done > 0 {
            request = request.header(RANGE, format!("bytes={done}-"));
        }
        let mut response = request.send().await?;
        match response.status() {
            StatusCode::RANGE_NOT_SATISFIABLE => return Ok(()),
            StatusCode::PARTIAL_CONTENT => {}
            _ => {
                // A server that knows no ranges sends it all again.
                response.error_for_status_ref()?;
                file.set_len(0).await?;
                done = 0;
            }
        }
        let total = response.content_length().map(|rest| done.saturating_add(rest));
        while let Some(chunk) = response.chunk().await? {
            file.write_all(&chunk).await?;
            done += chunk.len() as u64;
            progress(done, total);
        }
        Ok(())
    }
}

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error(transparent)]
    Http(#[from] reqwest::Error),
    #[error(transparent)]
    Disk(#[from] std::io::Error),
}
