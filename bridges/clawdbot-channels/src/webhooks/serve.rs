//! Takes requests from anyone, within limits, and hands each to its route.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody, to_bytes};
use axum::response::{IntoResponse, Response};
use axum::serve::Listener;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use kite_protocol::{ErrorCode, RpcError};
use kite_sdk::Client;
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, watch};
use tokio::time::timeout;

use super::table::Table;
use crate::wire::{Webhook, WebhookReply};

const MAX_CONNECTIONS: usize = 256;
const MAX_BODY_BYTES: usize = 1 << 20;
/// For the head, and again for the body.
const READ_TIME: Duration = Duration::from_secs(10);
const ANSWER_TIME: Duration = Duration::from_secs(60);
/// They describe one connection, and a request crosses two.
const OF_THE_CONNECTION: [&str; 6] =
    ["connection", "content-length", "expect", "keep-alive", "transfer-encoding", "upgrade"];

type Routes = watch::Receiver<Table<Client>>;

pub async fn serve(mut socket: TcpListener, routes: Routes) {
    let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    loop {
        let (stream, client) = Listener::accept(&mut socket).await;
        let Ok(place) = room.clone().try_acquire_owned() else { continue };
        let routes = routes.clone();
        tokio::spawn(async move {
            let service = service_fn(|request| async {
                Ok::<_, Infallible>(answer(request, client.ip(), &routes).await.into_response())
            });
            let mut http = http1::Builder::new();
            http.timer(TokioTimer::new()).header_read_timeout(READ_TIME);
            // Whoever breaks off a request has been told all that there is to tell.
            let _ = http.serve_connection(TokioIo::new(stream), service).await;
            drop(place);
        });
    }
}

async fn answer(
    request: Request<Incoming>,
    client: IpAddr,
    routes: &Routes,
) -> Result<Response, StatusCode> {
    let (head, body) = request.into_parts();
    let routes = routes.borrow().matching(head.uri.path());
    if routes.is_empty() {
        return Err(StatusCode::NOT_FOUND);
    }
    if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(StatusCode::PAYLOAD_TOO_LARGE);
    }
    let body = (timeout(READ_TIME, to_bytes(Body::new(body), MAX_BODY_BYTES)).await)
        .map_err(|_| StatusCode::REQUEST_TIMEOUT)?
        .map_err(|_| StatusCode::PAYLOAD_TOO_LARGE)?;

    let headers = (head.headers.iter())
        .filter(|(name, _)| !OF_THE_CONNECTION.contains(&name.as_str()))
        .filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.to_owned())))
        .chain([("content-length".into(), body.len().to_string())]);
    let mut webhook = Webhook {
        route: 0,
        method: head.method.to_string(),
        target: head.uri.path_and_query().map(ToString::to_string).unwrap_or_default(),
        client,
        headers: headers.collect(),
        body: STANDARD.encode(body),
    };
    for (node, route) in routes {
        webhook.route = route;
        match node.with_timeout(ANSWER_TIME).call(&webhook).await {
            Ok(None) => {}
            Ok(Some(reply)) => return response(reply).ok_or(StatusCode::BAD_GATEWAY),
            Err(RpcError { code: ErrorCode::INTERNAL, .. }) => {
                return Err(StatusCode::INTERNAL_SERVER_ERROR);
            }
            Err(_) => return Err(StatusCode::SERVICE_UNAVAILABLE),
        }
    }
    Err(StatusCode::NOT_FOUND)
}

fn response(WebhookReply { status, headers, body }: WebhookReply) -> Option<Response> {
    let head = (headers.into_iter())
        .filter(|(name, _)| !OF_THE_CONNECTION.contains(&name.as_str()))
        .fold(Response::builder().status(status), |head, (name, value)| head.header(name, value));
    head.body(STANDARD.decode(body).ok()?.into()).ok()
}
