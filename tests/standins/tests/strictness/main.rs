//! The stand-ins refuse what the real services refuse.

mod discord;
mod model;
mod proxy;
mod telegram;

use reqwest::{Client, RequestBuilder};
use serde_json::Value;

fn client() -> Client {
    kite_standins::http_client().build().expect("an HTTP client")
}

/// The status, and the body as JSON or else as a string.
async fn outcome(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.expect("an answer");
    let status = response.status().as_u16();
    let body = response.text().await.expect("a whole body");
    (status, serde_json::from_str(&body).unwrap_or(body.into()))
}
