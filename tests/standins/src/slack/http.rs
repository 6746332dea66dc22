//! From HTTP requests to the methods, past the tokens and the faults.

use std::time::Instant;

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::header::RETRY_AFTER;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::{Answer, Shared, Slack, files, socket};
use crate::Call;
use crate::fault::{Effect, dropped_connection};
use crate::params::{Params, bearer};

pub(super) fn routes(workspace: Shared) -> Router {
    Router::new()
        .route("/api/{method}", get(call).post(call))
        .route("/link/", get(socket::upgrade))
        .route("/upload/v1/{file}", post(files::upload))
        .route("/files-pri/{file}/{name}", get(files::download))
        .with_state(workspace)
}

async fn call(
    State(workspace): State<Shared>,
    Path(method): Path<String>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let Some(params) = Params::read(&uri, &headers, body).await else {
        return reply(Err("invalid_form_data")).into_response();
    };
    if let Err(error) = authorize(&method, bearer(&headers).or(params.text("token"))) {
        return reply(Err(error)).into_response();
    }
    let is_send = method == "chat.postMessage";
    let fault = workspace.update(|it| it.faults.strike(&method, is_send, params.text("channel")));
    let answer = match fault {
        Some(Effect::RateLimit(_)) => Err("ratelimited"),
        Some(Effect::Status(401)) => Err("token_revoked"),
        Some(Effect::Status(403)) => Err("not_in_channel"),
        Some(Effect::Status(_)) => Err("internal_error"),
        Some(Effect::Hang) => std::future::pending().await,
        _ => workspace.update(|workspace| workspace.call(&method, &params)),
    };

    let is_unknown = answer == Err("unknown_method");
    // Slack has a status of its own only for being busy or broken.
    let response = match fault {
        Some(Effect::RateLimit(seconds)) => {
            let wait = [(RETRY_AFTER, seconds)];
            (StatusCode::TOO_MANY_REQUESTS, wait, reply(answer)).into_response()
        }
        Some(Effect::Status(500..)) => {
            (StatusCode::INTERNAL_SERVER_ERROR, reply(answer)).into_response()
        }
        _ => reply(answer).into_response(),
    };
    let status = response.status().as_u16();
    let call = Call { method, status, params: params.fields, at: Instant::now() };
    workspace.read(|workspace| {
        if is_unknown {
            workspace.unknown.push(call.clone());
        }
        workspace.calls.push(call);
    });
    if fault == Some(Effect::Disconnect) { dropped_connection() } else { response }
}

/// The app's token opens sockets, and the bot's does all else.
fn authorize(method: &str, token: Option<&str>) -> Answer<()> {
    match (token.ok_or("not_authed")?, method == "apps.connections.open") {
        (Slack::APP_TOKEN, true) | (Slack::BOT_TOKEN, false) => Ok(()),
        (Slack::APP_TOKEN | Slack::BOT_TOKEN, _) => Err("not_allowed_token_type"),
        _ => Err("invalid_auth"),
    }
}

fn reply(answer: Answer) -> Json<Value> {
    let ok = answer.is_ok();
    let mut body = answer.unwrap_or_else(|error| json!({"error": error}));
    body["ok"] = ok.into();
    Json(body)
}
