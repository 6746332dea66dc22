//! The way to a server over streamable HTTP.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use kite_home::McpEndpoint;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, HeaderValue};
use reqwest::redirect::{Action, Attempt, Policy};
use reqwest::{Client, StatusCode, Url};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;

use rmcp::transport::common::client_side_sse::{ExponentialBackoff, SseRetryPolicy};

use super::session::Recheck;

const CONNECT_LIMIT: Duration = Duration::from_secs(15);
const MAX_REDIRECTS: usize = 5;
/// Calls past this wait their turn.
const MAX_CALLS_AT_ONCE: usize = 256;

pub fn transport(
    endpoint: &McpEndpoint,
    recheck: Recheck,
) -> Result<StreamableHttpClientTransport<Client>> {
    let url = Url::parse(&endpoint.url.0).context("its `url` in kite.json is no address")?;
    // Pasted entries often have these two, which the transport sets itself.
    let is_own = |name: &str| [ACCEPT, CONTENT_TYPE].iter().all(|taken| taken != name);
    let headers = endpoint.headers.iter().filter(|(name, _)| is_own(name)).map(|(name, value)| {
        let header =
            HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.0.trim()).ok());
        header.with_context(|| {
            format!("HTTP cannot carry the header `{name}` as it is; mend it in kite.json")
        })
    });
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .custom_headers(headers.collect::<Result<_>>()?)
        .max_concurrent_requests(MAX_CALLS_AT_ONCE);
    config.retry_config = Arc::new(Resumption(recheck));

    // An error only says that a provider is installed already.
    #[expect(deprecated, reason = "ring is small, and quick to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = Client::builder()
        .user_agent(concat!("kite/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_LIMIT)
        .redirect(Policy::custom(within_origin))
        .build()
        .context("HTTPS cannot be set up; install the system's CA certificates")?;
    Ok(StreamableHttpClientTransport::with_client(client, config))
}

/// rmcp resumes a broken stream without end, so a call would wait out its time on a dead server.
#[derive(Debug)]
struct Resumption(Recheck);

impl SseRetryPolicy for Resumption {
    fn retry(&self, failures: usize) -> Option<Duration> {
        if failures > 0 {
            self.0.request();
        }
        ExponentialBackoff::default().retry(failures)
    }
}

/// Many servers send `/mcp` on to `/mcp/`. Another origin must not get the headers.
fn within_origin(attempt: Attempt) -> Action {
    let keeps_body = [StatusCode::TEMPORARY_REDIRECT, StatusCode::PERMANENT_REDIRECT]
        .contains(&attempt.status());
    let earlier = attempt.previous();
    let stays = earlier.iter().all(|url| url.origin() == attempt.url().origin());
    if keeps_body && stays && earlier.len() <= MAX_REDIRECTS {
        attempt.follow()
    } else {
        attempt.stop()
    }
}
