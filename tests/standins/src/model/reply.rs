//! What a script answers.

use serde::Deserialize;

use super::Request;

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Text(String),
    /// This status, with the provider's usual error body for it.
    Error(u16),
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn echo(request: &Request) -> Self {
        Self::Text(format!("echo: {}", request.last_user_text()))
    }
}

/// Token counts.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
}
