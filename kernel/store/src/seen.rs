//! A memory, with an expiry, of what must happen only once.

use std::time::Duration;

use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::{Result, Tx, key};

impl Tx<'_> {
    /// The value that was remembered for `what`.
    pub fn recall(&self, what: &impl Serialize) -> Result<Option<i64>> {
        self.value(
            "SELECT value FROM seen WHERE key = ? AND expires_at > ?",
            (digest(what), self.now),
        )
    }

    pub fn remember(&self, what: &impl Serialize, value: i64, life: Duration) -> Result<()> {
        self.execute("REPLACE INTO seen VALUES (?, ?, ?)", (digest(what), value, self.after(life)))
    }

    /// True at most once in each `period`.
    pub fn is_due(&self, what: &impl Serialize, period: Duration) -> Result<bool> {
        let is_due = self.recall(what)?.is_none();
        if is_due {
            self.remember(what, 0, period)?;
        }
        Ok(is_due)
    }

    pub fn forget_expired(&self) -> Result<()> {
        self.execute("DELETE FROM seen WHERE expires_at <= ?", [self.now])
    }
}

/// Small whatever it stands for, and keeps nobody's words.
fn digest(what: &impl Serialize) -> [u8; 32] {
    Sha256::digest(key(what)).into()
}
