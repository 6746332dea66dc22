//! A web server for handlers to fetch from.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{Query, Request};
use axum::http::{HeaderMap, Method};
use axum::response::Redirect;
use axum::routing::{any, get};
use axum::{Json, Router};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, watch};

/// It lasts as long as its test's runtime.
pub struct Site {
    /// `127.0.0.1:<port>`.
    pub host: String,
    visits: watch::Receiver<usize>,
    gate: Arc<Semaphore>,
}

impl Site {
    pub async fn start() -> Self {
        let ((counter, visits), gate) = (watch::channel(0), Arc::new(Semaphore::new(0)));
        let echo = async |method: Method, headers: HeaderMap, body: String| {
            let header = |name| headers.get(name).map(|it| it.to_str().unwrap());
            Json(json!([method.as_str(), header("host"), header("content-type"), body]))
        };
        let away = async |Query(query): Query<HashMap<String, String>>| Redirect::to(&query["to"]);
        let closed = gate.clone();
        let count = move |request: Request| {
            counter.send_modify(|visits| *visits += 1);
            async { request }
        };
        let routes = Router::new()
            .route("/echo", any(echo))
            .route("/away", get(away))
            .route("/huge", get(async || vec![0; 17 << 20]))
            .route("/held", get(async move || closed.acquire().await.map_or("opened", |_| "")))
            .layer(axum::middleware::map_request(count));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let host = listener.local_addr().unwrap().to_string();
        tokio::spawn(axum::serve(listener, routes).into_future());
        Self { host, visits, gate }
    }

    pub fn visits(&self) -> usize {
        *self.visits.borrow()
    }

    /// Lets `/held` answer.
    pub fn open(&self) {
        self.gate.close();
    }
}
