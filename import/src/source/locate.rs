//! Finds the other home.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use kite_plugin_host::Dialect;

use super::Environment;

/// The host's names, newest first.
const NAMES: [&str; 3] = ["openclaw", "moltbot", "clawdbot"];

pub struct Location {
    /// The state folder.
    pub root: PathBuf,
    pub file: PathBuf,
    pub dialect: Dialect,
    /// What `~` means in the config.
    pub user_home: PathBuf,
}

impl Location {
    pub fn find(given: Option<&Path>, environment: &Environment) -> Result<Self> {
        let variable = |name: &str| environment.get(name).filter(|it| !it.trim().is_empty());
        let user_home = variable("OPENCLAW_HOME").or(variable("HOME"));
        let user_home = user_home.map(PathBuf::from).unwrap_or_default();
        let hosts_variable = |suffix: &str| {
            let value =
                NAMES.iter().find_map(|it| variable(&format!("{}_{suffix}", it.to_uppercase())));
            value.map(|path| below(&user_home, path))
        };

        let (roots, file) = match given {
            Some(file) if file.is_file() => (vec![file.with_file_name(".")], Some(file.to_owned())),
            Some(folder) => (vec![folder.to_owned()], None),
            None => {
                let profile = hosts_variable("PROFILE").filter(|it| it != Path::new("default"));
                let suffix = profile.map(|it| format!("-{}", it.display())).unwrap_or_default();
                let usual = NAMES.map(|name| user_home.join(format!(".{name}{suffix}")));
                let roots = hosts_variable("STATE_DIR").map_or(usual.into(), |root| vec![root]);
                (roots, hosts_variable("CONFIG_PATH"))
            }
        };
        let found = match file {
            Some(file) => {
                let root = roots.iter().find(|root| root.is_dir()).cloned();
                Some((root.unwrap_or_else(|| file.with_file_name(".")), file))
            }
            None => roots.iter().find_map(|root| {
                let mut files = NAMES.iter().map(|name| root.join(format!("{name}.json")));
                Some((root.clone(), files.find(|file| file.is_file())?))
            }),
        };
        let (root, file) = found.with_context(|| {
            let roots: Vec<_> = roots.iter().map(|root| root.display().to_string()).collect();
            format!(
                "there is no openclaw.json, moltbot.json or clawdbot.json in {}; name the folder \
                 that holds it",
                roots.join(" or ")
            )
        })?;

        let is_older = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            NAMES.iter().position(|it| name.contains(it)).map(|index| index > 0)
        };
        let root =
            root.canonicalize().with_context(|| format!("cannot open {}", root.display()))?;
        let is_older = is_older(&file).or(is_older(&root)).unwrap_or_default();
        let dialect = if is_older { Dialect::Clawdbot } else { Dialect::OpenClaw };
        Ok(Self { root, file, dialect, user_home })
    }

    /// A path from the config. One that led into the home still does, if the home has been moved.
    pub fn path(&self, written: &str) -> PathBuf {
        let path = self.root.join(below(&self.user_home, written));
        let is_home = |folder: &&Path| {
            NAMES.iter().any(|name| folder.file_name().is_some_and(|it| *it == *format!(".{name}")))
        };
        let within = path.ancestors().find(is_home).and_then(|home| path.strip_prefix(home).ok());
        within.map(|it| self.root.join(it)).filter(|moved| moved.exists()).unwrap_or(path)
    }
}

fn below(user_home: &Path, written: &str) -> PathBuf {
    let written = Path::new(written.trim());
    written.strip_prefix("~").map_or_else(|_| written.to_owned(), |rest| user_home.join(rest))
}
