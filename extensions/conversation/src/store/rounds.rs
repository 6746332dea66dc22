//! The tool calls of the turns that are open.

use kite_protocol::session::Turn;
use kite_sqlite::Json;
use rusqlite::{Connection, Result, params};

use crate::round::Round;

pub fn save(sql: &Connection, turn: &Turn, number: usize, round: &Round) -> Result<()> {
    sql.prepare_cached("REPLACE INTO rounds (turn, number, round) VALUES (?, ?, ?)")?
        .execute(params![turn.id, number, Json(round)])
        .map(drop)
}

pub fn of_turn(sql: &Connection, turn: &Turn) -> Result<Vec<Round>> {
    let mut select =
        sql.prepare_cached("SELECT round FROM rounds WHERE turn = ? ORDER BY number")?;
    select.query_map([&turn.id], |row| row.get(0).map(|Json(round)| round))?.collect()
}

pub fn take(sql: &Connection, turn: &Turn) -> Result<Vec<Round>> {
    let rounds = of_turn(sql, turn)?;
    sql.prepare_cached("DELETE FROM rounds WHERE turn = ?")?.execute([&turn.id])?;
    Ok(rounds)
}
