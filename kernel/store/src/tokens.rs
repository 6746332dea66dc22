//! The bearer tokens that outlast a kernel.

use std::collections::HashMap;

use kite_protocol::PeerId;
use kite_protocol::boot::Token;
use kite_protocol::identity::TokenInfo;
use sha2::{Digest, Sha256};

use crate::{Result, Tx};

/// All that is kept of a peer's token.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fingerprint([u8; 32]);

impl Fingerprint {
    pub fn of(token: &str) -> Self {
        Self(Sha256::digest(token).into())
    }
}

/// Each token with the peer that it acts as, or `None` for the operator's.
pub type Bearers = HashMap<Fingerprint, Option<PeerId>>;

impl Tx<'_> {
    pub fn add_token(&self, id: &str, token: &Token, peer: Option<&PeerId>) -> Result<()> {
        let secret = peer.is_none().then_some(&token.0);
        let row = (id, Fingerprint::of(&token.0).0, peer, secret, self.now);
        self.execute("INSERT INTO tokens VALUES (?, ?, ?, ?, ?)", row)
    }

    pub fn operator_token(&self) -> Result<Option<Token>> {
        Ok(self.value("SELECT secret FROM tokens WHERE peer IS NULL", [])?.map(Token))
    }

    pub fn bearers(&self) -> Result<Bearers> {
        let read = |row: &rusqlite::Row| Ok((Fingerprint(row.get(0)?), row.get(1)?));
        Ok(self.rows("SELECT fingerprint, peer FROM tokens", [], read)?.into_iter().collect())
    }

    pub fn tokens(&self) -> Result<Vec<TokenInfo>> {
        self.rows("SELECT id, peer, created_at FROM tokens ORDER BY created_at", [], read_info)
    }

    /// Removes the token with this id, or all those of this peer, and returns them.
    pub fn remove_tokens(&self, id_or_peer: &str) -> Result<Vec<TokenInfo>> {
        let sql = "DELETE FROM tokens WHERE id = ?1 OR peer = ?1 RETURNING id, peer, created_at";
        self.rows(sql, [id_or_peer], read_info)
    }
}

fn read_info(row: &rusqlite::Row) -> rusqlite::Result<TokenInfo> {
    let (id, peer, created_at) = row.try_into()?;
    Ok(TokenInfo { id, peer, created_at })
}
