//! A turn's transactions. Each can be repeated, and each runs even if its caller is cancelled.

mod ledger;
mod messages;
mod rounds;

use std::path::Path;
use std::sync::Arc;

use kite_home::Limits;
use kite_protocol::model::Message;
use kite_protocol::session::{GetHistory, Note, Turn};
use kite_sqlite::{Database, Result};
use rusqlite::{Connection, OptionalExtension, params};
use tokio::sync::watch;

use crate::history::{Entry, Placed, Words};
use crate::limits::{self, Verdict};
use crate::round::{self, Round};
use crate::{notice, prompt};

const MIGRATIONS: &[&str] = &[include_str!("../migrations/1-history-and-limits.sql")];

pub struct Store {
    database: Database,
    turn_ended: watch::Sender<()>,
}

/// What a turn that counts against the limits is held to.
#[derive(Clone, Copy)]
pub struct Meter {
    pub limits: Limits,
    /// The tokens to set aside on top of the history's.
    pub overhead: u64,
}

pub enum Opening {
    Ask(Progress),
    /// Nothing is stored yet. Begin again when another turn has ended.
    Wait,
    Reply(Option<String>),
}

/// How far a turn has come.
pub struct Progress {
    /// `None` if the session's hooks are still to run.
    pub opening: Option<Vec<Message>>,
    /// It ends with the turn's message.
    pub history: Vec<Placed>,
    pub rounds: Vec<Round>,
}

pub enum Outcome {
    Answer(String),
    /// The result of a call that no model made. The history gets it without the call.
    Relayed(String),
    /// A reply that the model did not write, and so is no part of the history.
    Notice(String),
}

impl Outcome {
    pub fn answer(&self) -> Option<&str> {
        match self {
            Self::Answer(text) | Self::Relayed(text) => Some(text),
            Self::Notice(_) => None,
        }
    }
}

struct Known {
    is_open: bool,
    metered: bool,
    reserved: u64,
    reply: Option<String>,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { database: Database::open(path, MIGRATIONS)?, turn_ended: watch::Sender::new(()) })
    }

    pub fn turn_ended(&self) -> watch::Receiver<()> {
        self.turn_ended.subscribe()
    }

    pub async fn begin(&self, turn: Arc<Turn>, meter: Option<Meter>) -> Result<Opening> {
        self.database.run(move |sql| Ok(begin(sql, &turn, meter)?)).await
    }

    pub async fn save_opening(&self, turn: Arc<Turn>, opening: Vec<Message>) -> Result<()> {
        self.database.run(move |sql| Ok(messages::save_opening(sql, &turn, &opening)?)).await
    }

    /// Also charges the `tokens` that led to it.
    pub async fn save_round(
        &self,
        turn: Arc<Turn>,
        number: usize,
        round: Round,
        tokens: u64,
    ) -> Result<()> {
        self.database.run(move |sql| Ok(save_round(sql, &turn, number, &round, tokens)?)).await
    }

    /// Whether the sender's tokens for the day, or everyone's, are used up.
    pub async fn is_spent(&self, turn: Arc<Turn>, Limits { each, total }: Limits) -> Result<bool> {
        let (own, all) = self
            .database
            .run(move |sql| Ok::<_, kite_sqlite::Error>(ledger::used(sql, &turn)?))
            .await?;
        Ok(own.tokens >= each.tokens_per_day || all.tokens >= total.tokens_per_day)
    }

    /// Newest first.
    pub async fn latest(&self, asked: GetHistory) -> Result<Vec<Placed>> {
        let GetHistory { session_id, limit, include_tools } = asked;
        self.database
            .run(move |sql| Ok(messages::latest(sql, &session_id, limit, include_tools)?))
            .await
    }

    pub async fn note(&self, Note { session_id, content }: Note) -> Result<()> {
        let entry = Entry::Words(Words::of_agent(content));
        self.database.run(move |sql| Ok(messages::append_to(sql, &session_id, None, &entry)?)).await
    }

    /// Returns the reply that stands, which is another if the turn had ended already.
    pub async fn finish(
        &self,
        turn: Arc<Turn>,
        outcome: Outcome,
        tokens: u64,
    ) -> Result<Option<String>> {
        self.end(move |sql| finish(sql, &turn, outcome, tokens)).await
    }

    /// Keeps the message, and forgets any answer, which the person never saw.
    pub async fn stop(&self, turn: Arc<Turn>) -> Result<()> {
        self.end(move |sql| stop(sql, &turn)).await
    }

    async fn end<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let ending = self.database.run(|sql| Ok(work(sql)?));
        // Jobs run in order, so a turn that this wakes sees the ending.
        self.turn_ended.send_replace(());
        ending.await
    }
}

