//! The path that a request takes, whichever provider it is for.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::Value;

use super::anthropic::Anthropic;
use super::dialect::{Dialect, Refusal, refuse};
use super::gemini::Gemini;
use super::ollama::Ollama;
use super::openai::OpenAi;
use super::{Message, Reply, Request, Role, Service, tools};

pub(super) fn routes(service: Arc<Service>) -> Router {
    Router::new()
        .route("/v1/chat/completions", post(chat::<OpenAi>))
        .route("/v1/messages", post(chat::<Anthropic>))
        .route("/v1beta/models/{model_and_method}", post(chat::<Gemini>))
        .route("/api/chat", post(chat::<Ollama>))
        .with_state(service)
}

async fn chat<D: Dialect>(
    State(service): State<Arc<Service>>,
    uri: Uri,
    headers: HeaderMap,
    raw: String,
) -> Response {
    let body: Value = serde_json::from_str(&raw).unwrap_or_default();
    let tools = D::tools(&body);
    let read = match body {
        Value::Object(_) => D::read(&uri, &headers, &body)
            .and_then(|messages| tools::check(&tools, &messages).map(|()| messages)),
        _ => refuse(400, "The request body is not a JSON object."),
    };
    let (messages, refusal) = match read {
        Ok(messages) => (messages, None),
        Err(refusal) => (Vec::new(), Some(refusal)),
    };
    let (system, messages): (Vec<Message>, _) =
        messages.into_iter().partition(|message| message.role == Role::System);
    let request = Request {
        provider: D::PROVIDER,
        refusal: refusal.as_ref().map(|refusal| refusal.message.clone()),
        messages,
        system: system.into_iter().map(|message| message.text).collect::<Vec<_>>().join("\n"),
        tools,
        raw,
        at: Instant::now(),
    };
    service.requests.push(request.clone());
    if let Some(refusal) = refusal {
        return error::<D>(&refusal);
    }
    match service.reply_to(&request).await {
        (Reply::Text(text), usage) => D::answer(&body, &text, usage),
        (Reply::Calls(calls), usage) => Json(D::call(calls, usage)).into_response(),
        (Reply::Refusal(status, message), _) => error::<D>(&Refusal { status, message }),
        (Reply::Error(status), _) => {
            error::<D>(&Refusal { status, message: D::usual_message(status).to_owned() })
        }
    }
}

fn error<D: Dialect>(refusal: &Refusal) -> Response {
    let status = StatusCode::from_u16(refusal.status).expect("an HTTP status");
    (status, Json(D::error_body(refusal))).into_response()
}
