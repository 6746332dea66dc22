//! The Bot API's errors.

use std::fmt::Display;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

pub(super) type Answer<T = Value> = Result<T, Refusal>;

#[derive(Debug)]
pub(super) struct Refusal {
    pub status: StatusCode,
    detail: Option<String>,
    retry_after: Option<u32>,
}

impl Refusal {
    pub fn status(status: u16) -> Self {
        let detail = match status {
            403 => Some("bot was blocked by the user"),
            409 => Some(
                "terminated by other getUpdates request; \
                 make sure that only one bot instance is running",
            ),
            _ => None,
        };
        let status = StatusCode::from_u16(status).expect("an HTTP status");
        Self { status, detail: detail.map(str::to_owned), retry_after: None }
    }

    pub fn bad_request(detail: impl Display) -> Self {
        Self { detail: Some(detail.to_string()), ..Self::status(400) }
    }

    pub fn rate_limit(seconds: u32) -> Self {
        let detail = Some(format!("retry after {seconds}"));
        Self { detail, retry_after: Some(seconds), ..Self::status(429) }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let reason = self.status.canonical_reason().unwrap_or("Error");
        let description = self.detail.map_or(reason.into(), |detail| format!("{reason}: {detail}"));
        let mut body =
            json!({"ok": false, "error_code": self.status.as_u16(), "description": description});
        if let Some(seconds) = self.retry_after {
            body["parameters"] = json!({"retry_after": seconds});
        }
        (self.status, Json(body)).into_response()
    }
}
