//! The variables that a command starts with.

use std::io;
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use kite_protocol::RpcError;

use super::Variables;
use crate::tool::{Result, head};

const PASSED_ON: [&str; 7] =
    ["LANG", "LC_ALL", "TZ", "USER", "SSL_CERT_FILE", "SSL_CERT_DIR", kite_home::strays::VARIABLE];
const PROXIES: [&str; 4] = ["http_proxy", "https_proxy", "all_proxy", "no_proxy"];

/// The absolute folders on Kite's own PATH.
pub fn program_folders() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    std::env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
}

/// Also makes the folders that `HOME` and `TMPDIR` name.
pub fn for_workspace(workspace: &Path) -> io::Result<Variables> {
    let own = std::env::vars_os();
    let own = own.filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let mut variables: Variables = own.filter(|(name, value)| is_passed_on(name, value)).collect();
    let path = std::env::join_paths(program_folders()).map_err(io::Error::other)?;
    variables.insert("PATH".into(), path.display().to_string());
    variables.insert("TERM".into(), "dumb".into());
    variables.entry("LANG".into()).or_insert_with(|| "C.UTF-8".into());
    // Git would look for a repository above the workspace, and stop at one that it may not read.
    let above = workspace.parent().unwrap_or(workspace);
    variables.insert("GIT_CEILING_DIRECTORIES".into(), above.display().to_string());

    let root = Dir::open_ambient_dir(workspace, ambient_authority())?;
    for (name, folder) in [("HOME", ".home"), ("TMPDIR", ".tmp")] {
        // It is there already, or a command has put something else there, which one can remove.
        let _ = root.create_dir(folder);
        variables.insert(name.into(), workspace.join(folder).display().to_string());
    }
    Ok(variables)
}

/// A proxy's address is a secret if it holds a password.
fn is_passed_on(name: &str, value: &str) -> bool {
    let is_proxy = PROXIES.iter().any(|proxy| proxy.eq_ignore_ascii_case(name));
    PASSED_ON.contains(&name) || (is_proxy && !value.contains('@'))
}

pub fn check_names(overrides: &Variables) -> Result<()> {
    let is_allowed = |name: &str| {
        name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && !name.starts_with("KITE_")
    };
    overrides.keys().find(|name| !is_allowed(name)).map_or(Ok(()), |name| {
        let rule = "use letters, digits and _, and do not start with a digit or KITE_";
        Err(RpcError::invalid(format!("`env` cannot set {:?}; {rule}", head(name, 80))))
    })
}
