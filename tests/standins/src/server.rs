//! An HTTP server on a free loopback port.

use std::net::{Ipv4Addr, SocketAddr};

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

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
