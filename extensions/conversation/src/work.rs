//! The tool loop: asks the model, makes its calls, and asks again, until it answers.
//!
//! A round is on disk before its calls are made, and each result as it comes. So a turn that is
//! given again goes on where it was, and makes no call twice.

use std::sync::Arc;

use futures_util::stream::{self, StreamExt};
use kite_home::{Limits, Profile};
use kite_protocol::hook::Point;
use kite_protocol::model::{Complete, Failure, FailureKind, Message, Speech, ToolCall};
use kite_protocol::rpc::to_raw;
use kite_protocol::session::Turn;
use kite_protocol::tool::{CallTool, Claim, ToolOutput};
use kite_protocol::{ErrorCode, RpcError};
use tokio::time::Instant;

use crate::command::Command;
use crate::history::{self, BUDGET, SMALLER_BUDGETS, is_in_group};
use crate::hooks::Hooks;
use crate::kit::{Action, Kit};
use crate::model::Model;
use crate::round::{self, Round};
use crate::store::{Outcome, Progress, Store};
use crate::{attachments, notice, prompt};

const MAX_ROUNDS: usize = 25;
const MAX_CALLS_IN_ROUND: usize = 32;
const CALLS_AT_ONCE: usize = 8;

pub struct Work<'a> {
    pub store: &'a Store,
    pub model: &'a Model,
    pub turn: &'a Arc<Turn>,
    pub profile: &'a Profile,
    /// `None` for an owner.
    pub limits: Option<Limits>,
    pub hooks: Hooks<'a>,
    pub kit: Kit,
    pub progress: Progress,
    /// The skill that the message invokes.
    pub instructions: Option<String>,
    /// Used, and not yet charged.
    pub tokens: u64,
}

/// Why a turn ends with no answer from the model.
pub enum Halt {
    /// The kernel should give the turn again.
    Retry(RpcError),
    Failure(Failure),
    Notice(String),
}

impl<E: Into<RpcError>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Retry(error.into())
    }
}

