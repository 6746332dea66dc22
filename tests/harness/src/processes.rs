//! Finds a home's processes without asking Kite.

use std::fs;
use std::path::Path;

use nix::unistd::Pid;

/// Those whose environment names the home, or a path in it, as the plugins' Node does.
pub fn of_home(home: &Path) -> Vec<Pid> {
    let names_home = |pid: &i32| {
        let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        String::from_utf8_lossy(&environment).contains(home.to_str().unwrap())
    };
    let entries = fs::read_dir("/proc").unwrap().flatten();
    let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    ids.filter(names_home).map(Pid::from_raw).collect()
}
