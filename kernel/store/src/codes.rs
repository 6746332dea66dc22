//! The codes that people type: for pairing, claiming and linking.

use std::time::Duration;

use kite_protocol::{Account, PeerId};
use kite_sqlite::Json;

use crate::{Result, Tx};

impl Tx<'_> {
    pub fn add_pairing(&self, peer: &PeerId, code: &str) -> Result<()> {
        let sql = "INSERT INTO pairings (peer, code, created_at) VALUES (?, ?, ?)";
        self.execute(sql, (peer, code, self.now))
    }

    pub fn paired_by(&self, code: &str) -> Result<Option<PeerId>> {
        self.value("SELECT peer FROM pairings WHERE code = ?", [code])
    }

    /// Removes the peer's pairing, and returns whether there was one.
    pub fn end_pairing(&self, peer: &PeerId) -> Result<bool> {
        Ok(self.value::<i64>("DELETE FROM pairings WHERE peer = ? RETURNING 1", [peer])?.is_some())
    }

    pub fn pairings_within(&self, period: Duration) -> Result<u64> {
        self.count("SELECT count(*) FROM pairings WHERE created_at > ?", [self.before(period)])
    }

    /// Those whom the owners have not yet been told of, who then count as announced.
    pub fn take_unannounced(&self) -> Result<Vec<PeerId>> {
        let peers =
            self.values("SELECT peer FROM pairings WHERE NOT announced ORDER BY created_at", [])?;
        self.execute("UPDATE pairings SET announced = 1 WHERE NOT announced", [])?;
        Ok(peers)
    }

    /// Forgets old pairings, and with them the strangers of whom nothing else is known.
    pub fn expire_pairings(&self, age: Duration) -> Result<()> {
        self.execute(
            "DELETE FROM peers
            WHERE id IN (SELECT peer FROM pairings WHERE created_at < ?) AND status = 'unidentified'
                AND NOT EXISTS (SELECT 1 FROM sessions WHERE peer = peers.id)
                AND NOT EXISTS (SELECT 1 FROM former_peers WHERE peer = peers.id)
                AND NOT EXISTS (
                    SELECT 1 FROM accounts JOIN former_peers USING (channel, sender)
                    WHERE accounts.peer = peers.id
                )",
            [self.before(age)],
        )?;
        self.execute("DELETE FROM pairings WHERE created_at < ?", [self.before(age)])
    }

    pub fn claim_code(&self) -> Result<Option<String>> {
        self.value("SELECT code FROM claim", [])
    }

    pub fn set_claim_code(&self, code: Option<&str>) -> Result<()> {
        self.execute("DELETE FROM claim", [])?;
        self.execute("INSERT INTO claim SELECT ?1 WHERE ?1 IS NOT NULL", [code])
    }

    /// Replaces any link that `origin` had begun.
    pub fn begin_link(&self, origin: &Account, code: &str, life: Duration) -> Result<()> {
        self.execute("DELETE FROM link_requests WHERE expires_at <= ?", [self.now])?;
        let sql = "REPLACE INTO link_requests (origin, code, expires_at) VALUES (?, ?, ?)";
        self.execute(sql, (Json(origin), code, self.after(life)))
    }

    /// Spends the code on `candidate`, and returns the account that asked for it.
    pub fn answer_link(&self, code: &str, candidate: &Account) -> Result<Option<Account>> {
        let origin = self.value(
            "UPDATE link_requests SET code = NULL, candidate = ?2
            WHERE code = ?1 AND origin != ?2 AND expires_at > ?3 RETURNING origin",
            (code, Json(candidate), self.now),
        )?;
        Ok(origin.map(|Json(origin)| origin))
    }

    /// Ends the link that `origin` began, and returns the account that answered its code.
    pub fn finish_link(&self, origin: &Account) -> Result<Option<Account>> {
        let candidate = self.value(
            "DELETE FROM link_requests
            WHERE origin = ? AND candidate IS NOT NULL AND expires_at > ? RETURNING candidate",
            (Json(origin), self.now),
        )?;
        Ok(candidate.map(|Json(candidate)| candidate))
    }
}
