//! `web_fetch`, on servers of the test's own.

use std::convert::Infallible;

use axum::body::Body;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Redirect, Response};
use kite_harness::{Kite, assert_has};
use kite_standins::Log;
use serde_json::json;
use tokio::net::TcpListener;

use super::{CONFIG, Stage};

fn answer(request: &Request) -> Response {
    match request.uri().path() {
        "/" => Html("<title>Kites</title><script>x()</script><p>风筝 <b>fly</b>").into_response(),
        "/to" => Redirect::temporary(request.uri().query().unwrap()).into_response(),
        "/loop" => Redirect::temporary("/loop").into_response(),
        "/endless" => {
            let chunks = futures_util::stream::repeat(Ok::<_, Infallible>("风筝🪁".repeat(999)));
            Body::from_stream(chunks).into_response()
        }
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}

/// Its port, and what it has been asked for.
pub async fn site() -> (u16, Log<String>) {
    let (listener, asked) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Log::new("requests"));
    let (port, log) = (listener.local_addr().unwrap().port(), asked.clone());
    let routes = axum::Router::new().fallback(async move |request: Request| {
        log.push(request.uri().to_string());
        answer(&request)
    });
    tokio::spawn(axum::serve(listener, routes).into_future());
    (port, asked)
}

pub fn allow(kite: &Kite, port: u16) {
    let hosts = [format!("127.0.0.1:{port}"), format!("localhost:{port}")];
    kite.write(CONFIG, json!({ "web_fetch": { "private_hosts": hosts } }));
}

#[tokio::test]
async fn a_private_address_is_reached_only_if_the_operator_names_it() {
    let stage = Stage::start().await;
    let (bob, (open, _), (closed, asked)) = (stage.person("bob"), site().await, site().await);
    allow(&stage.kite, open);
    let at = |path: &str| json!({ "url": format!("http://localhost:{open}{path}") });

    assert_has(&bob.text("web_fetch", at("/to?/")).await, "# Kites\n\n风筝 **fly**");
    for host in ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"] {
        let url = format!("http://{host}:{closed}/");
        bob.is_refused("web_fetch", json!({ "url": url }), "private address").await;
        bob.is_refused("web_fetch", at(&format!("/to?{url}")), "private address").await;
    }
    assert!(asked.is_empty());

    let file = format!("/to?file://{}", stage.kite.path("kite.json").display());
    bob.is_refused("web_fetch", at(&file), "only http and https").await;
    bob.is_refused("web_fetch", at("/loop"), "more than 5 times").await;
    bob.is_refused("web_fetch", at("/gone"), "404").await;
    let mut endless = at("/endless");
    endless["maxChars"] = 3.into();
    assert_has(&bob.text("web_fetch", endless).await, "\n风筝🪁\n[The rest is left out.]");
    let download = format!("curl -sS http://127.0.0.1:{open}/");
    assert_has(&bob.sh(&download).await, "<title>");
}

#[tokio::test]
async fn a_proxy_is_used_and_is_no_way_to_a_private_address() {
    let ((proxy, relayed), (open, asked), (closed, _)) = (site().await, site().await, site().await);
    let mut kite = Kite::new().await;
    kite.env.insert("HTTP_PROXY".into(), format!("http://127.0.0.1:{proxy}"));
    allow(&kite, open);
    let stage = Stage::of(kite).await;
    let bob = stage.person("bob");

    let url = format!("http://localhost:{open}/to?http://localhost:{closed}/");
    bob.is_refused("web_fetch", json!({ "url": url }), "private address").await;
    assert_eq!(relayed.all(), [url]);
    assert!(asked.is_empty());
}
