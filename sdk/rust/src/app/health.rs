//! Says whether the module is well, as a method and over HTTP.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;
use std::{env, io};

use kite_protocol::boot::PREFERRED_PORT_VARIABLE;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};

use super::failure::contain;
use super::methods::{Call, Method};
use super::{Callback, Handle};

pub const METHOD: &str = "health_check";
const MAX_HEAD_BYTES: usize = 16 << 10;
/// For a request to arrive, and then for the checks.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Health {
    module: Handle,
    checks: Arc<[Callback]>,
}

pub async fn listen() -> io::Result<TcpListener> {
    let preferred = env::var(PREFERRED_PORT_VARIABLE).ok().and_then(|port| port.parse().ok());
    let addresses = [preferred.unwrap_or(0), 0].map(|port| (Ipv4Addr::LOCALHOST, port).into());
    TcpListener::bind(addresses.as_slice()).await
}

impl Health {
    pub fn new(module: Handle, checks: Vec<Callback>) -> Self {
        Self { module, checks: checks.into() }
    }

    pub fn method(&self) -> Method {
        let health = self.clone();
        Method::new(move |_: IgnoredAny, _: Call| {
            let health = health.clone();
            async move { Ok(report(health.is_well().await)) }
        })
    }

    pub async fn serve(self, listener: TcpListener) {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => drop(tokio::spawn(self.clone().respond(stream))),
                // Out of file descriptors, which trying again at once would not mend.
                Err(_) => sleep(Duration::from_millis(100)).await,
            }
        }
    }

    async fn is_well(&self) -> bool {
        let checks = contain(async {
            for check in &*self.checks {
                check(self.module.clone()).await?;
            }
            Ok(())
        });
        self.module.client().is_connected() && matches!(timeout(PATIENCE, checks).await, Ok(Ok(())))
    }

    async fn respond(self, mut stream: TcpStream) -> io::Result<()> {
        let (status, body) = match timeout(PATIENCE, asks_for_health(&mut stream)).await?? {
            true if self.is_well().await => ("200 OK", report(true)),
            true => ("503 Service Unavailable", report(false)),
            false => ("404 Not Found", json!({ "error": "only GET /health is served" })),
        };
        let body = body.to_string();
        let response = format!(
            "HTTP/1.1 {status}\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\
             connection: close\r\n\r\n{body}",
            body.len()
        );
        stream.write_all(response.as_bytes()).await
    }
}

fn report(is_well: bool) -> Value {
    json!({ "status": if is_well { "ok" } else { "unavailable" } })
}

async fn asks_for_health(stream: &mut TcpStream) -> io::Result<bool> {
    let mut head = Vec::with_capacity(1024);
    while head.len() < MAX_HEAD_BYTES && stream.read_buf(&mut head).await? > 0 {
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut request = httparse::Request::new(&mut headers);
        if request.parse(&head).map_err(io::Error::other)?.is_complete() {
            let path = request.path.and_then(|target| target.split('?').next());
            return Ok(request.method == Some("GET") && path == Some("/health"));
        }
    }
    Ok(false)
}
