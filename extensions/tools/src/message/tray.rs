//! The files that a call hands to a channel.
//!
//! A channel can read any file and reach any address, so it never gets what the caller named. It
//! gets a copy, read with the caller's rights, where no command can swap it for a link.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use kite_home::Home;
use kite_protocol::media::{MAX_FILE_BYTES, TOO_LARGE, plain_name};
use kite_protocol::{ModuleId, RpcError};
use tempfile::TempDir;
use url::Url;

use crate::files::{Place, about, open_file};
use crate::tool::{Call, Result, blocking, failed};
use crate::web;

/// The copies go when it is dropped.
pub struct Tray<'a> {
    call: &'a Call,
    folder: TempDir,
}

impl<'a> Tray<'a> {
    /// Removes what a crash has left.
    pub fn clear_all(home: &Home) -> io::Result<()> {
        fs::create_dir_all(trays(home))?;
        fs::remove_dir_all(trays(home))?;
        fs::create_dir(trays(home))
    }

    pub(super) fn new(call: &'a Call) -> Result<Self> {
        let folder = TempDir::with_prefix_in("", trays(&call.shared.home)).map_err(failed)?;
        Ok(Self { call, folder })
    }

    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// `source` is a path that `read` could read, or an address that `web_fetch` could fetch.
    pub(super) async fn add(&self, source: &str) -> Result<PathBuf> {
        let folder = TempDir::with_prefix_in("", self.folder()).map_err(failed)?.keep();
        let typed = match Url::parse(source) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => {
                self.check_may_fetch().await?;
                let (name, bytes) = web::download_file(url, &self.call.config()?.web_fetch).await?;
                let copying = move || copy(bytes.as_slice(), &folder, &name).map_err(failed);
                return blocking(copying).await;
            }
            Ok(url) if let Ok(path) = url.to_file_path() => path.to_string_lossy().into_owned(),
            _ => source.to_owned(),
        };
        let Place { root, path } = Place::readable(self.call, &typed).await?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let copying = move || copy(open_file(&root, &path)?, &folder, &name);
        blocking(move || copying().map_err(about(&typed))).await
    }

    /// Or `message` would be a way to the web for those who are denied it.
    async fn check_may_fetch(&self) -> Result<()> {
        let fetch = format!("{}/web_fetch", ModuleId::tools());
        let tools = self.call.toolbox().await?.tools;
        if tools.iter().any(|tool| tool.full_name == fetch && !tool.ask) {
            return Ok(());
        }
        Err(RpcError::forbidden("sending from a URL needs `web_fetch`; put the link in the text"))
    }
}

fn trays(home: &Home) -> PathBuf {
    home.module_data(&ModuleId::tools()).join("trays")
}

fn copy(from: impl Read, folder: &Path, name: &str) -> io::Result<PathBuf> {
    let path = folder.join(plain_name(name));
    match io::copy(&mut from.take(MAX_FILE_BYTES + 1), &mut File::create(&path)?)? {
        0 => Err(io::Error::other("it is empty, and chats take no empty file")),
        1..=MAX_FILE_BYTES => Ok(path),
        _ => Err(io::Error::other(TOO_LARGE)),
    }
}
