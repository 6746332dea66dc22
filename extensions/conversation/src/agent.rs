//! One turn, from the kernel's call to its reply.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use kite_home::{FileError, Home, Profile, Settings, Watched};
use kite_protocol::model::{Complete, Failure, FailureKind};
use kite_protocol::session::Turn;
use kite_protocol::tool::{Claim, ListTools, Toolbox};
use kite_protocol::{AgentId, ErrorCode, RpcError};
use kite_sdk::Client;
use parking_lot::Mutex;
use tokio::time::timeout;

use crate::hooks::Hooks;
use crate::kit::Kit;
use crate::model::Model;
use crate::store::{Meter, Opening, Outcome, Store};
use crate::work::Work;
use crate::{notice, prompt};

/// Set aside for an answer until its real length is known, unless the model has a `max_tokens`.
const USUAL_LONGEST_ANSWER: u32 = 4_096;
/// A waiting turn also looks for raised limits and lapsed reservations, which wake nobody.
const LOOK_AGAIN: Duration = Duration::from_secs(5);

pub struct Agent {
    pub store: Store,
    home: Home,
    kernel: Client,
    model: Model,
    settings: Watched<Settings>,
    profiles: Mutex<HashMap<AgentId, Watched<Profile>>>,
}

impl Agent {
    pub fn new(home: Home, store: Store, kernel: Client) -> Self {
        let (settings, model) = (Settings::watch(&home), Model::new(home.clone(), &kernel));
        // Read now, so that a bad save before the first message leaves a profile to go on with.
        let profiles =
            Mutex::new([(AgentId::main(), Profile::watch(&home, &AgentId::main()))].into());
        Self { store, home, kernel, model, settings, profiles }
    }

    /// An error makes the kernel give the turn again.
    pub async fn answer(&self, turn: Arc<Turn>) -> Result<Option<String>, RpcError> {
        if turn.stopped {
            self.store.stop(turn).await?;
            return Ok(None);
        }
        let profile = self.profile(&turn.agent_identity);
        let (progress, meter) = loop {
            let mut turn_ended = self.store.turn_ended();
            let meter = self.meter(&turn, profile.as_deref().unwrap_or(&Profile::default()));
            match self.store.begin(turn.clone(), meter).await? {
                Opening::Ask(progress) => break (progress, meter),
                Opening::Reply(reply) => return Ok(reply),
                Opening::Wait => drop(timeout(LOOK_AGAIN, turn_ended.changed()).await),
            }
        };
        let (outcome, tokens) = match profile {
            Ok(profile) => {
                let Toolbox { tools, skills, hooks: points } = self.toolbox(&turn).await?;
                let work = Work {
                    store: &self.store,
                    model: &self.model,
                    turn: &turn,
                    profile: &profile,
                    limits: meter.map(|meter| meter.limits),
                    hooks: Hooks { kernel: &self.kernel, turn: &turn, points },
                    kit: Kit::new(tools, skills),
                    progress,
                    instructions: None,
                    tokens: 0,
                };
                work.run().await?
            }
            Err(error) => {
                let message = format!("My profile is broken: {error}");
                let failure = Failure::new(FailureKind::BadConfig, message);
                (Outcome::Notice(notice::of_failure(&failure, &turn)), 0)
            }
        };
        Ok(self.store.finish(turn, outcome, tokens).await?)
    }

    /// A sender whose account has since moved to another peer gets no tools, but still an answer.
    async fn toolbox(&self, turn: &Turn) -> Result<Toolbox, RpcError> {
        let context = Claim::in_session(&turn.peer_identity, &turn.session_id);
        match self.kernel.call(&ListTools { context, bearer: None }).await {
            Err(RpcError { code: ErrorCode::FORBIDDEN, .. }) => Ok(Toolbox::default()),
            listed => listed,
        }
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
}
