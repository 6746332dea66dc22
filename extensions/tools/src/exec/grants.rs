//! What a command may read and write.
//!
//! Landlock only grants, and a grant covers all beneath it. So a folder that holds something
//! secret is granted entry by entry, around the secret.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use kite_home::Home;
use walkdir::WalkDir;

use super::environment::program_folders;
use crate::config::{AbsolutePath, ExecConfig};

/// Not all of `/proc`: the command lines there are other people's, and may hold their keys.
const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /opt /snap /nix/store /gnu/store \
    /home/linuxbrew/.linuxbrew /etc /etc/resolv.conf /sys/devices/system/cpu /sys/fs/cgroup \
    /proc/cpuinfo /proc/meminfo /proc/stat /proc/loadavg /proc/uptime /proc/version /proc/sys/vm";
const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];
/// What an installation such as pyenv's, nvm's, conda's or a venv keeps beside its programs.
const INSTALLATION: &str = "bin lib lib64 libexec include versions version installs plugins \
    pyenv.d rbenv.d pyvenv.cfg ssl/cacert.pem ssl/cert.pem";

#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Landlock takes them"))]
pub struct Grants {
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
}

impl Grants {
    pub fn new(home: &Home, config: &ExecConfig, workspace: PathBuf, skills: Vec<PathBuf>) -> Self {
        let user = real(dirs::home_dir());
        let kites = real(parts_of(home));
        let system = real(SYSTEM.split_whitespace());
        let is_extra = |folder: &&PathBuf| {
            !system.iter().any(|it| folder.starts_with(it))
                || user.iter().any(|it| folder.starts_with(it))
        };
        let folders = real(program_folders());
        let programs = folders.iter().filter(is_extra).flat_map(|it| with_installations(it, &user));
        let programs = real(programs).into_iter();
        let programs = programs.filter(|it| !user.iter().any(|user| user.starts_with(it)));
        let named = |paths: &[AbsolutePath]| around(real(paths.iter().map(|it| &it.0)), &kites);

        // A service account's home may be `/`, which is not that account's own.
        let own = user.iter().filter(|user| user.parent().is_some()).cloned();
        let private: Vec<_> = own.chain(kites.clone()).chain(closed_in("/etc")).collect();
        let programs = around(programs.collect(), &kites);
        let devices = DEVICES.map(PathBuf::from).into();
        Self {
            readable: [around(system, &private), programs, named(&config.readable), skills]
                .concat(),
            writable: [vec![workspace], devices, named(&config.writable)].concat(),
        }
    }
}

/// The home, and the parts of it that an operator may have linked to somewhere else.
fn parts_of(home: &Home) -> Vec<PathBuf> {
    let entries = fs::read_dir(home.root()).into_iter().flatten().flatten().map(|it| it.path());
    entries.chain([home.root().into(), home.channel_config(), home.skills_config()]).collect()
}

/// What other users may not read there. Kite may run as root, who owns it.
fn closed_in(folder: &str) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(folder).into_iter().flatten().filter(|it| !it.path_is_symlink());
    let closed =
        entries.filter(|it| it.metadata().is_ok_and(|it| it.permissions().mode() & 0o4 == 0));
    closed.map(walkdir::DirEntry::into_path)
}

/// A folder of programs, with what they need: their own installation, and that of each program
/// that is linked into it, as pipx's are. Never all of the parent: `~/.cargo` holds credentials.
fn with_installations(folder: &Path, user: &[PathBuf]) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
    let is_program = |path: &PathBuf| {
        path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    };
    let linked = real(entries.filter(|path| path.is_symlink()).filter(is_program));
    let folders = linked.iter().filter_map(|program| program.parent()).chain([folder]);
    let roots = folders.filter(|it| it.ends_with("bin") || it.ends_with("shims"));
    let roots = roots.filter_map(Path::parent).filter(|root| !user.iter().any(|it| it == root));
    let parts = roots.flat_map(|root| INSTALLATION.split_whitespace().map(|part| root.join(part)));
    parts.chain(linked.clone()).chain([folder.to_owned()]).collect()
}

/// Those of the paths that exist, with their links resolved.
fn real(paths: impl IntoIterator<Item: AsRef<Path>>) -> Vec<PathBuf> {
    paths.into_iter().filter_map(|path| fs::canonicalize(path).ok()).collect()
}

/// Paths that cover all that is beneath `roots` and not beneath `hidden`. Both hold no links.
fn around(mut roots: Vec<PathBuf>, hidden: &[PathBuf]) -> Vec<PathBuf> {
    let mut granted = Vec::new();
    while let Some(root) = roots.pop() {
        if hidden.iter().any(|secret| root.starts_with(secret)) {
            continue;
        }
        if hidden.iter().any(|secret| secret.starts_with(&root)) {
            let entries = fs::read_dir(root).into_iter().flatten().flatten().map(|it| it.path());
            roots.extend(entries.filter(|path| !path.is_symlink()));
        } else {
            granted.push(root);
        }
    }
    granted
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use proptest::prelude::*;

    use super::*;

    fn covers(grants: &[PathBuf], path: &Path) -> bool {
        real(grants).iter().any(|grant| path.starts_with(grant))
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn all_is_granted_but_what_is_hidden(
            files in prop::collection::vec("[ab]/[ab]/[abc]", 1..8),
            hidden in prop::collection::vec("[ab](/[ab]){0,2}", 0..3),
        ) {
            let folder = tempfile::tempdir().unwrap();
            let root = folder.path().canonicalize().unwrap();
            let [files, hidden] =
                [files, hidden].map(|all| all.iter().map(|it| root.join(it)).collect::<Vec<_>>());
            files.iter().for_each(|file| fs::create_dir_all(file).unwrap());
            symlink(&files[0], root.join("link")).unwrap();

            let granted = around(vec![root], &hidden);
            for file in files {
                let is_hidden = hidden.iter().any(|it| file.starts_with(it));
                let holds_hidden = hidden.iter().any(|it| it.starts_with(&file));
                prop_assert_eq!(covers(&granted, &file), !is_hidden && !holds_hidden);
            }
        }
    }

    #[test]
    fn a_home_inside_a_system_folder_is_left_out() {
        let grants =
            Grants::new(&Home::at("/usr/share"), &ExecConfig::default(), "/w".into(), vec![]);
        assert!(!covers(&grants.readable, Path::new("/usr/share/secret")));
        assert!(covers(&grants.readable, Path::new("/usr/bin/env")));
        assert!(covers(&grants.readable, Path::new("/etc/passwd")));
        assert!(!covers(&grants.readable, Path::new("/etc/shadow")));
    }
}
