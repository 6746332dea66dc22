//! From HTTP requests to the bot's routes, past its token and its faults.

use std::sync::Arc;
use std::time::Instant;

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::header::{CONTENT_TYPE, HOST};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Json, Router};
use parking_lot::Mutex;
use serde_json::Value;

use super::account::{Account, Answer, Refusal};
use super::{DATA_HOST, Line};
use crate::Call;
use crate::fault::{Effect, dropped_connection};
use crate::params::bearer;

type Shared = Arc<Mutex<Account>>;

pub(super) fn routes(account: Shared) -> Router {
    Router::new()
        .route("/v2/bot/message/{id}/content", get(download))
        .route("/v2/bot/{*path}", any(call))
        .with_state(account)
}

async fn call(
    State(account): State<Shared>,
    Path(path): Path<String>,
    verb: Method,
    headers: HeaderMap,
    body: Bytes,
) -> Answer<Response> {
    authorize(&headers)?;
    let method = format!("{verb} /{path}");
    let path: Vec<_> = path.split('/').collect();
    let params = if verb == Method::POST { read_json(&body)? } else { Value::Null };
    let retry_key = headers.get("x-line-retry-key").and_then(|key| key.to_str().ok());
    let is_send = matches!(path[..], ["message", "reply" | "push"]);
    let fault = account.lock().faults.strike(&method, is_send, params["to"].as_str());
    let answer = match fault {
        Some(Effect::RateLimit(_)) => {
            Err(Refusal::new(429, "The API rate limit has been exceeded."))
        }
        Some(Effect::Status(status)) => Err(Refusal::new(status, "The request failed.")),
        Some(Effect::Hang) => std::future::pending().await,
        _ if verb == Method::POST => account.lock().post(&path, &params, retry_key),
        _ if verb == Method::GET => account.lock().get(&path),
        _ => Err(Refusal::no_route()),
    };

    let is_unknown = answer == Err(Refusal::no_route());
    let response = answer.map(Json).into_response();
    let call = Call { method, status: response.status().as_u16(), params, at: Instant::now() };
    if is_unknown {
        account.lock().unknown.push(call.clone());
    }
    account.lock().calls.push(call);
    Ok(if fault == Some(Effect::Disconnect) { dropped_connection() } else { response })
}

async fn download(
    State(account): State<Shared>,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> Answer<Response> {
    authorize(&headers)?;
    let is_data_host = headers.get(HOST).is_some_and(|host| host == DATA_HOST);
    let content = account.lock().contents.get(&id).filter(|_| is_data_host).cloned();
    Ok(([(CONTENT_TYPE, "image/png")], content.ok_or_else(Refusal::no_such)?).into_response())
}

fn authorize(headers: &HeaderMap) -> Answer<()> {
    let failed =
        || Refusal::new(401, "Authentication failed. Confirm that the access token is valid.");
    (bearer(headers) == Some(Line::TOKEN)).then_some(()).ok_or_else(failed)
}

fn read_json(body: &[u8]) -> Answer {
    serde_json::from_slice(body)
        .map_err(|_| Refusal::new(400, "The request body could not be parsed as JSON"))
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (StatusCode::from_u16(self.0).expect("an HTTP status"), Json(self.1)).into_response()
    }
}
