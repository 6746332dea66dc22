//! The real chat servers, which `scripts/servers` installs.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};

use kite_harness::eventually;
use tempfile::TempDir;
use tokio::net::TcpStream;
use tokio::process::{Child, Command};

const CONFIG: &str = "config";

/// Runs in a folder of its own until it is dropped.
pub struct Server {
    pub port: u16,
    _process: Child,
    _folder: TempDir,
}

impl Server {
    pub async fn ngircd() -> Self {
        let mut ngircd = Command::new(installed("ngircd/ngircd"));
        ngircd.args(["--nodaemon", "--config", CONFIG]).env("LD_LIBRARY_PATH", installed("ngircd"));
        Self::start(ngircd, include_str!("servers/ngircd.conf")).await
    }

    pub async fn synapse() -> Self {
        let mut synapse = Command::new(installed("synapse/bin/synapse_homeserver"));
        synapse.args(["--config-path", CONFIG]);
        Self::start(synapse, include_str!("servers/synapse.yaml")).await
    }

    async fn start(mut command: Command, config: &str) -> Self {
        let (folder, port) = (TempDir::new().unwrap(), free_port());
        fs::write(folder.path().join(CONFIG), config.replace("{port}", &port.to_string())).unwrap();
        let log = folder.path().join("log");
        let output = fs::File::create(&log).unwrap();
        command.current_dir(&folder).stdout(output.try_clone().unwrap()).stderr(output);
        let process = command.kill_on_drop(true).spawn().unwrap();
        let listens = async || TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await;
        eventually(async || listens().await.map_err(|_| fs::read_to_string(&log))).await;
        Self { port, _process: process, _folder: folder }
    }
}

fn installed(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("servers").join(name);
    assert!(path.exists(), "{} is missing; install it with: scripts/servers", path.display());
    path
}

/// For a program that must be told its port.
pub fn free_port() -> u16 {
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port()
}
