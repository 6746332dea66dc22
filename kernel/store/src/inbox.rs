//! Messages that wait for their turn, and group talk that waits to be a turn's context.

use kite_protocol::session::{Overheard, Turn};
use kite_protocol::{PlatformId, SessionId};
use kite_sqlite::Json;

use crate::{Lane, Result, Tx};

#[derive(Debug)]
pub struct Waiting {
    pub seq: i64,
    pub turn: Turn,
}

impl Tx<'_> {
    pub fn add_turn(&self, lane: &Lane, turn: &Turn) -> Result<()> {
        self.execute("INSERT INTO inbox (lane, turn) VALUES (?, ?)", (&lane.0, Json(turn)))
    }

    /// The turn that is running, or is next to.
    pub fn first_turn(&self, lane: &Lane) -> Result<Option<Waiting>> {
        let sql = "SELECT seq, stopped, turn FROM inbox WHERE lane = ? ORDER BY seq LIMIT 1";
        self.row(sql, [&lane.0], |row| {
            let (seq, stopped, Json(turn)) = row.try_into()?;
            Ok(Waiting { seq, turn: Turn { stopped, ..turn } })
        })
    }

    /// The first turn in the session's lane, if it is this session's.
    pub fn running_turn(&self, session: &SessionId) -> Result<Option<Turn>> {
        let lane = self.value("SELECT lane FROM sessions WHERE id = ?", [session])?.map(Lane);
        let first = lane.map(|lane| self.first_turn(&lane)).transpose()?.flatten();
        Ok(first.map(|waiting| waiting.turn).filter(|turn| turn.session_id == *session))
    }

    pub fn stop_turn(&self, seq: i64) -> Result<()> {
        self.execute("UPDATE inbox SET stopped = 1 WHERE seq = ?", [seq])
    }

    pub fn is_turn_stopped(&self, seq: i64) -> Result<bool> {
        Ok(self.value("SELECT stopped FROM inbox WHERE seq = ?", [seq])?.unwrap_or(false))
    }

    pub fn remove_turn(&self, seq: i64) -> Result<()> {
        self.execute("DELETE FROM inbox WHERE seq = ?", [seq])
    }

    pub fn turns_in(&self, lane: &Lane) -> Result<u64> {
        self.count("SELECT count(*) FROM inbox WHERE lane = ?", [&lane.0])
    }

    pub fn has_turn_for(&self, lane: &Lane, message: &PlatformId) -> Result<bool> {
        let sql =
            "SELECT count(*) FROM inbox WHERE lane = ? AND turn ->> '$.message.message_id' = ?";
        Ok(self.count(sql, (&lane.0, message.as_str()))? > 0)
    }

    pub fn inbox_size(&self) -> Result<u64> {
        self.count("SELECT count(*) FROM inbox", [])
    }

    pub fn inbox_lanes(&self) -> Result<Vec<Lane>> {
        self.rows("SELECT DISTINCT lane FROM inbox", [], |row| row.get(0).map(Lane))
    }

    /// Keeps the session's last `keep` messages.
    pub fn overhear(&self, session: &SessionId, message: &Overheard, keep: u32) -> Result<()> {
        self.execute(
            "INSERT INTO overheard (session, message) VALUES (?, ?)",
            (session, Json(message)),
        )?;
        self.execute(
            "DELETE FROM overheard WHERE seq IN
                (SELECT seq FROM overheard WHERE session = ? ORDER BY seq DESC LIMIT -1 OFFSET ?)",
            (session, keep),
        )
    }

    pub fn take_overheard(&self, session: &SessionId) -> Result<Vec<Overheard>> {
        let heard =
            self.values("SELECT message FROM overheard WHERE session = ? ORDER BY seq", [session])?;
        self.execute("DELETE FROM overheard WHERE session = ?", [session])?;
        Ok(heard.into_iter().map(|Json(message)| message).collect())
    }
}
