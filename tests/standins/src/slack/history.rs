//! Reading a conversation, a page at a time.

use serde_json::{Value, json};

use super::Answer;
use super::methods::required;
use super::workspace::Conversation;
use crate::params::Params;

const DEFAULT_LIMIT: usize = 100;

impl Conversation {
    /// Newest first, without the replies in threads.
    pub fn history(&self, params: &Params) -> Value {
        let is_top = |it: &&Value| it["thread_ts"].is_null() || it["thread_ts"] == it["ts"];
        page(self.messages.values().rev().filter(is_top), params)
    }

    /// Oldest first, from the thread's parent on.
    pub fn replies(&self, params: &Params) -> Answer {
        let message = self.messages.get(required(params, "ts")?).ok_or("thread_not_found")?;
        let thread = message.get("thread_ts").unwrap_or(&message["ts"]);
        let is_within = |it: &&Value| it["ts"] == *thread || it["thread_ts"] == *thread;
        Ok(page(self.messages.values().filter(is_within), params))
    }
}

fn page<'a>(messages: impl Iterator<Item = &'a Value>, params: &Params) -> Value {
    let seconds = |ts: &Value| ts.as_str().and_then(|ts| ts.parse::<f64>().ok());
    let oldest = seconds(&params.fields["oldest"]).unwrap_or(0.0);
    let latest = seconds(&params.fields["latest"]).unwrap_or(f64::MAX);
    let inclusive = params.json("inclusive") == true;
    let is_wanted = |message: &&Value| {
        let at = seconds(&message["ts"]).expect("a message has a ts");
        (oldest < at && at < latest) || (inclusive && (at == oldest || at == latest))
    };
    let count = |name| params.json(name).as_u64().map(|count| count as usize);
    let (skipped, limit) = (count("cursor").unwrap_or(0), count("limit").unwrap_or(DEFAULT_LIMIT));

    let mut rest = messages.filter(is_wanted).skip(skipped);
    let page: Vec<_> = rest.by_ref().take(limit).collect();
    let cursor = rest.next().map(|_| (skipped + limit).to_string());
    json!({
        "messages": page,
        "has_more": cursor.is_some(),
        "response_metadata": {"next_cursor": cursor.unwrap_or_default()},
    })
}
