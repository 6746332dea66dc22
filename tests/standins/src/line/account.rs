//! All that LINE knows of the bot, and the routes that read it.

use std::collections::{HashMap, HashSet};

use axum::body::Bytes;
use serde_json::{Value, json};

use super::{Line, Sent, User};
use crate::fault::Faults;
use crate::{Call, Log};

pub(super) type Answer<T = Value> = Result<T, Refusal>;

/// A status and its body.
#[derive(Debug, PartialEq)]
pub(super) struct Refusal(pub u16, pub Value);

impl Refusal {
    pub fn new(status: u16, message: &str) -> Self {
        Self(status, json!({"message": message}))
    }

    pub fn invalid(property: &str, message: &str) -> Self {
        let details = json!([{"message": message, "property": property}]);
        Self(400, json!({"message": "The request body has 1 error(s)", "details": details}))
    }

    pub fn no_route() -> Self {
        Self::new(404, "Not Found")
    }

    /// For an id that LINE does not know.
    pub fn no_such() -> Self {
        Self::new(404, "Not found")
    }
}

pub(super) struct Account {
    pub webhook: Option<String>,
    pub users: HashMap<String, User>,
    /// The chat of each one that is still good.
    pub reply_tokens: HashMap<String, String>,
    pub quote_tokens: HashSet<String>,
    /// What each accepted push was answered, by its retry key.
    pub retry_keys: HashMap<String, Value>,
    pub contents: HashMap<String, Bytes>,
    pub latest_event: Option<Value>,
    pub faults: Faults,
    pub sent: Log<Sent>,
    pub calls: Log<Call>,
    pub unknown: Log<Call>,
    last_id: u64,
}

impl Account {
    pub fn new() -> Self {
        Self {
            webhook: None,
            users: HashMap::new(),
            reply_tokens: HashMap::new(),
            quote_tokens: HashSet::new(),
            retry_keys: HashMap::new(),
            contents: HashMap::new(),
            latest_event: None,
            faults: Faults::default(),
            sent: Log::new("what the bot sent on LINE"),
            calls: Log::new("the calls to LINE"),
            unknown: Log::new("LINE's unknown routes"),
            last_id: 500_000_000_000_000_000,
        }
    }

    /// A new message's id and quote token.
    pub fn new_message(&mut self) -> Value {
        self.last_id += 1;
        let quote_token = format!("quote-{}", self.last_id);
        self.quote_tokens.insert(quote_token.clone());
        json!({"id": self.last_id.to_string(), "quoteToken": quote_token})
    }

    pub fn get(&self, path: &[&str]) -> Answer {
        match *path {
            ["info"] => Ok(json!({
                "userId": Line::BOT, "basicId": "@kite", "displayName": "Kite",
                "chatMode": "bot", "markAsReadMode": "auto",
            })),
            ["message", "quota"] => Ok(json!({"type": "none"})),
            ["channel", "webhook", "endpoint"] => {
                let url = self.webhook.as_ref().ok_or_else(Refusal::no_such)?;
                Ok(json!({"endpoint": url, "active": true}))
            }
            ["profile", id] | ["group", Line::GROUP, "member", id] => {
                let user = self.users.get(id).ok_or_else(Refusal::no_such)?;
                Ok(json!({"userId": id, "displayName": user.name}))
            }
            ["group", Line::GROUP, "summary"] => {
                Ok(json!({"groupId": Line::GROUP, "groupName": "General"}))
            }
            _ => Err(Refusal::no_route()),
        }
    }
}
