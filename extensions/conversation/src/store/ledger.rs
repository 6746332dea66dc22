//! What people who are not owners have used, and been told.

use kite_protocol::model::TIME_LIMIT;
use kite_protocol::session::Turn;
use kite_protocol::{PeerId, Timestamp};
use rusqlite::{Connection, OptionalExtension, Result, params};

use crate::limits::{Limit, MINUTE, Refusal, Used, day_of};

const EVERYONE: &str = "";
/// A turn that has been open for longer than any model call was abandoned.
const RESERVATION_LIFE: Timestamp = TIME_LIMIT.as_millis() as Timestamp + MINUTE;

/// The sender's use, and everyone's.
pub fn used(sql: &Connection, turn: &Turn) -> Result<(Used, Used)> {
    let (peer, arrived) = (&turn.peer_identity, turn.received_at);
    let mut own = Used { tokens: spent(sql, turn, peer.as_str())?, ..Used::default() };
    let mut all = Used { tokens: spent(sql, turn, EVERYONE)?, ..Used::default() };

    let mut nearby = sql.prepare_cached(
        "SELECT received_at, peer = ? FROM turns
         WHERE metered AND received_at BETWEEN ? AND ? ORDER BY received_at",
    )?;
    let mut rows = nearby.query(params![peer, arrived - MINUTE, arrived + MINUTE])?;
    while let Some(row) = rows.next()? {
        let (time, is_own): (Timestamp, bool) = row.try_into()?;
        all.arrivals.push(time);
        own.arrivals.extend(is_own.then_some(time));
    }
    (own.reserved, all.reserved) = reserved(sql, peer)?;
    Ok((own, all))
}

fn spent(sql: &Connection, turn: &Turn, peer: &str) -> Result<u64> {
    let mut select =
        sql.prepare_cached("SELECT tokens FROM spending WHERE day = ? AND peer = ?")?;
    let tokens = select.query_one(params![day_of(turn.received_at), peer], |row| row.get(0));
    Ok(tokens.optional()?.unwrap_or(0))
}

fn reserved(sql: &Connection, peer: &PeerId) -> Result<(u64, u64)> {
    sql.prepare_cached(
        "SELECT coalesce(sum(reserved * (peer = ?)), 0), coalesce(sum(reserved), 0)
         FROM turns WHERE open_since > ?",
    )?
    .query_one(params![peer, kite_protocol::now() - RESERVATION_LIFE], |row| row.try_into())
}

pub fn charge(sql: &Connection, turn: &Turn, tokens: u64) -> Result<()> {
    sql.prepare_cached(
        "INSERT INTO spending (day, peer, tokens) VALUES (?1, ?2, ?4), (?1, ?3, ?4)
         ON CONFLICT DO UPDATE SET tokens = tokens + ?4",
    )?
    .execute(params![day_of(turn.received_at), turn.peer_identity, EVERYONE, tokens])
    .map(drop)
}

/// Notes that the sender is told of `refusal`. Returns false if they were told already.
pub fn warn(sql: &Connection, turn: &Turn, refusal: &Refusal) -> Result<bool> {
    let about = match refusal.limit {
        Limit::Rate => "minute",
        Limit::Tokens | Limit::Closed => "day",
    };
    let arrived = turn.received_at;
    sql.prepare_cached(
        "INSERT INTO warnings (peer, about, quiet_until) VALUES (?1, ?2, ?3)
         ON CONFLICT DO UPDATE SET quiet_until = ?3 WHERE quiet_until <= ?4",
    )?
    .execute(params![turn.peer_identity, about, refusal.quiet_until(arrived), arrived])
    .map(|changed| changed == 1)
}

/// After the operator has raised a daily limit, reaching the new one is news again.
pub fn forget_daily_warnings(sql: &Connection, turn: &Turn) -> Result<()> {
    sql.prepare_cached("DELETE FROM warnings WHERE peer = ? AND about = 'day'")?
        .execute([&turn.peer_identity])
        .map(drop)
}
