//! People and their accounts.

use kite_protocol::channel::Route;
use kite_protocol::identity::{Peer, PeerStatus};
use kite_protocol::{Account, PeerId, Role};
use kite_sqlite::Json;
use rusqlite::Row;

use crate::{Result, Tx};

/// A peer, as far as permission is concerned.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Standing {
    pub id: PeerId,
    pub role: Role,
    /// Blocked if any former peer is.
    pub status: PeerStatus,
    /// The peers that its accounts had before they were linked. Their denies still hold.
    pub former: Vec<PeerId>,
}

const PEER: &str = "
    SELECT id, role, json_quote(status), name,
        (SELECT json_group_array(channel || ':' || sender) FROM accounts WHERE peer = id),
        (SELECT code FROM pairings WHERE peer = id)
    FROM peers";
const HAS_AN_ACCOUNT: &str = "EXISTS (SELECT 1 FROM accounts WHERE peer = id)";

fn read_peer(row: &Row) -> rusqlite::Result<Peer> {
    let (id, role, Json(status), name, Json(accounts), pairing_code) = row.try_into()?;
    Ok(Peer { id, role, status, name, accounts, pairing_code })
}

impl Tx<'_> {
    pub fn peer(&self, id: &PeerId) -> Result<Option<Peer>> {
        self.row(&format!("{PEER} WHERE id = ?"), [id], read_peer)
    }

    /// Those who have an account, in order of id.
    pub fn peers(&self, after: Option<&PeerId>, limit: u32) -> Result<Vec<Peer>> {
        let sql = format!("{PEER} WHERE id > ? AND {HAS_AN_ACCOUNT} ORDER BY id LIMIT ?");
        self.rows(&sql, (after.map_or("", PeerId::as_str), limit), read_peer)
    }

    /// Approved owners who have an account, the first owner first.
    pub fn owners(&self) -> Result<Vec<PeerId>> {
        let owners = "SELECT id FROM peers WHERE role = 'owner' AND status = 'approved'";
        self.values(&format!("{owners} AND {HAS_AN_ACCOUNT} ORDER BY owner_since"), [])
    }

    pub fn roles(&self) -> Result<Vec<Role>> {
        self.values("SELECT DISTINCT role FROM peers", [])
    }

    pub fn peer_of(&self, account: &Account) -> Result<Option<PeerId>> {
        let sql = "SELECT peer FROM accounts WHERE channel = ? AND sender = ?";
        self.value(sql, (&account.channel, &account.sender))
    }

    pub fn standing(&self, id: &PeerId) -> Result<Option<Standing>> {
        let sql = "SELECT id, role, json_quote(status) FROM peers WHERE id = ?";
        let Some((id, role, Json(status))) = self.row(sql, [id], |row| row.try_into())? else {
            return Ok(None);
        };
        let former: Vec<(PeerId, bool)> = self.rows(
            "WITH RECURSIVE lineage (id) AS (
                SELECT ?1 UNION
                SELECT former_peers.peer FROM lineage
                JOIN accounts ON accounts.peer = lineage.id JOIN former_peers USING (channel, sender)
            )
            SELECT peers.id, status = 'blocked' FROM lineage CROSS JOIN peers ON peers.id = lineage.id
            WHERE peers.id != ?1",
            [&id],
            |row| row.try_into(),
        )?;
        let status = if former.iter().any(|peer| peer.1) { PeerStatus::Blocked } else { status };
        Ok(Some(Standing {
            id,
            role,
            status,
            former: former.into_iter().map(|peer| peer.0).collect(),
        }))
    }

    /// Adds an unidentified guest with no account.
    pub fn add_peer(&self, id: &PeerId) -> Result<()> {
        self.execute(
            "INSERT INTO peers (id, role, status) VALUES (?, 'guest', 'unidentified')",
            [id],
        )
    }

    pub fn add_account(&self, account: &Account, peer: &PeerId) -> Result<()> {
        let sql = "INSERT INTO accounts (channel, sender, peer) VALUES (?, ?, ?)";
        self.execute(sql, (&account.channel, &account.sender, peer))
    }

    pub fn set_standing(&self, id: &PeerId, role: &Role, status: PeerStatus) -> Result<()> {
        self.execute(
            "UPDATE peers SET role = ?2, status = ?3,
                owner_since = iif(?2 = 'owner', coalesce(owner_since, ?4), NULL)
            WHERE id = ?1",
            (id, role, status.to_string(), self.now),
        )
    }

    pub fn set_name(&self, id: &PeerId, name: &str) -> Result<()> {
        self.execute("UPDATE peers SET name = ?2 WHERE id = ?1 AND name IS NOT ?2", (id, name))
    }

    /// Notes where the account last wrote in private.
    pub fn set_direct_route(&self, account: &Account, route: &Route) -> Result<()> {
        self.execute(
            "UPDATE accounts SET direct_route = ?, heard_at = ? WHERE channel = ? AND sender = ?",
            (Json(route), self.now, &account.channel, &account.sender),
        )
    }

    pub fn direct_route(&self, account: &Account) -> Result<Option<Route>> {
        let sql = "SELECT direct_route FROM accounts
            WHERE channel = ? AND sender = ? AND direct_route IS NOT NULL";
        Ok(self.value(sql, (&account.channel, &account.sender))?.map(|Json(route)| route))
    }

    /// The account from which the peer last wrote in private, or else any of theirs.
    pub fn latest_account(&self, peer: &PeerId) -> Result<Option<Account>> {
        let sql = "SELECT channel, sender FROM accounts WHERE peer = ? ORDER BY heard_at DESC";
        self.row(sql, [peer], |row| Ok(Account { channel: row.get(0)?, sender: row.get(1)? }))
    }

    /// Moves the account to `peer`, and remembers whose it was.
    pub fn link(&self, account: &Account, peer: &PeerId) -> Result<()> {
        self.execute(
            "INSERT INTO former_peers (channel, sender, peer)
            SELECT channel, sender, peer FROM accounts WHERE channel = ? AND sender = ?",
            (&account.channel, &account.sender),
        )?;
        self.move_account(account, peer)
    }

    /// Undoes the account's last link, and returns the peer that it is back with.
    pub fn unlink(&self, account: &Account) -> Result<Option<PeerId>> {
        let former = self.value(
            "DELETE FROM former_peers
            WHERE seq = (SELECT max(seq) FROM former_peers WHERE channel = ? AND sender = ?)
            RETURNING peer",
            (&account.channel, &account.sender),
        )?;
        former.map(|peer| self.move_account(account, &peer).map(|()| peer)).transpose()
    }

    fn move_account(&self, account: &Account, peer: &PeerId) -> Result<()> {
        let sql = "UPDATE accounts SET peer = ? WHERE channel = ? AND sender = ?";
        self.execute(sql, (peer, &account.channel, &account.sender))
    }
}
