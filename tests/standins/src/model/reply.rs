//! What a script answers.

use serde::Deserialize;
use serde_json::Value;

use super::Request;

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Text(String),
    /// Tool calls, each a name and its arguments, which come with reasoning.
    Calls(Vec<(String, Value)>),
    /// This status, with the provider's usual error body for it.
    Error(u16),
    /// This status, with these words.
    Refusal(u16, String),
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        Self::Calls(calls.into_iter().map(|(name, args)| (name.to_owned(), args)).collect())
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
