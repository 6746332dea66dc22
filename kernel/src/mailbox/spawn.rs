//! `session.spawn`: a task that runs beside the turn which asked for it.

use kite_protocol::channel::{MAX_CONTENT_BYTES, MessageReceived};
use kite_protocol::session::{GetSession, Session, Spawn, Turn};
use kite_protocol::tool::Context;
use kite_protocol::{RpcError, SessionId};
use kite_store::Lane;

use super::inbound::new_turn_id;
use super::sessions::new_session_id;
use crate::tools::Principal;
use crate::work::{Effect, Result, Work};

const MAX_OPEN_CHILDREN: usize = 4;

impl Work<'_> {
    pub fn spawn(&mut self, Spawn { context, task }: Spawn) -> Result<Session> {
        let Context { session, peer_identity, .. } =
            self.party(&Principal::trusted(), &context)?.context;
        let running =
            session.map(|session| self.tx.running_turn(&session.id)).transpose()?.flatten();
        let asking =
            running.filter(|turn| turn.peer_identity == peer_identity).ok_or_else(|| {
                RpcError::invalid("a session can be spawned only during a turn in a chat")
            })?;
        let parent = self.get_session(GetSession { session_id: asking.session_id.clone() })?;
        if parent.parent.is_some() {
            return Err(RpcError::forbidden("a spawned session cannot spawn another"));
        }
        if self.tx.open_children(&parent.id)?.len() >= MAX_OPEN_CHILDREN {
            let message = format!("{MAX_OPEN_CHILDREN} spawned sessions are at work; wait for one");
            return Err(RpcError::over_limit(message));
        }
        if task.trim().is_empty() || task.len() > MAX_CONTENT_BYTES {
            return Err(RpcError::invalid("give a task, of up to 1 MiB"));
        }

        let (id, route, now) = (new_session_id()?, asking.message.route(), self.tx.now);
        let session = Session {
            id,
            route,
            started_at: now,
            ended_at: None,
            parent: Some(parent.id),
            ..parent
        };
        let lane = Lane::of_spawned(&session.id);
        self.begin_session(&lane, &session, &peer_identity)?;
        let message = MessageReceived {
            content: task,
            message_id: None,
            media: Vec::new(),
            reply_to: None,
            quote: None,
            ..asking.message
        };
        let (id, session_id) = (new_turn_id()?, session.id.clone());
        let turn =
            Turn { id, session_id, message, received_at: now, overheard: Vec::new(), ..asking };
        self.tx.add_turn(&lane, &turn)?;
        self.then(Effect::RunTurns(lane));
        Ok(session)
    }

    pub(super) fn end_if_spawned(&mut self, turn: &Turn) -> Result<()> {
        if self.tx.session(&turn.session_id)?.is_some_and(|session| session.parent.is_some()) {
            self.close_session(turn.session_id.clone(), Some(&turn.peer_identity))?;
        }
        Ok(())
    }

    pub(super) fn spawned_lanes(&self, parent: &SessionId) -> Result<Vec<Lane>> {
        Ok(self.tx.open_children(parent)?.iter().map(Lane::of_spawned).collect())
    }
}
