//! Calls the model module.

use std::time::Duration;

use kite_home::Home;
use kite_protocol::model::{Complete, Completion, Failure, FailureKind, LlmCompleted, TIME_LIMIT};
use kite_protocol::session::Turn;
use kite_protocol::{ErrorCode, ModuleId, RpcError};
use kite_sdk::Client;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::absence::Absence;

/// Lets the model module report its own timeout, which says more than the kernel's.
const CALL_LIMIT: Duration = TIME_LIMIT.saturating_add(Duration::from_secs(10));

pub struct Model {
    home: Home,
    kernel: Client,
    absence: Mutex<Absence>,
}

impl Model {
    pub fn new(home: Home, kernel: &Client) -> Self {
        Self { home, kernel: kernel.with_timeout(CALL_LIMIT), absence: Mutex::default() }
    }

    /// The outer error means that the model module may be restarting.
    pub async fn complete(
        &self,
        turn: &Turn,
        request: &Complete,
    ) -> Result<Result<Completion, Failure>, RpcError> {
        let started = Instant::now();
        let outcome = self.kernel.call_module(&ModuleId::model(), request).await;
        let mut absence = self.absence.lock();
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
                outcome.iter().for_each(|it| self.announce(turn, it, started.elapsed()));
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
