//! What a command may read and write.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use kite_home::Home;
use kite_home::reach::{around, parts_of, private_paths, real};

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
        let kites = parts_of(home);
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

        let programs = around(programs.collect(), &kites);
        let devices = DEVICES.map(PathBuf::from).into();
        Self {
            readable: [
                around(system, &private_paths(home)),
                programs,
                named(&config.readable),
                skills,
            ]
            .concat(),
            writable: [vec![workspace], devices, named(&config.writable)].concat(),
        }
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(grants: &[PathBuf], path: &Path) -> bool {
        real(grants).iter().any(|grant| path.starts_with(grant))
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
