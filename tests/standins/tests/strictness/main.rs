//! The stand-ins refuse what the real services refuse.

mod discord;
mod model;
mod telegram;

use reqwest::{Client, RequestBuilder};
use serde_json::Value;

fn client() -> Client {
    // Only the first test to get here installs it.
    #[expect(deprecated, reason = "ring is small, and quick to build")]
    rustls::crypto::ring::default_provider().install_default().ok();
    Client::builder().no_proxy().build().expect("an HTTP client")
}

/// The status, and the body as JSON or else as a string.
async fn outcome(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.expect("an answer");
    let status = response.status().as_u16();
    let body = response.text().await.expect("a whole body");
    (status, serde_json::from_str(&body).unwrap_or(body.into()))
}
