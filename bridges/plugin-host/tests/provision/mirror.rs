//! A mirror of Node's archives on loopback, which can break its promises.

use std::fs;
use std::sync::{Arc, Mutex, MutexGuard};

use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::machine::{Machine, NODE, lay_out_node};

const PLATFORMS: [&str; 4] = ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64"];

pub struct Mirror(Arc<Mutex<State>>);

#[derive(Default)]
pub struct State {
    pub archive: Vec<u8>,
    pub checksum: String,
    /// Hangs up after this many bytes of each download.
    pub cut_after: Option<usize>,
    pub ignores_ranges: bool,
    /// Where each request for the archive asked to start.
    pub offsets: Vec<usize>,
}

impl Mirror {
    pub async fn serve(machine: &mut Machine) -> Self {
        let archive = archive(machine);
        let checksum = hex::encode(Sha256::digest(&archive));
        let state = Arc::new(Mutex::new(State { archive, checksum, ..State::default() }));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        machine.provisioner.node_mirror = Some(format!("http://me:hunter2@{address}/dist/"));
        let served = state.clone();
        tokio::spawn(async move {
            loop {
                answer(listener.accept().await.unwrap().0, &served).await;
            }
        });
        Self(state)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }
}

/// One archive that is right for every platform.
fn archive(machine: &Machine) -> Vec<u8> {
    let release = machine.path("release");
    lay_out_node(&release, NODE);
    fs::write(release.join("padding"), [0; 50_000]).unwrap();
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::none()));
    tar.follow_symlinks(false);
    for platform in PLATFORMS {
        tar.append_dir_all(format!("node-v{NODE}-{platform}"), &release).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}

async fn answer(mut socket: TcpStream, state: &Mutex<State>) {
    let mut lines = BufReader::new(&mut socket).lines();
    let request = lines.next_line().await.unwrap().unwrap();
    let mut offset = 0;
    while let Some(header) = lines.next_line().await.unwrap().filter(|line| !line.is_empty()) {
        if let Some(range) = header.strip_prefix("range: bytes=") {
            offset = range.trim_end_matches('-').parse().unwrap();
        }
    }
    let response = state.lock().unwrap().respond(request.split(' ').nth(1).unwrap(), offset);
    socket.write_all(&response).await.unwrap();
}

impl State {
    fn respond(&mut self, path: &str, offset: usize) -> Vec<u8> {
        let names = PLATFORMS.map(|platform| format!("node-v{NODE}-{platform}.tar.gz"));
        match path.strip_prefix(&format!("/dist/v{NODE}/")) {
            Some("SHASUMS256.txt") => {
                let sums = names.map(|name| format!("{}  {name}\n", self.checksum)).concat();
                response(200, sums.as_bytes(), None)
            }
            Some(file) if names.iter().any(|name| name == file) => {
                self.offsets.push(offset);
                if offset == 0 || self.ignores_ranges {
                    response(200, &self.archive, self.cut_after)
                } else if offset < self.archive.len() {
                    response(206, &self.archive[offset..], self.cut_after)
                } else {
                    response(416, b"", None)
                }
            }
            _ => response(404, b"", None),
        }
    }
}

fn response(status: u16, body: &[u8], cut_after: Option<usize>) -> Vec<u8> {
    let length = body.len();
    let head =
        format!("HTTP/1.1 {status} -\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n");
    [head.as_bytes(), &body[..cut_after.unwrap_or(length).min(length)]].concat()
}
