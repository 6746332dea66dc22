//! Sessions. A lane outlives them: after `/new` the same lane has a new session.

use kite_protocol::channel::Route;
use kite_protocol::session::{ListSessions, Session};
use kite_protocol::{AgentId, PeerId, SessionId};
use kite_sqlite::Json;
use rusqlite::Row;

use crate::{Lane, Result, Tx, key};

const SESSION: &str = "SELECT id, agent, peer, route, started_at, ended_at, parent FROM sessions";

fn read_session(row: &Row) -> rusqlite::Result<Session> {
    let (id, agent, peer, Json(route), started_at, ended_at, parent) = row.try_into()?;
    Ok(Session { id, agent, peer, route, started_at, ended_at, parent })
}

impl Lane {
    /// One lane for each agent and person, on whichever channel, and for each group and thread.
    pub fn of_conversation(agent: &AgentId, peer: &PeerId, route: &Route) -> Self {
        let Route { channel, account, chat } = route;
        Self(if chat.is_group() {
            key(&(agent, channel, account, &chat.id, &chat.thread))
        } else {
            key(&(agent, peer))
        })
    }

    pub fn of_spawned(session: &SessionId) -> Self {
        Self(key(session))
    }
}

impl Tx<'_> {
    pub fn open_session(&self, lane: &Lane) -> Result<Option<SessionId>> {
        self.value("SELECT id FROM sessions WHERE lane = ? AND ended_at IS NULL", [&lane.0])
    }

    pub fn add_session(&self, lane: &Lane, session: &Session) -> Result<()> {
        let Session { id, agent, peer, route, started_at, parent, .. } = session;
        self.execute(
            "INSERT INTO sessions (id, lane, agent, peer, route, started_at, parent)
             VALUES (?, ?, ?, ?, ?, ?, ?)",
            (id, &lane.0, agent, peer, Json(route), started_at, parent),
        )
    }

    pub fn add_participant(&self, id: &SessionId, peer: &PeerId) -> Result<()> {
        self.execute("INSERT OR IGNORE INTO participants VALUES (?, ?)", (id, peer))
    }

    pub fn takes_part(&self, id: &SessionId, peer: &PeerId) -> Result<bool> {
        let sql = "SELECT count(*) FROM participants WHERE session = ? AND peer = ?";
        Ok(self.count(sql, (id, peer))? > 0)
    }

    pub fn open_children(&self, parent: &SessionId) -> Result<Vec<SessionId>> {
        self.values("SELECT id FROM sessions WHERE parent = ? AND ended_at IS NULL", [parent])
    }

    pub fn set_session_route(&self, id: &SessionId, route: &Route) -> Result<()> {
        self.execute(
            "UPDATE sessions SET route = ?2 WHERE id = ?1 AND route != ?2",
            (id, Json(route)),
        )
    }

    /// Returns whether it was open.
    pub fn end_session(&self, id: &SessionId) -> Result<bool> {
        self.execute("DELETE FROM overheard WHERE session = ?", [id])?;
        let sql = "UPDATE sessions SET ended_at = ? WHERE id = ? AND ended_at IS NULL RETURNING 1";
        Ok(self.value::<i64>(sql, (self.now, id))?.is_some())
    }

    pub fn session(&self, id: &SessionId) -> Result<Option<Session>> {
        self.row(&format!("{SESSION} WHERE id = ?"), [id], read_session)
    }

    pub fn sessions(&self, query: &ListSessions, limit: u32) -> Result<Vec<Session>> {
        let whose = if query.peer.is_some() { "peer = ?1" } else { "?1 IS NULL" };
        let older = "seq < coalesce((SELECT seq FROM sessions WHERE id = ?2), 1 << 62)";
        let sql = format!("{SESSION} WHERE {whose} AND {older} ORDER BY seq DESC LIMIT ?3");
        self.rows(&sql, (&query.peer, &query.before, limit), read_session)
    }
}
