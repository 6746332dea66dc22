//! A model's tool calls with their results. They enter and leave a request together.

use kite_protocol::PeerId;
use kite_protocol::model::{Message, Speech};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::history::{BUDGET, NO_ANSWER, clip};

/// What later turns see of one result, and of one turn's rounds in all.
const KEPT_OF_RESULT: usize = 2_000;
const KEPT_OF_TURN: usize = BUDGET / 4;
const KEPT_OF_ARGUMENT: usize = 500;
/// The least that is shown of a result.
const GLIMPSE: usize = 200;

const UNKNOWN: &str = "Error: this call was interrupted, and it is not known whether it took \
    effect. It has not been repeated. Check before you repeat it.";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Round {
    /// Whose rights the calls had.
    pub peer: PeerId,
    pub speech: Speech,
    /// For each call, once it has ended.
    results: Vec<Option<String>>,
}

impl Round {
    pub fn new(peer: PeerId, speech: Speech) -> Self {
        Self { peer, results: vec![None; speech.tool_calls.len()], speech }
    }

    pub fn set_result(&mut self, call: usize, result: &str) {
        let result = Some(result).filter(|it| !it.trim().is_empty()).unwrap_or("[No output.]");
        self.results[call] = Some(clip(result, longest_result(BUDGET)));
    }

    pub fn results(&self) -> impl Iterator<Item = &str> {
        self.results.iter().map(|result| result.as_deref().unwrap_or(UNKNOWN))
    }

    pub fn messages(&self) -> impl Iterator<Item = Message> {
        let results =
            self.speech.tool_calls.iter().zip(self.results()).map(|(call, result)| Message::Tool {
                call_id: call.id.clone(),
                name: call.name.clone(),
                content: result.into(),
            });
        [Message::Assistant(self.speech.clone())].into_iter().chain(results)
    }

    /// The bytes that it takes in a request.
    pub fn weight(&self) -> usize {
        let calls =
            self.speech.tool_calls.iter().map(|it| it.name.len() + it.args.to_string().len());
        let results = self.results().map(str::len);
        self.speech.content.len() + NO_ANSWER.len() + calls.chain(results).sum::<usize>()
    }

    /// With no result over `longest` bytes, and with about `room` for all of them.
    fn with_results_cut(&self, longest: usize, room: usize) -> Self {
        let (mut cut, fits) = (self.clone(), self.results().map(str::len).sum::<usize>() <= room);
        let share = if fits { longest } else { (room / self.results.len()).max(GLIMPSE) };
        for result in cut.results.iter_mut().flatten() {
            *result = clip(result, longest.min(share));
        }
        cut
    }

    fn abridged(&self) -> Self {
        let mut short = self.with_results_cut(KEPT_OF_RESULT, KEPT_OF_TURN / 2);
        short.speech.content = clip(&short.speech.content, KEPT_OF_RESULT);
        let args = short.speech.tool_calls.iter_mut().filter_map(|it| it.args.as_object_mut());
        for argument in args.flat_map(|args| args.values_mut()) {
            let text = argument.as_str().map_or_else(|| argument.to_string(), str::to_owned);
            if text.len() > KEPT_OF_ARGUMENT {
                *argument = Value::String(clip(&text, KEPT_OF_ARGUMENT));
            }
        }
        short
    }
}

fn longest_result(budget: usize) -> usize {
    2 * budget
}

/// The running turn's rounds. They get four times the history's `budget`, the newest first.
pub fn for_request(rounds: &[Round], budget: usize) -> Vec<Round> {
    let mut room = 4 * budget;
    let newest_first = rounds.iter().rev().map(|round| {
        let cut = round.with_results_cut(longest_result(budget), room);
        room = room.saturating_sub(cut.weight());
        cut
    });
    newest_first.collect::<Vec<_>>().into_iter().rev().collect()
}

/// What later turns see of one that has ended: so little that its question stays in view.
pub fn for_history(rounds: &[Round]) -> Vec<Round> {
    let mut room = KEPT_OF_TURN;
    let newest_first = rounds.iter().rev().map(Round::abridged).map_while(|round| {
        room = room.checked_sub(round.weight())?;
        Some(round)
    });
    newest_first.collect::<Vec<_>>().into_iter().rev().collect()
}

#[cfg(test)]
pub mod tests {
    use kite_protocol::model::ToolCall;
    use serde_json::json;

    use super::*;

    /// A call for each of `results`, of which `None` never ended.
    pub fn round(results: &[Option<String>]) -> Round {
        let call = |n: usize| ToolCall {
            id: n.to_string(),
            name: "write".into(),
            args: json!({ "content": results[n] }),
        };
        let speech =
            Speech { tool_calls: (0..results.len()).map(call).collect(), ..Speech::default() };
        let mut round = Round::new("eve".parse().unwrap(), speech);
        for (call, result) in results.iter().enumerate() {
            result.iter().for_each(|result| round.set_result(call, result));
        }
        round
    }

    #[test]
    fn the_newest_results_are_cut_last() {
        let rounds = vec![round(&[Some("字".repeat(8_000))]); 25];
        let lengths = |rounds: Vec<Round>| -> Vec<_> {
            rounds.iter().flat_map(Round::results).map(str::len).collect()
        };
        let running = lengths(for_request(&rounds, BUDGET));
        assert_eq!((running.len(), running[24]), (25, 24_000));
        assert!(running[0] <= GLIMPSE && running.iter().sum::<usize>() < 4 * BUDGET);

        let kept = for_history(&rounds);
        assert!(!kept.is_empty() && kept.iter().map(Round::weight).sum::<usize>() <= KEPT_OF_TURN);
    }
}
