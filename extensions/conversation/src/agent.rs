//! One turn, from the kernel's call to its reply.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use kite_home::{FileError, Home, Profile, Settings, Watched};
use kite_protocol::model::{Complete, Completion, Failure, FailureKind, LlmCompleted, TIME_LIMIT};
use kite_protocol::session::Turn;
use kite_protocol::{AgentId, ErrorCode, ModuleId, RpcError};
use kite_sdk::Client;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

use crate::absence::Absence;
use crate::history::{BUDGET, Placed, SMALLER_BUDGETS, is_in_group};
use crate::store::{Meter, Opening, Outcome, Store};
use crate::{notice, prompt};

/// Set aside for an answer until its real length is known, unless the model has a `max_tokens`.
const USUAL_LONGEST_ANSWER: u32 = 4_096;
/// A waiting turn also looks for raised limits and lapsed reservations, which wake nobody.
const LOOK_AGAIN: Duration = Duration::from_secs(5);
/// Lets the model module report its own timeout, which says more than the kernel's.
const CALL_LIMIT: Duration = TIME_LIMIT.saturating_add(Duration::from_secs(10));

pub struct Agent {
    home: Home,
    store: Store,
    kernel: Client,
    settings: Watched<Settings>,
    profiles: Mutex<HashMap<AgentId, Watched<Profile>>>,
    model_absence: Mutex<Absence>,
}

/// The model's answer and its cost in tokens, or why there is none.
type Attempt = Result<(String, u64), Failure>;

impl Agent {
    pub fn new(home: Home, store: Store, kernel: Client) -> Self {
        let (settings, kernel) = (Settings::watch(&home), kernel.with_timeout(CALL_LIMIT));
        // Read now, so that a bad save before the first message leaves a profile to go on with.
        let profiles =
            Mutex::new([(AgentId::main(), Profile::watch(&home, &AgentId::main()))].into());
        Self { home, store, kernel, settings, profiles, model_absence: Mutex::default() }
    }

    /// An error makes the kernel give the turn again.
    pub async fn answer(&self, turn: Arc<Turn>) -> Result<Option<String>, RpcError> {
        if turn.stopped {
            self.store.stop(turn).await?;
            return Ok(None);
        }
        let profile = self.profile(&turn.agent_identity);
        let history = loop {
            let mut turn_ended = self.store.turn_ended();
            let meter = self.meter(&turn, profile.as_deref().unwrap_or(&Profile::default()));
            match self.store.begin(turn.clone(), meter).await? {
                Opening::Ask(history) => break history,
                Opening::Reply(reply) => return Ok(reply),
                Opening::Wait => drop(timeout(LOOK_AGAIN, turn_ended.changed()).await),
            }
        };
        let attempt = match profile {
            Ok(profile) => self.ask(&turn, &profile, &history).await?,
            Err(error) => {
                Err(Failure::new(FailureKind::BadConfig, format!("My profile is broken: {error}")))
            }
        };
        let (outcome, tokens) = match attempt {
            Ok((answer, tokens)) => (Outcome::Answer(answer), tokens),
            Err(failure) => {
                tracing::warn!(turn = %turn.id, "no answer: {failure}");
                (Outcome::Notice(notice::of_failure(&failure, &turn)), failure.usage.total())
            }
        };
        Ok(self.store.finish(turn, outcome, tokens).await?)
    }

    fn profile(&self, agent: &AgentId) -> Result<Arc<Profile>, FileError> {
        let mut profiles = self.profiles.lock();
        profiles.entry(agent.clone()).or_insert_with(|| Profile::watch(&self.home, agent)).get()
    }

    fn meter(&self, turn: &Turn, profile: &Profile) -> Option<Meter> {
        if turn.role.is_owner() {
            return None;
        }
        // Settings that do not load leave the default limits, never none.
        let settings = self.settings.get().unwrap_or_default();
        let model =
            settings.models.get(profile.model.as_deref().unwrap_or(Complete::DEFAULT_MODEL));
        let answer = model.and_then(|model| model.max_tokens).unwrap_or(USUAL_LONGEST_ANSWER);
        let overhead = prompt::estimate_tokens(profile.prompt.len()) + u64::from(answer);
        Some(Meter { limits: settings.limits, overhead })
    }

    /// Asks again with less history while the model finds the request too long.
    async fn ask(
        &self,
        turn: &Turn,
        profile: &Profile,
        history: &[Placed],
    ) -> Result<Attempt, RpcError> {
        let started = Instant::now();
        let system = prompt::system(profile, is_in_group(turn));
        let mut request = prompt::request(profile, &system, history, BUDGET);
        let mut smaller = (SMALLER_BUDGETS.into_iter())
            .map(|budget| prompt::request(profile, &system, history, budget));
        loop {
            match self.complete(&request).await? {
                Ok(completion) => {
                    self.announce(turn, &completion, started.elapsed());
                    let tokens = prompt::cost(completion.usage, &request, &completion.content);
                    return Ok(Ok((completion.content, tokens)));
                }
                Err(failure) if failure.kind == FailureKind::TooLong => {
                    match smaller.find(|smaller| smaller.messages != request.messages) {
                        Some(smaller) => request = smaller,
                        None => return Ok(Err(failure)),
                    }
                }
                Err(failure) => return Ok(Err(failure)),
            }
        }
    }

    /// The outer error means that the model module may be restarting.
    async fn complete(&self, request: &Complete) -> Result<Result<Completion, Failure>, RpcError> {
        let outcome = self.kernel.call_module(&ModuleId::model(), request).await;
        let mut absence = self.model_absence.lock();
        match outcome {
            Err(error) if means_absent(error.code) => {
                if absence.may_be_brief(Instant::now()) {
                    return Err(RpcError::unavailable(format!(
                        "the model module is away: {error}"
                    )));
                }
                let (logs, restart) =
                    (self.home.command("logs model"), self.home.command("restart model"));
                let message =
                    format!("The model module is not running. See `{logs}`, then run `{restart}`.");
                Ok(Err(Failure::new(FailureKind::Unreachable, message)))
            }
            outcome => {
                absence.end();
                Ok(outcome.map_err(|error| {
                    // A module that replaces `model` may not classify its failures.
                    let unclassified = || Failure::new(FailureKind::ServerFault, &error.message);
                    error.data().unwrap_or_else(unclassified)
                }))
            }
        }
    }

    /// In the background, so that a slow subscriber never holds up a reply.
    fn announce(&self, turn: &Turn, completion: &Completion, took: Duration) {
        let event = LlmCompleted {
            turn_id: turn.id.clone(),
            session_id: turn.session_id.clone(),
            agent_identity: turn.agent_identity.clone(),
            peer_identity: turn.peer_identity.clone(),
            model: completion.model.clone(),
            usage: completion.usage,
            duration_ms: took.as_millis().try_into().unwrap_or(u64::MAX),
        };
        let kernel = self.kernel.clone();
        tokio::spawn(async move {
            if let Err(error) = kernel.publish(&event).await {
                tracing::debug!("could not announce a model call: {error}");
            }
        });
    }
}

fn means_absent(code: ErrorCode) -> bool {
    [ErrorCode::UNAVAILABLE, ErrorCode::METHOD_NOT_FOUND, ErrorCode::NOT_FOUND].contains(&code)
}
