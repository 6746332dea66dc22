//! All that a handler can reach, and the checks on the way.

mod fetch;
mod files;
mod hosts;
mod imports;
mod paths;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use kite_home::Home;
use kite_protocol::layout::Sandbox;

use self::fetch::Fetcher;
use self::hosts::Hosts;
use self::paths::{Folders, Paths};
use crate::wire::{Answer, Exception, FileAction, Request};

/// Less would leave no room for the engine itself.
const MIN_MEMORY_MB: u32 = 16;

pub struct Access {
    folder: PathBuf,
    paths: Paths,
    fetcher: Fetcher,
    pub variables: BTreeMap<String, Option<String>>,
}

impl Access {
    /// Fails if `sandbox` holds a mistake, or a grant that would undo the sandbox.
    pub fn new(sandbox: &Sandbox, folder: &Path, data: &Path, home: &Home) -> Result<Self> {
        ensure!(sandbox.timeout > 0, "`timeout` must be at least 1 second");
        ensure!(sandbox.memory_mb >= MIN_MEMORY_MB, "`memory_mb` must be at least {MIN_MEMORY_MB}");
        let kites = kite_home::reach::parts_of(home);
        let folders = Folders { module: folder.into(), data: data.into(), kites };
        let variables = sandbox.env.iter().map(|name| Ok((name.clone(), variable(name)?)));
        Ok(Self {
            folder: folder.into(),
            paths: Paths::new(&sandbox.read, &sandbox.write, folders)?,
            fetcher: Fetcher::new(Hosts::new(&sandbox.net).context("`net`")?),
            variables: variables.collect::<Result<_>>().context("`env`")?,
        })
    }

    pub async fn import(self: Arc<Self>, url: url::Url) -> Answer {
        blocking(move || imports::read(&self.folder, &url)).await
    }

    pub async fn file(
        self: Arc<Self>,
        path: PathBuf,
        action: FileAction,
        bytes: Vec<u8>,
        workspace: Option<PathBuf>,
    ) -> Answer {
        blocking(move || {
            let place = self.paths.find(&path, action, workspace.as_deref())?;
            files::act(&place, action, &bytes).map_err(|error| files::explain(error, action, &path))
        })
        .await
    }

    pub async fn fetch(&self, request: Request, body: Vec<u8>) -> Answer {
        self.fetcher.fetch(request, body).await
    }
}

fn variable(name: &str) -> Result<Option<String>> {
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    // What is no name may be a secret that was pasted in, and so is not shown.
    ensure!(is_name, "list only names, such as WEATHER_KEY; values go in .env in the home");
    ensure!(
        name != kite_protocol::boot::TOKEN_VARIABLE,
        "{name} is the module's key to the kernel"
    );
    Ok(std::env::var(name).ok())
}

async fn blocking(work: impl FnOnce() -> Answer + Send + 'static) -> Answer {
    tokio::task::spawn_blocking(work).await.map_err(|error| Exception::new("Error", error))?
}