fn begin(sql: &Connection, turn: &Turn, meter: Option<Meter>) -> rusqlite::Result<Opening> {
    match find(sql, turn)? {
        Some(Known { is_open: false, reply, .. }) => return Ok(Opening::Reply(reply)),
        Some(_) => {}
        None => match meter.map_or(Ok(Verdict::Admit), |meter| judge(sql, turn, &meter.limits))? {
            Verdict::Admit => admit(sql, turn, meter.is_some())?,
            Verdict::Wait => return Ok(Opening::Wait),
            Verdict::Refuse(refusal) => {
                let is_news = ledger::warn(sql, turn, &refusal)?;
                let reply = is_news.then(|| notice::of_refusal(&refusal, turn.received_at));
                record(sql, turn, false)?;
                close(sql, turn, reply.as_deref())?;
                return Ok(Opening::Reply(reply));
            }
        },
    }
    let history = messages::leading_up_to(sql, turn)?;
    let reserved = meter.map_or(0, |meter| {
        let bytes = history.iter().map(|placed| placed.entry.weight()).sum();
        prompt::estimate_tokens(bytes) + meter.overhead
    });
    sql.prepare_cached("UPDATE turns SET open_since = ?, reserved = ? WHERE id = ?")?
        .execute(params![kite_protocol::now(), reserved, turn.id])?;
    let (opening, rounds) = (messages::opening(sql, turn)?, rounds::of_turn(sql, turn)?);
    Ok(Opening::Ask(Progress { opening, history, rounds }))
}

fn save_round(
    sql: &Connection,
    turn: &Turn,
    number: usize,
    round: &Round,
    tokens: u64,
) -> rusqlite::Result<()> {
    let known = find(sql, turn)?.filter(|known| known.is_open);
    if known.ok_or(rusqlite::Error::QueryReturnedNoRows)?.metered {
        ledger::charge(sql, turn, tokens)?;
    }
    sql.prepare_cached("UPDATE turns SET open_since = ? WHERE id = ?")?
        .execute(params![kite_protocol::now(), turn.id])?;
    rounds::save(sql, turn, number, round)
}

fn move_rounds_to_history(sql: &Connection, turn: &Turn) -> rusqlite::Result<()> {
    let mut kept = round::for_history(&rounds::take(sql, turn)?).into_iter();
    kept.try_for_each(|round| messages::append(sql, turn, &Entry::Round(round)))
}

fn finish(
    sql: &Connection,
    turn: &Turn,
    outcome: Outcome,
    tokens: u64,
) -> rusqlite::Result<Option<String>> {
    let known = find(sql, turn)?.ok_or(rusqlite::Error::QueryReturnedNoRows)?;
    if !known.is_open {
        return Ok(known.reply);
    }
    match outcome {
        Outcome::Relayed(_) => drop(rounds::take(sql, turn)?),
        _ => move_rounds_to_history(sql, turn)?,
    }
    if let Some(answer) = outcome.answer() {
        messages::append(sql, turn, &Entry::Words(Words::of_agent(answer)))?;
    }
    if known.metered {
        ledger::charge(sql, turn, tokens)?;
    }
    let (Outcome::Answer(reply) | Outcome::Relayed(reply) | Outcome::Notice(reply)) = outcome;
    close(sql, turn, Some(&reply))?;
    Ok(Some(reply))
}

fn stop(sql: &Connection, turn: &Turn) -> rusqlite::Result<()> {
    match find(sql, turn)? {
        None => admit(sql, turn, false)?,
        // The provider may bill a cancelled call, and never says how much.
        Some(known) if known.is_open && known.metered => ledger::charge(sql, turn, known.reserved)?,
        Some(_) => messages::remove_answer(sql, turn)?,
    }
    move_rounds_to_history(sql, turn)?;
    close(sql, turn, None)
}

fn judge(sql: &Connection, turn: &Turn, limits: &Limits) -> rusqlite::Result<Verdict> {
    let (own, all) = ledger::used(sql, turn)?;
    Ok(limits::judge(limits, &own, &all, turn.received_at))
}

fn find(sql: &Connection, turn: &Turn) -> rusqlite::Result<Option<Known>> {
    let mut select = sql.prepare_cached(
        "SELECT open_since IS NOT NULL, metered, reserved, reply FROM turns WHERE id = ?",
    )?;
    let known = select.query_one([&turn.id], |row| {
        let (is_open, metered, reserved, reply) = row.try_into()?;
        Ok(Known { is_open, metered, reserved, reply })
    });
    known.optional()
}

fn admit(sql: &Connection, turn: &Turn, metered: bool) -> rusqlite::Result<()> {
    record(sql, turn, metered)?;
    if metered {
        ledger::forget_daily_warnings(sql, turn)?;
    }
    messages::append(sql, turn, &Entry::Words(Words::asked_in(turn)))
}

/// What was overheard is kept even if the turn is refused: the kernel gives it only once.
fn record(sql: &Connection, turn: &Turn, metered: bool) -> rusqlite::Result<()> {
    sql.prepare_cached("INSERT INTO turns (id, peer, received_at, metered) VALUES (?, ?, ?, ?)")?
        .execute(params![turn.id, turn.peer_identity, turn.received_at, metered])?;
    Words::overheard_in(turn).try_for_each(|it| messages::append(sql, turn, &Entry::Words(it)))
}

fn close(sql: &Connection, turn: &Turn, reply: Option<&str>) -> rusqlite::Result<()> {
    sql.prepare_cached("UPDATE turns SET open_since = NULL, reserved = 0, reply = ? WHERE id = ?")?
        .execute(params![reply, turn.id])
        .map(drop)
}
