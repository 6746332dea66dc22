//! A request to the model, in one shape for all providers.

use std::time::Instant;

use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    OpenAi,
    Anthropic,
    Gemini,
    Ollama,
}

#[derive(Clone, Debug, Serialize)]
pub struct Request {
    pub provider: Provider,
    /// Why the provider would not take this request. A refused one has no `messages` or `system`.
    pub refusal: Option<String>,
    /// The conversation, without the system text.
    pub messages: Vec<Message>,
    pub system: String,
    pub tools: Vec<Tool>,
    /// The body as it was sent.
    pub raw: String,
    #[serde(skip)]
    pub at: Instant,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Message {
    pub role: Role,
    /// The text parts, joined by line breaks.
    pub text: String,
    /// The ids of the calls that it makes, or of the one that it answers. Without ids, the names.
    pub calls: Vec<String>,
    /// The width and height of each.
    pub pictures: Vec<(u32, u32)>,
}

impl Message {
    pub(super) fn new(role: Role, text: String) -> Self {
        Self { role, text, calls: Vec::new(), pictures: Vec::new() }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    System,
    User,
    Assistant,
    Tool,
}

impl Request {
    /// The body as JSON, or null if it is none.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.raw).unwrap_or_default()
    }

    pub fn user_texts(&self) -> Vec<&str> {
        let from_user = self.messages.iter().filter(|message| message.role == Role::User);
        from_user.map(|message| message.text.as_str()).collect()
    }

    /// The width and height of each.
    pub fn pictures(&self) -> Vec<(u32, u32)> {
        self.messages.iter().flat_map(|message| message.pictures.clone()).collect()
    }

    pub fn tool_names(&self) -> Vec<&str> {
        self.tools.iter().map(|tool| tool.name.as_str()).collect()
    }

    /// The tools' results since the user last spoke.
    pub fn results(&self) -> Vec<&str> {
        let turn = self.messages.rsplit(|message| message.role == Role::User).next();
        let results = turn.into_iter().flatten().filter(|message| message.role == Role::Tool);
        results.map(|message| message.text.as_str()).collect()
    }

    pub fn last_user_text(&self) -> &str {
        self.user_texts().pop().unwrap_or_default()
    }
}
