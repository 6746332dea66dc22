//! Sessions: starting and ending them, and the `session.*` methods.

use kite_protocol::session::{
    EndSession, GetSession, ListSessions, Session, SessionEnded, SessionStarted, Sessions,
};
use kite_protocol::{Done, RpcError, SessionId};

use super::Arrival;
use crate::work::{Result, Work};

impl Work<'_> {
    /// The open session that a message belongs in, started if there is none.
    pub(super) fn session_for(&mut self, arrival: &Arrival) -> Result<SessionId> {
        let Arrival { agent, route, sender, .. } = arrival;
        if let Some(id) = self.tx.open_session(&arrival.lane())? {
            self.tx.set_session_route(&id, route)?;
            return Ok(id);
        }
        let session = Session {
            id: format!("s-{:024x}", rand::random::<u128>() >> 32).parse()?,
            agent: agent.clone(),
            peer: (!route.chat.is_group()).then(|| sender.id.clone()),
            route: route.clone(),
            started_at: self.tx.now,
            ended_at: None,
            parent: None,
        };
        self.tx.add_session(&arrival.lane(), &session)?;
        self.publish(&SessionStarted {
            session_id: session.id.clone(),
            agent_identity: session.agent,
            peer_identity: sender.id.clone(),
            route: session.route,
        });
        Ok(session.id)
    }

    pub(super) fn close_session(&mut self, session_id: SessionId) -> Result<()> {
        if self.tx.end_session(&session_id)? {
            self.publish(&SessionEnded { session_id });
        }
        Ok(())
    }

    pub fn list_sessions(&self, request: ListSessions) -> Result<Sessions> {
        Ok(Sessions {
            sessions: self.tx.sessions(&request, request.limit.unwrap_or(100).min(1000))?,
        })
    }

    pub fn get_session(&self, GetSession { session_id }: GetSession) -> Result<Session> {
        let session = self.tx.session(&session_id)?;
        session.ok_or_else(|| RpcError::not_found(format!("there is no session `{session_id}`")))
    }

    pub fn end_session(&mut self, EndSession { session_id }: EndSession) -> Result<Done> {
        let session = self.get_session(GetSession { session_id })?;
        self.close_session(session.id).map(|()| Done {})
    }
}
