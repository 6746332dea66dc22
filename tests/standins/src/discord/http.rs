//! From HTTP requests to a bot's routes, past its token and its faults.

use std::sync::Arc;
use std::time::Instant;

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Json, Router};
use serde_json::Value;

use super::refusal::{Answer, Refusal};
use super::{Bot, Service, gateway};
use crate::Call;
use crate::fault::{Effect, dropped_connection};
use crate::params::Params;

pub(super) fn routes(service: Arc<Service>) -> Router {
    Router::new()
        .route("/", get(gateway::upgrade))
        .route("/api/v10/{*path}", any(call))
        // Discord takes a path with no version too, and Clawdbot's client sends such.
        .route("/api/{*path}", any(call))
        .route("/attachments/{bot}/{index}/{name}", get(download))
        .fallback(async || Refusal::status(404))
        .with_state(service)
}

async fn call(
    State(service): State<Arc<Service>>,
    Path(path): Path<String>,
    verb: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Answer<Response> {
    let method = format!("{verb} /{path}");
    let path: Vec<_> = path.split('/').collect();
    let bot = caller(&service, &path, &headers).ok_or_else(|| Refusal::status(401))?;
    let params = read_params(&uri, &headers, body).await?;
    let (channel, is_send) = match path[..] {
        ["channels", id, ref rest @ ..] => (Some(id), verb == Method::POST && rest == ["messages"]),
        _ => (None, false),
    };
    let fault = bot.0.update(|bot| bot.faults.strike(&method, is_send, channel));
    let answer = match fault {
        Some(Effect::RateLimit(seconds)) => Err(Refusal::rate_limit(seconds)),
        Some(Effect::Status(status)) => Err(Refusal::status(status)),
        Some(Effect::Hang) => std::future::pending().await,
        _ => bot.0.update(|bot| bot.call(verb.as_str(), &path, &params)),
    };

    let is_unknown = fault.is_none() && answer == Err(Refusal::status(404));
    let response = match answer {
        Ok(Value::Null) => StatusCode::NO_CONTENT.into_response(),
        answer => answer.map(Json).into_response(),
    };
    let status = response.status().as_u16();
    let call = Call { method, status, params: params.fields, at: Instant::now() };
    if is_unknown {
        service.unknown.push(call.clone());
    }
    bot.calls().push(call);
    Ok(if fault == Some(Effect::Disconnect) { dropped_connection() } else { response })
}

fn caller(service: &Service, path: &[&str], headers: &HeaderMap) -> Option<Bot> {
    match path {
        ["interactions" | "webhooks", _, token, ..] => service.bot(token.split_once('-')?.0),
        _ => service.authorize(headers.get(AUTHORIZATION)?.to_str().ok()?.strip_prefix("Bot ")?),
    }
}

/// Beside uploads, the parameters come as JSON in one field.
async fn read_params(uri: &Uri, headers: &HeaderMap, body: Bytes) -> Answer<Params> {
    let broken = || Refusal::new(400, 50109, "The request body contains invalid JSON.");
    let mut params = Params::read(uri, headers, body).await.ok_or_else(broken)?;
    if let Some(payload) = params.text("payload_json") {
        params.fields = serde_json::from_str(payload).map_err(|_| broken())?;
    }
    Ok(params)
}

async fn download(
    State(service): State<Arc<Service>>,
    Path((bot, index, name)): Path<(String, usize, String)>,
) -> Answer<Bytes> {
    let bot = service.bot(&bot).ok_or_else(|| Refusal::status(404))?;
    bot.0.update(|bot| bot.downloads.push(name));
    let file = bot.0.read(|bot| bot.files.get(index).cloned());
    file.ok_or_else(|| Refusal::status(404))
}
