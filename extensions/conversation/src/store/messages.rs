//! Each session's history.

use kite_protocol::session::Turn;
use kite_sqlite::Json;
use rusqlite::{Connection, OptionalExtension, Result, params};

use crate::history::{Author, BUDGET, Entry, Placed};

pub fn append(sql: &Connection, turn: &Turn, entry: &Entry) -> Result<()> {
    let mut last = sql.prepare_cached(
        "SELECT ends_at FROM messages WHERE session = ? ORDER BY starts_at DESC LIMIT 1",
    )?;
    let start: usize =
        last.query_one([&turn.session_id], |row| row.get(0)).optional()?.unwrap_or(0);
    let (end, author) = (start + entry.weight(), Json(&entry.author));
    sql.prepare_cached(
        "INSERT INTO messages (session, starts_at, ends_at, turn, author, text)
         VALUES (?, ?, ?, ?, ?, ?)",
    )?
    .execute(params![turn.session_id, start, end, turn.id, author, entry.text])
    .map(drop)
}

const LEADING_UP_TO: &str = "
    WITH question AS (SELECT max(starts_at) AS place FROM messages WHERE turn = ?2)
    SELECT starts_at, author, text FROM question, messages
    WHERE session = ?1 AND starts_at BETWEEN place - ?3 AND place
    ORDER BY starts_at";

/// The turn's message, after a budget's worth of what came before it in its session.
pub fn leading_up_to(sql: &Connection, turn: &Turn) -> Result<Vec<Placed>> {
    let mut select = sql.prepare_cached(LEADING_UP_TO)?;
    let rows = select.query_map(params![turn.session_id, turn.id, BUDGET], |row| {
        let (starts_at, Json(author), text) = row.try_into()?;
        Ok(Placed { starts_at, entry: Entry { author, text } })
    })?;
    rows.collect()
}

pub fn remove_answer(sql: &Connection, turn: &Turn) -> Result<()> {
    sql.prepare_cached("DELETE FROM messages WHERE turn = ? AND author = ?")?
        .execute(params![turn.id, Json(Author::Agent)])
        .map(drop)
}

#[cfg(test)]
mod tests {
    use rusqlite::StatementStatus;

    use super::*;

    /// The steps that SQLite takes to read the end of a history of this many messages.
    fn work_to_read(messages: usize) -> i32 {
        let sql = Connection::open_in_memory().unwrap();
        sql.execute_batch(&crate::store::MIGRATIONS.concat()).unwrap();
        sql.execute_batch(&format!(
            "PRAGMA foreign_keys = OFF;
             WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {messages})
             INSERT INTO messages SELECT 's', i * 100, i * 100 + 100, i, '', '' FROM n"
        ))
        .unwrap();
        let mut select = sql.prepare(LEADING_UP_TO).unwrap();
        let rows = select.query_map(params!["s", messages.to_string(), BUDGET], |_| Ok(()));
        assert_eq!(rows.unwrap().count(), BUDGET / 100 + 1);
        select.get_status(StatementStatus::VmStep)
    }

    #[test]
    fn reading_costs_the_same_however_long_the_history() {
        assert_eq!(work_to_read(20_000), work_to_read(500));
    }
}