impl Work<'_> {
    /// Returns the outcome, and the tokens that are still to be charged.
    pub async fn run(mut self) -> Result<(Outcome, u64), RpcError> {
        let started = Instant::now();
        let outcome = match self.answer().await {
            Ok(outcome) => outcome,
            Err(Halt::Retry(error)) => return Err(error),
            Err(Halt::Failure(failure)) => Outcome::Notice(notice::of_failure(&failure, self.turn)),
            Err(Halt::Notice(notice)) => Outcome::Notice(notice),
        };
        if self.hooks.has(Point::TurnEnd) {
            let mut messages = self.request(BUDGET).messages;
            messages.extend(outcome.answer().map(Message::assistant));
            self.hooks.turn_end(messages, outcome.answer().is_some(), started.elapsed()).await;
        }
        Ok((outcome, self.tokens))
    }

    async fn answer(&mut self) -> Result<Outcome, Halt> {
        if self.progress.opening.is_none() && self.hooks.has(Point::SessionStart) {
            let opening = self.hooks.session_start().await?;
            self.store.save_opening(self.turn.clone(), opening.clone()).await?;
            self.progress.opening = Some(opening);
        }
        if let Some(call) = self.follow_command().await? {
            return self.relay(call).await;
        }
        while self.progress.rounds.len() < MAX_ROUNDS {
            if let Some(limits) = self.limits.filter(|_| !self.progress.rounds.is_empty())
                && self.store.is_spent(self.turn.clone(), limits).await?
            {
                return Err(Halt::Notice(notice::SPENT_MIDWAY.into()));
            }
            let speech = self.ask().await?;
            if speech.tool_calls.is_empty() {
                return Ok(Outcome::Answer(speech.content));
            }
            self.perform(speech).await?;
        }
        Err(Halt::Notice(notice::of_long_work(MAX_ROUNDS)))
    }

    /// Loads the skill that the message invokes, if any. Returns its call if it needs no model.
    async fn follow_command(&mut self) -> Result<Option<ToolCall>, Halt> {
        let Some(command) = Command::parse(&self.turn.message.content, self.kit.skills()) else {
            return Ok(None);
        };
        let command = command.map_err(|usage| Halt::Notice(usage.into()))?;
        let body = act(&self.hooks, Action::load(command.skill), "skill".into()).await;
        let body = body.map_err(|error| Halt::Notice(format!("I cannot do that: {error}")))?;
        self.instructions = Some(prompt::invocation(&command.skill.name, &body));
        Ok(command.tool_call(&self.kit))
    }

    async fn relay(&mut self, call: ToolCall) -> Result<Outcome, Halt> {
        if self.progress.rounds.is_empty() {
            self.perform(Speech { tool_calls: vec![call], ..Speech::default() }).await?;
        }
        Ok(Outcome::Relayed(self.progress.rounds[0].results().collect()))
    }

    /// Asks again with less while the model finds the request too long, or takes no tools.
    async fn ask(&mut self) -> Result<Speech, Halt> {
        let (mut request, mut budget) = (self.request(BUDGET), BUDGET);
        loop {
            let hooked = self.hooks.before_llm_call(request.clone(), self.progress.rounds.len());
            let hooked = hooked.await?;
            let failure = match self.model.complete(self.turn, &hooked).await? {
                Ok(completion) => {
                    self.tokens += prompt::cost(&hooked, &completion);
                    return Ok(completion.speech);
                }
                Err(failure) => failure,
            };
            self.tokens += failure.usage.total();
            let smaller = SMALLER_BUDGETS.into_iter().filter(|smaller| *smaller < budget);
            let mut smaller = smaller.filter(|it| self.request(*it).messages != request.messages);
            match failure.kind {
                FailureKind::TooLong if let Some(smaller) = smaller.next() => budget = smaller,
                FailureKind::NoTools if !request.tools.is_empty() => self.kit = Kit::default(),
                _ => return Err(Halt::Failure(failure)),
            }
            request = self.request(budget);
        }
    }

    fn request(&self, budget: usize) -> Complete {
        let Self { turn, profile, kit, progress: Progress { opening, history, rounds }, .. } = self;
        // In a group, what one person's rights brought in is not shown to the next.
        let shows = |round: &Round| {
            round.peer == turn.peer_identity
                && round.speech.tool_calls.iter().all(|call| kit.offers(&call.name))
        };
        let system = prompt::system(profile, is_in_group(turn), kit.index());
        let running = round::for_request(rounds, budget);
        let messages = ([Message::System { content: system }].into_iter())
            .chain(opening.iter().flatten().cloned())
            .chain(history::window(history, budget, &turn.workspace, shows))
            .chain(self.instructions.clone().map(Message::user))
            .chain(running.iter().flat_map(Round::messages));
        let mut messages = history::in_turns(messages);
        attachments::drop_old_pictures(&mut messages);
        Complete { model: profile.model.clone(), messages, tools: kit.definitions() }
    }

    async fn perform(&mut self, speech: Speech) -> Result<(), Halt> {
        let actions = speech.tool_calls.iter().enumerate().map(|(index, call)| match index {
            ..MAX_CALLS_IN_ROUND => self.kit.resolve(call),
            _ => {
                Action::Answer(format!("Error: not run; make {MAX_CALLS_IN_ROUND} calls at most."))
            }
        });
        let actions: Vec<_> = actions.collect();
        let (number, tokens) = (self.progress.rounds.len(), std::mem::take(&mut self.tokens));
        let mut round = Round::new(self.turn.peer_identity.clone(), speech);
        self.store.save_round(self.turn.clone(), number, round.clone(), tokens).await?;

        let hooks = &self.hooks;
        let calls =
            stream::iter(actions.into_iter().enumerate()).map(|(index, action)| async move {
                (index, act(hooks, action, format!("{number}-{index}")).await)
            });
        let mut ended = calls.buffer_unordered(CALLS_AT_ONCE).ready_chunks(MAX_CALLS_IN_ROUND);
        while let Some(results) = ended.next().await {
            for (index, result) in results {
                round.set_result(index, &result.unwrap_or_else(|error| in_words(&error)));
            }
            self.store.save_round(self.turn.clone(), number, round.clone(), 0).await?;
        }
        self.progress.rounds.push(round);
        Ok(())
    }
}

/// `place` tells the call from the turn's others. Models reuse their own ids.
async fn act(
    Hooks { kernel, turn, .. }: &Hooks<'_>,
    action: Action,
    place: String,
) -> Result<String, RpcError> {
    let (name, args) = match action {
        Action::Call { name, args } => (name, Some(to_raw(&args))),
        Action::Answer(text) => return Ok(text),
    };
    let context = Claim::in_session(&turn.peer_identity, &turn.session_id);
    let call_id = Some(format!("{}-{place}", turn.id));
    let result = kernel.call(&CallTool { name, args, context, call_id, bearer: None }).await?;
    Ok(ToolOutput::text_of(&result))
}

fn in_words(error: &RpcError) -> String {
    match error.code {
        ErrorCode::TIMEOUT | ErrorCode::UNAVAILABLE => {
            format!("Error: {error}. The call may have taken effect; check before you repeat it.")
        }
        _ => format!("Error: {error}"),
    }
}
