//! What differs between providers, and the pieces that they share.

use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::Value;

use super::{Message, Provider, Tool, Usage};

pub(super) trait Dialect {
    const PROVIDER: Provider;

    /// Checks a request as the provider does, and reads its messages, system ones included.
    fn read(uri: &Uri, headers: &HeaderMap, body: &Value) -> Result<Vec<Message>, Refusal>;

    fn tools(body: &Value) -> Vec<Tool>;

    fn answer(body: &Value, text: &str, usage: Usage) -> Response;

    /// An answer that calls tools. It is never streamed.
    fn call(calls: Vec<(String, Value)>, usage: Usage) -> Value;

    /// What the provider says with `status` when the request itself is in order.
    fn usual_message(status: u16) -> &'static str;

    fn error_body(refusal: &Refusal) -> Value;
}

pub(super) struct Refusal {
    pub status: u16,
    pub message: String,
}

pub(super) fn refuse<T>(status: u16, message: impl Into<String>) -> Result<T, Refusal> {
    Err(Refusal { status, message: message.into() })
}

pub(super) fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// The first key of `object` that is not among the `known` words.
pub(super) fn unknown_key<'a>(object: &'a Value, known: &str) -> Option<&'a String> {
    object.as_object()?.keys().find(|key| !known.split_whitespace().any(|word| word == *key))
}

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The texts in content that is a string or a list of parts.
pub(super) fn texts(content: &Value) -> Vec<&str> {
    let parts = items(content).iter().filter_map(|part| part["text"].as_str());
    content.as_str().into_iter().chain(parts).collect()
}

/// The pieces in which a text is streamed.
pub(super) fn pieces(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(' ')
}

pub(super) fn streamed(content_type: &str, frames: impl Iterator<Item = String>) -> Response {
    ([(CONTENT_TYPE, content_type)], frames.collect::<String>()).into_response()
}
