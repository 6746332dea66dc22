//! `fetch`.

use std::error::Error;

use reqwest::redirect::{Attempt, Policy};
use reqwest::{Client, Method};
use serde_json::json;
use tokio::sync::OnceCell;

use super::hosts::Hosts;
use crate::wire::{Answer, Exception, MAX_BYTES, Reply, Request};

const MAX_REDIRECTS: usize = 10;
const USER_AGENT: &str = concat!("Kite/", env!("CARGO_PKG_VERSION"));
/// With these, a request could reach another site behind the same server or proxy.
const IGNORED_HEADERS: [&str; 5] =
    ["host", "connection", "content-length", "transfer-encoding", "upgrade"];

pub struct Fetcher {
    hosts: Hosts,
    /// Building it reads the system's certificates, which most modules never need.
    client: OnceCell<Client>,
}

impl Fetcher {
    pub fn new(hosts: Hosts) -> Self {
        Self { hosts, client: OnceCell::new() }
    }

    pub async fn fetch(&self, Request { url, method, headers }: Request, body: Vec<u8>) -> Answer {
        self.hosts.check(&url)?;
        let parsed = method.to_uppercase().parse().ok().filter(|it| it != Method::CONNECT);
        let method = parsed.ok_or_else(|| type_error(format!("cannot fetch with {method:?}")))?;
        // The rest of an address may hold a key.
        let origin = url.origin().ascii_serialization();
        let failed = |error| explain(error, &origin);

        let client = self.client.get_or_try_init(async || self.build_client()).await;
        let request = client.map_err(failed)?.request(method, url).body(body);
        let headers = headers.into_iter().filter(|(name, _)| {
            !IGNORED_HEADERS.iter().any(|ignored| name.eq_ignore_ascii_case(ignored))
        });
        let request = headers.fold(request, |request, (name, value)| request.header(name, value));
        let mut response = request.send().await.map_err(failed)?;

        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MAX_BYTES {
                return Err(Exception::too_large(format!("the answer from {origin}")));
            }
        }
        let headers = response.headers().iter();
        let headers =
            headers.map(|(name, it)| (name.as_str(), String::from_utf8_lossy(it.as_bytes())));
        let value = json!({
            "url": response.url(),
            "status": response.status().as_u16(),
            "statusText": response.status().canonical_reason().unwrap_or_default(),
            "headers": headers.collect::<Vec<_>>(),
        });
        Ok(Reply { value, bytes })
    }

    fn build_client(&self) -> reqwest::Result<Client> {
        #[expect(deprecated, reason = "ring is small, and quick to build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let hosts = self.hosts.clone();
        let follow = move |attempt: Attempt| match hosts.check(attempt.url()) {
            Ok(()) => Policy::limited(MAX_REDIRECTS).redirect(attempt),
            Err(refusal) => attempt.error(refusal),
        };
        let builder = Client::builder().redirect(Policy::custom(follow)).referer(false);
        builder.user_agent(USER_AGENT).build()
    }
}

fn explain(error: reqwest::Error, origin: &str) -> Exception {
    if let Some(Exception { message, .. }) = error.source().and_then(|it| it.downcast_ref()) {
        return Exception::denied(format!("redirected by {origin}, but {message}"));
    }
    type_error(format!("cannot fetch from {origin}: {:#}", anyhow::Error::new(error.without_url())))
}

/// As browsers name a failed fetch.
fn type_error(message: String) -> Exception {
    Exception::new("TypeError", message)
}
