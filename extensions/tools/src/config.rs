//! The module's `config.json`.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::time::Duration;

use kite_home::{Document, FileError, Home, Places, Step, Variables, Watched};
use kite_protocol::ModuleId;
use kite_protocol::channel::Report;
use kite_sdk::Client;
use serde::Deserialize;

use crate::web::PrivateHost;

const CHECK_PERIOD: Duration = Duration::from_millis(500);
const PLACES: Places = &[
    ("under `exec`", &["readable", "writable", "env", "confine"]),
    ("under `web_fetch`", &["private_hosts", "trust_proxy"]),
];

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub exec: ExecConfig,
    pub web_fetch: FetchConfig,
}

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExecConfig {
    pub readable: Vec<AbsolutePath>,
    pub writable: Vec<AbsolutePath>,
    /// Variables for every command.
    pub env: BTreeMap<String, String>,
    pub confine: bool,
}

impl Default for ExecConfig {
    fn default() -> Self {
        Self { readable: Vec::new(), writable: Vec::new(), env: BTreeMap::new(), confine: true }
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FetchConfig {
    pub private_hosts: Vec<PrivateHost>,
    /// Whether a name that does not resolve here is left to the proxy.
    pub trust_proxy: bool,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "PathBuf")]
pub struct AbsolutePath(pub PathBuf);

impl TryFrom<PathBuf> for AbsolutePath {
    type Error = &'static str;

    fn try_from(path: PathBuf) -> Result<Self, Self::Error> {
        let path = match (path.strip_prefix("~"), dirs::home_dir()) {
            (Ok(rest), Some(user)) => user.join(rest),
            _ => path,
        };
        path.is_absolute().then_some(Self(path)).ok_or("write a path that starts with / or ~/")
    }
}

impl Config {
    pub fn watch(home: &Home) -> Watched<Self> {
        let (home, file) =
            (home.clone(), home.service_folder(&ModuleId::tools()).join("config.json"));
        Watched::new([file.clone(), home.env_file()], move || Self::load(&home, &file))
    }

    fn load(home: &Home, file: &Path) -> Result<Self, FileError> {
        let document = Document::load(file)?.with_places(PLACES);
        let config: Self = document.read(&[], &Variables::load(home)?)?;
        for (key, paths) in
            [("readable", &config.exec.readable), ("writable", &config.exec.writable)]
        {
            if let Some(index) = paths.iter().position(|path| path.0.starts_with(home.root())) {
                let message = "Kite's home stays closed to commands; use a folder outside it";
                return Err(
                    document.error(&["exec".into(), key.into(), Step::from(index)], message)
                );
            }
        }
        Ok(config)
    }
}

/// Keeps a mistake in the file in `kite status`, for as long as it is there.
pub async fn report_mistakes(config: &Watched<Config>, kernel: &Client) -> Infallible {
    loop {
        kernel.connected().await;
        let follow = async {
            let mut reported = None;
            loop {
                let mistake = config.current().error;
                if mistake != reported {
                    let problems = mistake.iter().map(FileError::to_string).collect();
                    if kernel.call(&Report { problems, ..Report::default() }).await.is_ok() {
                        reported = mistake;
                    }
                }
                tokio::time::sleep(CHECK_PERIOD).await;
            }
        };
        tokio::select! {
            () = follow => {}
            () = kernel.disconnected() => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_gets_its_line_and_the_fix() {
        let folder = tempfile::tempdir().unwrap();
        let (home, file) = (Home::at(folder.path()), folder.path().join("config.json"));
        let in_home = format!("\"exec\": {{\"readable\": [{:?}]}}", home.data());
        for (member, fix) in [
            (r#""exec": {"readible": []}"#, "did you mean `readable`"),
            (r#""private_hosts": []"#, "belongs under `web_fetch`"),
            (r#""exec": {"writable": ["notes"]}"#, "starts with /"),
            (r#""web_fetch": {"private_hosts": ["http://wiki/"]}"#, "write a host"),
            (&in_home, "stays closed"),
        ] {
            std::fs::write(&file, format!("{{\n{member}\n}}")).unwrap();
            let error = Config::load(&home, &file).unwrap_err();
            assert!(error.line == Some(2) && error.message.contains(fix), "{error}");
        }
    }
}
