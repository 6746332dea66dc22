//! The update queue, and long polling on it.

use std::time::Duration;

use serde_json::{Value, json};

use super::bot::{Bot, BotState};
use super::refusal::{Answer, Refusal};
use crate::params::Params;

const FIRST_UPDATE_ID: i64 = 100;
const MAX_BATCH: i64 = 100;

#[derive(Default)]
pub(super) struct Updates {
    all: Vec<Value>,
    /// How many of `all` an offset has passed.
    confirmed: usize,
    /// Where the next poll starts instead, when confirmed updates are on offer again.
    replay_from: Option<usize>,
    /// The kinds that the bot asked for; none means all.
    allowed: Vec<Value>,
    polls: u64,
    pub open_poll: Option<u64>,
    pub overlaps: usize,
}

impl Updates {
    pub fn push(&mut self, kind: &str, payload: Value) {
        if self.allowed.is_empty() || self.allowed.contains(&kind.into()) {
            let id = FIRST_UPDATE_ID + self.all.len() as i64;
            self.all.push(json!({"update_id": id, kind: payload}));
        }
    }

    pub fn unconfirmed(&self) -> usize {
        self.all.len() - self.confirmed
    }

    pub fn drop_pending(&mut self) {
        self.confirmed = self.all.len();
    }

    pub fn offer_again(&mut self) {
        self.replay_from = Some(0);
    }

    /// Applies a poll's settings, and makes it the open one.
    fn begin_poll(&mut self, params: &Params) -> u64 {
        if let Value::Array(kinds) = params.json("allowed_updates") {
            self.allowed = kinds;
        }
        let total = self.all.len() as i64;
        let passed = match params.json("offset").as_i64().unwrap_or(0) {
            from_end @ ..0 => total + from_end,
            offset => offset - FIRST_UPDATE_ID,
        };
        self.confirmed = self.confirmed.max(passed.clamp(0, total) as usize);
        self.polls += 1;
        self.overlaps += usize::from(self.open_poll.replace(self.polls).is_some());
        self.polls
    }

    fn batch(&mut self, limit: usize) -> Vec<Value> {
        let start = self.replay_from.take().unwrap_or(self.confirmed);
        let end = self.all.len().min(start + limit);
        self.replay_from = (end < self.confirmed).then_some(end);
        self.all[start..end].to_vec()
    }
}

/// Closes its poll when dropped, which is also how a client's hanging up shows.
struct OpenPoll<'a> {
    bot: &'a Bot,
    id: u64,
}

impl Drop for OpenPoll<'_> {
    fn drop(&mut self) {
        self.bot.0.update(|bot| bot.updates.open_poll.take_if(|open| *open == self.id));
    }
}

pub(super) async fn poll(bot: &Bot, params: &Params) -> Answer {
    let limit = params.json("limit").as_i64().unwrap_or(MAX_BATCH).clamp(1, MAX_BATCH) as usize;
    let timeout = Duration::from_secs(params.json("timeout").as_u64().unwrap_or(0));
    let poll = OpenPoll { bot, id: bot.0.update(|bot| bot.updates.begin_poll(params)) };
    let outcome = bot.0.when(|bot: &mut BotState| {
        if bot.revoked {
            return Some(Err(Refusal::status(401)));
        }
        if bot.updates.open_poll != Some(poll.id) {
            return Some(Err(Refusal::status(409)));
        }
        let batch = bot.updates.batch(limit);
        (!batch.is_empty()).then(|| Ok(batch.into()))
    });
    tokio::time::timeout(timeout, outcome).await.unwrap_or(Ok(json!([])))
}
