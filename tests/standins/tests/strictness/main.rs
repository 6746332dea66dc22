//! The stand-ins refuse what the real services refuse.

mod discord;
mod line;
mod model;
mod proxy;
mod slack;
mod telegram;
mod wecom;

use axum::Router;
use axum::routing::MethodRouter;
use reqwest::{Client, RequestBuilder};
use serde_json::Value;
use tokio::net::TcpListener;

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

/// Serves a bot's webhook, and returns its address.
async fn webhook(handler: MethodRouter) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a loopback port");
    let url = format!("http://{}/", listener.local_addr().expect("an address"));
    tokio::spawn(axum::serve(listener, Router::new().route("/", handler)).into_future());
    url
}
