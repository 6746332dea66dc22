//! The kernel's peers, sessions, inbox and outbox, in SQLite.
//!
//! This crate holds the SQL and no policy. All work happens in a [`Tx`], which [`Store::run`]
//! commits before it reports the result.

mod audit;
mod codes;
mod inbox;
mod outbox;
mod peers;
mod seen;
mod sessions;
mod tokens;

use std::path::Path;
use std::time::Duration;

use kite_protocol::Timestamp;
use kite_sqlite::Database;
use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, Params, Row};
use serde::Serialize;

pub use audit::Audit;
pub use inbox::Waiting;
pub use kite_sqlite::{Error, Result};
pub use outbox::{Letter, Outgoing};
pub use peers::Standing;
pub use tokens::{Bearers, Fingerprint};

const MIGRATIONS: &[&str] = &[include_str!("../migrations/1.sql")];

#[derive(Clone)]
pub struct Store(Database);

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        Database::open(path, MIGRATIONS).map(Self)
    }

    /// Queues `work` at once. It is undone if it fails, and on disk when the future resolves.
    pub fn run<T, E, F>(&self, work: F) -> impl Future<Output = Result<T, E>> + use<T, E, F>
    where
        T: Send + 'static,
        E: From<Error> + Send + 'static,
        F: FnOnce(Tx) -> Result<T, E> + Send + 'static,
    {
        self.0.run(|sql| work(Tx { sql, now: kite_protocol::now() }))
    }
}

#[derive(Clone, Copy)]
pub struct Tx<'a> {
    sql: &'a Connection,
    pub now: Timestamp,
}

/// Names a queue whose items are handled one at a time, in order.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Lane(String);

/// JSON keeps the parts apart whatever they hold, so different parts never make one key.
fn key(parts: &impl Serialize) -> String {
    kite_protocol::rpc::to_raw(parts).get().to_owned()
}

fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

impl Tx<'_> {
    fn after(&self, duration: Duration) -> Timestamp {
        self.now.saturating_add(millis(duration))
    }

    fn before(&self, duration: Duration) -> Timestamp {
        self.now.saturating_sub(millis(duration))
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<()> {
        self.sql.prepare_cached(sql)?.execute(params)?;
        Ok(())
    }

    fn row<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.sql.prepare_cached(sql)?.query_row(params, read).optional()?)
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.sql.prepare_cached(sql)?.query_map(params, read)?.collect::<Result<_, _>>()?)
    }

    fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        self.row(sql, params, |row| row.get(0))
    }

    fn values<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.rows(sql, params, |row| row.get(0))
    }

    fn count(&self, sql: &str, params: impl Params) -> Result<u64> {
        Ok(self.value::<i64>(sql, params)?.unwrap_or(0).unsigned_abs())
    }
}
