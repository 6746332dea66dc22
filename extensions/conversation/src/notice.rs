//! What a person hears in place of an answer.

use kite_protocol::Timestamp;
use kite_protocol::model::{Failure, FailureKind};
use kite_protocol::session::Turn;

use crate::history::is_in_group;
use crate::limits::{Limit, MINUTE, Refusal, Scope};

pub const SPENT_MIDWAY: &str = "I had to stop before I was done: the limit for today is reached.";

pub fn of_long_work(rounds: usize) -> String {
    format!("I have stopped after {rounds} rounds of tool calls. Tell me if I should go on.")
}

/// The cause and the fix may hold addresses and paths, so only an owner in private gets them.
pub fn of_failure(failure: &Failure, turn: &Turn) -> String {
    tracing::warn!(turn = %turn.id, "no answer: {failure}");
    let plain = plain_words(failure.kind);
    match (turn.role.is_owner(), is_in_group(turn)) {
        (true, false) => format!("I could not answer. {failure}"),
        (true, true) => format!("{plain} Write to me in private for the details."),
        (false, _) => plain.to_owned(),
    }
}

fn plain_words(kind: FailureKind) -> &'static str {
    use FailureKind::*;
    match kind {
        NoModel => "I am not set up to answer yet. My owner needs to add a model.",
        BadConfig | BadKey | UnknownModel | Quota | NoTools | Refused => {
            "I cannot answer until my owner fixes a problem on my side."
        }
        RateLimit => "I am getting too many requests. Please try again in a minute.",
        Unreachable | Timeout | ServerFault => "I cannot answer right now. Please try again later.",
        TooLong => "That is too long for me. Please send something shorter.",
        EmptyAnswer => "I came up with no answer. Please try again.",
        Filtered => "I cannot answer that. Please try putting it another way.",
    }
}

pub fn of_refusal(refusal: &Refusal, arrived: Timestamp) -> String {
    let cause = match (refusal.limit, refusal.scope) {
        (Limit::Closed, _) => return "I am only answering my owners for now.".into(),
        (Limit::Rate, Scope::Each) => "You have reached your limit of messages per minute",
        (Limit::Rate, Scope::Total) => "I have reached my limit of messages per minute",
        (Limit::Tokens, Scope::Each) => "You have reached your limit for today",
        (Limit::Tokens, Scope::Total) => "I have reached my limit for today",
    };
    let wait = in_words(refusal.until.abs_diff(arrived));
    format!("{cause}. Please try again in {wait}; I will skip what you send until then.")
}

/// Rounds up, so that it is never too early.
fn in_words(millis: u64) -> String {
    let minutes = millis.div_ceil(MINUTE.unsigned_abs());
    let (count, unit) = match minutes {
        0..=1 => (millis.div_ceil(1000), "second"),
        2..=90 => (minutes, "minute"),
        _ => (minutes.div_ceil(60), "hour"),
    };
    format!("{count} {unit}{}", if count == 1 { "" } else { "s" })
}
