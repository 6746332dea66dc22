//! Sessions: starting and ending them, and the `session.*` methods.

use kite_protocol::hook::Point;
use kite_protocol::session::{
    EndSession, GetSession, ListSessions, Session, SessionEnded, SessionStarted, Sessions,
};
use kite_protocol::tool::Claim;
use kite_protocol::{Done, PeerId, RpcError, SessionId};
use kite_store::Lane;

use super::Arrival;
use crate::work::{Result, Work};

impl Work<'_> {
    /// The open session that a message belongs in, started if there is none.
    pub(super) fn session_for(&mut self, arrival: &Arrival) -> Result<SessionId> {
        let Arrival { agent, route, sender, .. } = arrival;
        if let Some(id) = self.tx.open_session(&arrival.lane())? {
            self.tx.set_session_route(&id, route)?;
            self.tx.add_participant(&id, &sender.id)?;
            return Ok(id);
        }
        let session = Session {
            id: new_session_id()?,
            agent: agent.clone(),
            peer: (!route.chat.is_group()).then(|| sender.id.clone()),
            route: route.clone(),
            started_at: self.tx.now,
            ended_at: None,
            parent: None,
        };
        self.begin_session(&arrival.lane(), &session, &sender.id).map(|()| session.id)
    }

    pub(super) fn begin_session(
        &mut self,
        lane: &Lane,
        session: &Session,
        by: &PeerId,
    ) -> Result<()> {
        self.tx.add_session(lane, session)?;
        self.tx.add_participant(&session.id, by)?;
        self.publish(&SessionStarted {
            session_id: session.id.clone(),
            agent_identity: session.agent.clone(),
            peer_identity: by.clone(),
            route: session.route.clone(),
        });
        Ok(())
    }

    /// Plugins' hooks run with the rights of whoever it is closed `by`.
    pub(super) fn close_session(
        &mut self,
        session_id: SessionId,
        by: Option<&PeerId>,
    ) -> Result<()> {
        if self.tx.end_session(&session_id)? {
            let claim = by.map(|peer| Claim::in_session(peer, &session_id));
            let ended = SessionEnded { session_id };
            self.publish(&ended);
            self.tell_hooks(Point::SessionEnd, |work| (work.party_if_known(claim), ended));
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
        self.close_session(session.id, session.peer.as_ref()).map(|()| Done {})
    }
}

pub(super) fn new_session_id() -> Result<SessionId> {
    Ok(format!("s-{:024x}", rand::random::<u128>() >> 32).parse()?)
}
