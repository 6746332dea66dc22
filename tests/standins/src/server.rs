//! An HTTP server on a free loopback port.

use std::net::{Ipv4Addr, SocketAddr};

use axum::Router;
use axum::body::Body;
use axum::extract::{DefaultBodyLimit, Request};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;
use tokio_tungstenite::tungstenite::protocol::Role;

/// Stops listening when dropped.
pub(crate) struct Server {
    pub address: SocketAddr,
    task: JoinHandle<()>,
}

impl Server {
    pub async fn start(routes: Router) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.expect("a loopback port");
        let address = listener.local_addr().expect("a bound listener has an address");
        // Nagle's delay would show in the benchmarks. Setting it fails only on a dead socket.
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        let routes = routes.layer(DefaultBodyLimit::max(50 << 20));
        let task = tokio::spawn(async move {
            axum::serve(listener, routes).await.expect("axum retries failed accepts");
        });
        Self { address, task }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

pub(crate) type Socket = WebSocketStream<TokioIo<Upgraded>>;

/// Answers a WebSocket's handshake, and has `converse` run on it.
pub(crate) fn accept_socket<F: Future + Send>(
    request: Request,
    converse: impl FnOnce(Socket) -> F + Send + 'static,
) -> Response {
    let Ok(response) = create_response_with_body(&request, Body::empty) else {
        return StatusCode::BAD_REQUEST.into_response();
    };
    tokio::spawn(async move {
        if let Ok(upgraded) = hyper::upgrade::on(request).await {
            converse(Socket::from_raw_socket(TokioIo::new(upgraded), Role::Server, None).await)
                .await;
        }
    });
    response
}
