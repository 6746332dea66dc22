//! The audit trail. It has a database of its own, so that no call waits for its flushes to disk.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use kite_protocol::oversight::{AuditEntry, ListAudit};
use kite_sqlite::Json;

use crate::{Database, Result, Store};

const MIGRATIONS: &[&str] = &[include_str!("../migrations/audit-1.sql")];
const ENTRIES_KEPT: i64 = 100_000;

#[derive(Clone)]
pub struct Audit {
    store: Store,
    last_id: Arc<AtomicI64>,
}

impl Audit {
    pub async fn open(path: &Path) -> Result<Self> {
        let store = Store(Database::open(path, MIGRATIONS)?);
        let last_id =
            store.run(|tx| tx.value("SELECT coalesce(max(id), 0) FROM audit", [])).await?;
        Ok(Self { store, last_id: Arc::new(last_id.unwrap_or(0).into()) })
    }

    pub fn next_id(&self) -> i64 {
        self.last_id.fetch_add(1, Relaxed) + 1
    }

    /// Queues the entry at once, in place of any with its id.
    pub fn save(&self, entry: AuditEntry) -> impl Future<Output = Result<()>> + use<> {
        self.store.run(move |tx| {
            tx.execute(
                "REPLACE INTO audit VALUES (?, ?, ?)",
                (entry.id, &entry.peer, Json(&entry)),
            )?;
            tx.execute("DELETE FROM audit WHERE id <= ?", [entry.id - ENTRIES_KEPT])
        })
    }

    pub fn list(&self, query: ListAudit) -> impl Future<Output = Result<Vec<AuditEntry>>> + use<> {
        self.store.run(move |tx| {
            let whose = if query.peer.is_some() { "peer = ?1" } else { "?1 IS NULL" };
            let sql = format!(
                "SELECT entry FROM audit WHERE {whose} AND id < ?2 ORDER BY id DESC LIMIT ?3"
            );
            let (before, limit) = (query.before.unwrap_or(i64::MAX), query.limit.unwrap_or(100));
            let entries = tx.values(&sql, (query.peer, before, limit.min(5000)))?;
            Ok(entries.into_iter().map(|Json(entry)| entry).collect())
        })
    }
}
