//! SQLite for async code: numbered migrations, one thread, and group commit.
//!
//! Jobs run on the database's own thread, one at a time and in the order of the calls. All that
//! queued up during one commit share the next, so one flush to disk serves many. A job's result is
//! released only after that flush, and a job that fails leaves no trace.

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use kite_protocol::{ErrorCode, RpcError};
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSqlOutput, ValueRef};
use rusqlite::{Connection, ToSql};
use rusqlite_migration::{M, MigrationDefinitionError, Migrations};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::oneshot;

/// Bounds how long the first job of a batch waits for the others.
const MAX_BATCH: usize = 256;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    #[error("the database failed: {0}")]
    Sqlite(Arc<rusqlite::Error>),
    #[error("cannot open {path}: {cause}")]
    Open { path: PathBuf, cause: String },
    #[error("the database's thread has stopped")]
    Stopped,
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(Arc::new(error))
    }
}

impl From<Error> for RpcError {
    fn from(error: Error) -> Self {
        Self::new(ErrorCode::INTERNAL, error.to_string())
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone)]
pub struct Database {
    jobs: mpsc::Sender<Box<dyn Job>>,
}

impl Database {
    /// Opens or creates the file, and applies the migrations that it lacks.
    pub fn open(path: &Path, migrations: &[&'static str]) -> Result<Self> {
        let cannot_open = |cause: String| Error::Open { path: path.to_owned(), cause };
        let mut connection = connect(path).map_err(|error| cannot_open(error.to_string()))?;
        Migrations::new(migrations.iter().copied().map(M::up).collect())
            .to_latest(&mut connection)
            .map_err(|error| match error {
                rusqlite_migration::Error::MigrationDefinition(
                    MigrationDefinitionError::DatabaseTooFarAhead,
                ) => cannot_open("a newer Kite wrote it. Upgrade Kite".into()),
                other => cannot_open(other.to_string()),
            })?;

        let (jobs, queue) = mpsc::channel();
        std::thread::Builder::new()
            .name("sqlite".into())
            .spawn(move || serve(&connection, &queue))
            .map_err(|error| cannot_open(error.to_string()))?;
        Ok(Self { jobs })
    }

    /// Queues `work` at once; it runs even if the future is dropped. The future resolves when the
    /// work is on disk.
    pub fn run<T, E, F>(&self, work: F) -> impl Future<Output = Result<T, E>> + use<T, E, F>
    where
        T: Send + 'static,
        E: From<Error> + Send + 'static,
        F: FnOnce(&Connection) -> Result<T, E> + Send + 'static,
    {
        let (reply, outcome) = oneshot::channel();
        // If the thread is gone the job is dropped, and `outcome` reports that.
        let _ = self.jobs.send(Box::new(Pending { work: Some(work), outcome: None, reply }));
        async { outcome.await.map_err(|_| Error::Stopped)? }
    }
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_secs(10))?;
    connection.set_prepared_statement_cache_capacity(128);
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;",
    )?;
    Ok(connection)
}

fn serve(connection: &Connection, queue: &mpsc::Receiver<Box<dyn Job>>) {
    while let Ok(first) = queue.recv() {
        let mut batch: Vec<_> =
            [first].into_iter().chain(queue.try_iter()).take(MAX_BATCH).collect();
        let committed = commit(connection, &mut batch);
        if !connection.is_autocommit() {
            // Every job is about to be told of the first error, which says more than this one could.
            let _ = connection.execute_batch("ROLLBACK");
        }
        for job in batch {
            job.finish(committed.clone());
        }
    }
}

fn commit(connection: &Connection, batch: &mut [Box<dyn Job>]) -> Result<()> {
    let execute = |sql| connection.prepare_cached(sql)?.execute([]);
    execute("BEGIN IMMEDIATE")?;
    for job in batch {
        execute("SAVEPOINT job")?;
        if !job.run(connection) {
            execute("ROLLBACK TO job")?;
        }
        execute("RELEASE job")?;
    }
    execute("COMMIT")?;
    Ok(())
}

trait Job: Send {
    /// Returns whether the job's changes should stay.
    fn run(&mut self, connection: &Connection) -> bool;
    fn finish(self: Box<Self>, committed: Result<()>);
}

struct Pending<F, T, E> {
    work: Option<F>,
    outcome: Option<Result<T, E>>,
    reply: oneshot::Sender<Result<T, E>>,
}

impl<F, T, E> Job for Pending<F, T, E>
where
    T: Send,
    E: From<Error> + Send,
    F: FnOnce(&Connection) -> Result<T, E> + Send,
{
    fn run(&mut self, connection: &Connection) -> bool {
        self.outcome = self.work.take().map(|work| work(connection));
        matches!(self.outcome, Some(Ok(_)))
    }

    fn finish(self: Box<Self>, committed: Result<()>) {
        let outcome = match (self.outcome, committed) {
            (Some(Err(own)), _) => Err(own),
            (Some(Ok(value)), Ok(())) => Ok(value),
            (_, committed) => Err(committed.err().unwrap_or(Error::Stopped).into()),
        };
        let _ = self.reply.send(outcome);
    }
}

/// A value that is stored as JSON text.
#[derive(Debug)]
pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        serde_json::to_string(&self.0)
            .map(ToSqlOutput::from)
            .map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Json).map_err(FromSqlError::other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TABLE: &str = "CREATE TABLE t (n INTEGER UNIQUE)";

    fn insert(db: &Database, numbers: [i64; 2]) -> impl Future<Output = Result<usize>> + use<> {
        db.run(move |sql| {
            sql.execute("INSERT INTO t VALUES (?)", [numbers[0]])?;
            Ok(sql.execute("INSERT INTO t VALUES (?)", [numbers[1]])?)
        })
    }

    #[tokio::test]
    async fn a_failed_job_leaves_no_trace_and_spares_its_neighbours() {
        let folder = tempfile::tempdir().unwrap();
        let db = Database::open(&folder.path().join("db"), &[TABLE]).unwrap();

        let (a, b, c) = tokio::join!(insert(&db, [1, 2]), insert(&db, [3, 1]), insert(&db, [4, 5]));

        assert!(a.is_ok() && b.is_err() && c.is_ok());
        let kept: Result<String> = db
            .run(|sql| Ok(sql.query_one("SELECT group_concat(n) FROM t", [], |row| row.get(0))?))
            .await;
        assert_eq!(kept.unwrap(), "1,2,4,5");
    }

    #[test]
    fn a_file_from_a_newer_version_is_refused_with_the_fix() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        Database::open(&path, &[TABLE, "CREATE TABLE u (n)"]).unwrap();

        let error = Database::open(&path, &[TABLE]).err().unwrap();

        assert!(error.to_string().contains("Upgrade Kite"), "{error}");
    }
}
