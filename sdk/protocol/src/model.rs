//! The model module's methods.

use serde::{Deserialize, Serialize};

use crate::request;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Complete {
    /// A name under `models` in `kite.json`. Defaults to `default`.
    pub model: Option<String>,
    pub messages: Vec<Message>,
}
request!(Complete, "complete" => Completion);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    System { content: String },
    User { content: String },
    Assistant { content: String },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Completion {
    pub content: String,
    pub model: String,
    pub usage: Usage,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
}
