//! From HTTP requests to a bot's methods, past its token and its faults.

use std::sync::Arc;
use std::time::Instant;

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::json;

use super::refusal::{Answer, Refusal};
use super::{Bot, Service, updates};
use crate::Call;
use crate::fault::{Effect, dropped_connection};
use crate::params::Params;

pub(super) fn routes(service: Arc<Service>) -> Router {
    Router::new()
        .route("/bot{token}/{method}", get(call).post(call))
        .route("/file/bot{token}/files/{id}", get(download))
        .fallback(async || Refusal::status(404))
        .with_state(service)
}

impl Service {
    fn authorize(&self, token: &str) -> Answer<Bot> {
        let bot = self.bots_by_token.lock().get(token).cloned();
        bot.filter(|bot| !bot.0.read(|bot| bot.revoked)).ok_or_else(|| Refusal::status(401))
    }
}

async fn call(
    State(service): State<Arc<Service>>,
    Path((token, method)): Path<(String, String)>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Answer<Response> {
    let bot = service.authorize(&token)?;
    let params = Params::read(&uri, &headers, body).await.ok_or_else(|| Refusal::status(400))?;
    let chat = params.json("chat_id").as_i64().map(|id| id.to_string());
    let is_send = method.starts_with("send") && method != "sendChatAction";
    let fault = bot.0.update(|bot| bot.faults.strike(&method, is_send, chat.as_deref()));
    let answer = match fault {
        Some(Effect::RateLimit(seconds)) => Err(Refusal::rate_limit(seconds)),
        Some(Effect::Status(status)) => Err(Refusal::status(status)),
        Some(Effect::Hang) => std::future::pending().await,
        _ if method == "getUpdates" => updates::poll(&bot, &params).await,
        _ => bot.0.update(|bot| bot.call(&method, &params)),
    };

    let response = answer.map(|result| Json(json!({"ok": true, "result": result}))).into_response();
    let status = response.status().as_u16();
    let call = Call { method, status, params: params.fields, at: Instant::now() };
    if status == 404 && fault.is_none() {
        service.unknown.push(call.clone());
    }
    bot.calls().push(call);
    Ok(if fault == Some(Effect::Disconnect) { dropped_connection() } else { response })
}

async fn download(
    State(service): State<Arc<Service>>,
    Path((token, id)): Path<(String, String)>,
) -> Answer<Bytes> {
    let bot = service.authorize(&token)?;
    bot.0.read(|bot| bot.file(&id)).ok_or_else(|| Refusal::status(404))
}
