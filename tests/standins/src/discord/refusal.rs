//! The REST API's errors.

use axum::Json;
use axum::http::header::RETRY_AFTER;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

/// A null value is sent as 204.
pub(super) type Answer<T = Value> = Result<T, Refusal>;

#[derive(Debug, PartialEq)]
pub(super) struct Refusal {
    status: StatusCode,
    body: Value,
}

impl Refusal {
    pub fn new(status: u16, code: u32, message: &str) -> Self {
        let status = StatusCode::from_u16(status).expect("an HTTP status");
        Self { status, body: json!({"message": message, "code": code}) }
    }

    pub fn status(status: u16) -> Self {
        if status == 403 {
            return Self::new(status, 50013, "Missing Permissions");
        }
        let reason = StatusCode::from_u16(status).ok().and_then(|it| it.canonical_reason());
        Self::new(status, 0, &format!("{status}: {}", reason.unwrap_or("Error")))
    }

    pub fn invalid(field: &str, code: &str, message: &str) -> Self {
        let mut refusal = Self::new(400, 50035, "Invalid Form Body");
        refusal.body["errors"] = json!({field: {"_errors": [{"code": code, "message": message}]}});
        refusal
    }

    pub fn too_long(field: &str, limit: usize) -> Self {
        Self::invalid(
            field,
            "BASE_TYPE_MAX_LENGTH",
            &format!("Must be {limit} or fewer in length."),
        )
    }

    pub fn rate_limit(seconds: u32) -> Self {
        let body = json!({
            "message": "You are being rate limited.", "retry_after": seconds, "global": false,
        });
        Self { status: StatusCode::TOO_MANY_REQUESTS, body }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let wait = self.body["retry_after"].as_u64();
        (self.status, wait.map(|wait| [(RETRY_AFTER, HeaderValue::from(wait))]), Json(self.body))
            .into_response()
    }
}
