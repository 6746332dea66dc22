//! Each session's history.

use kite_protocol::model::Message;
use kite_protocol::rpc::to_raw;
use kite_protocol::session::Turn;
use kite_protocol::{SessionId, TurnId};
use kite_sqlite::Json;
use rusqlite::{Connection, OptionalExtension, Result, Row, params};

use crate::history::{Author, BUDGET, Entry, Placed, Words};

pub fn append(sql: &Connection, turn: &Turn, entry: &Entry) -> Result<()> {
    append_to(sql, &turn.session_id, Some(&turn.id), entry)
}

pub fn append_to(
    sql: &Connection,
    session: &SessionId,
    turn: Option<&TurnId>,
    entry: &Entry,
) -> Result<()> {
    let mut last = sql.prepare_cached(
        "SELECT ends_at FROM messages WHERE session = ? ORDER BY starts_at DESC LIMIT 1",
    )?;
    let start: usize = last.query_one([session], |row| row.get(0)).optional()?.unwrap_or(0);
    let (author, text, pictures) = match entry {
        Entry::Words(Words { author, text, pictures }) => {
            (Some(Json(author)), text.clone(), pictures.as_slice())
        }
        Entry::Round(round) => (None, to_raw(round).to_string(), [].as_slice()),
    };
    sql.prepare_cached(
        "INSERT INTO messages (session, starts_at, ends_at, turn, author, text, pictures)
         VALUES (?, ?, ?, ?, ?, ?, ?)",
    )?
    .execute(params![session, start, start + entry.weight(), turn, author, text, Json(pictures)])
    .map(drop)
}

const LEADING_UP_TO: &str = "
    WITH question AS (SELECT max(starts_at) AS place FROM messages WHERE turn = ?2)
    SELECT starts_at, author, text, pictures FROM question, messages
    WHERE session = ?1 AND starts_at BETWEEN place - ?3 AND place
    ORDER BY starts_at";

/// The turn's message, after a budget's worth of what came before it in its session.
pub fn leading_up_to(sql: &Connection, turn: &Turn) -> Result<Vec<Placed>> {
    let mut select = sql.prepare_cached(LEADING_UP_TO)?;
    select.query_map(params![turn.session_id, turn.id, BUDGET], read)?.collect()
}

/// Newest first.
pub fn latest(
    sql: &Connection,
    session: &SessionId,
    limit: u32,
    rounds: bool,
) -> Result<Vec<Placed>> {
    let mut select = sql.prepare_cached(
        "SELECT starts_at, author, text, pictures FROM messages
         WHERE session = ? AND (? OR author NOT NULL)
         ORDER BY starts_at DESC LIMIT ?",
    )?;
    select.query_map(params![session, rounds, limit], read)?.collect()
}

fn read(row: &Row) -> Result<Placed> {
    let entry = match row.get(1)? {
        Some(Json(author)) => {
            Entry::Words(Words { author, text: row.get(2)?, pictures: row.get::<_, Json<_>>(3)?.0 })
        }
        None => Entry::Round(row.get::<_, Json<_>>(2)?.0),
    };
    Ok(Placed { starts_at: row.get(0)?, entry })
}

/// `None` in a session's first turn, until one is saved.
pub fn opening(sql: &Connection, turn: &Turn) -> Result<Option<Vec<Message>>> {
    let mut select = sql.prepare_cached(
        "SELECT coalesce(
             (SELECT messages FROM openings WHERE session = ?1),
             (SELECT '[]' FROM messages WHERE session = ?1 AND starts_at = 0 AND turn != ?2))",
    )?;
    let opening: Option<Json<_>> =
        select.query_one(params![turn.session_id, turn.id], |it| it.get(0))?;
    Ok(opening.map(|Json(messages)| messages))
}

pub fn save_opening(sql: &Connection, turn: &Turn, messages: &[Message]) -> Result<()> {
    sql.prepare_cached("INSERT OR IGNORE INTO openings (session, messages) VALUES (?, ?)")?
        .execute(params![turn.session_id, Json(messages)])
        .map(drop)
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
             INSERT INTO messages SELECT 's', i * 100, i * 100 + 100, i, '', '', '' FROM n"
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
