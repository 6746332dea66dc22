//! Messages that wait to be sent, and those that could not be.

use std::time::Duration;

use kite_protocol::channel::{Chat, MessageFailed, Route};
use kite_protocol::media::Media;
use kite_protocol::tool::Claim;
use kite_protocol::{ChannelId, PlatformId, Timestamp};
use kite_sqlite::Json;
use serde::{Deserialize, Serialize};

use crate::{Lane, Result, Tx, key};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Letter {
    pub channel: ChannelId,
    /// `None` leaves the choice of bot until it is sent.
    pub account: Option<PlatformId>,
    pub chat: Chat,
    pub content: String,
    /// With paths from the outbox's folder.
    pub media: Vec<Media>,
    pub buttons: Vec<String>,
    pub reply_to: Option<PlatformId>,
    pub answers: Option<PlatformId>,
    /// Whose turn it ends.
    pub ends_turn_of: Option<Claim>,
}

impl Letter {
    pub fn new(channel: ChannelId, chat: Chat, content: String) -> Self {
        Self {
            channel,
            account: None,
            chat,
            content,
            media: Vec::new(),
            buttons: Vec::new(),
            reply_to: None,
            answers: None,
            ends_turn_of: None,
        }
    }

    pub fn along(route: Route, content: String) -> Self {
        Self { account: Some(route.account), ..Self::new(route.channel, route.chat, content) }
    }

    pub fn lane(&self) -> Lane {
        Lane(key(&(&self.channel, &self.account, &self.chat.id, &self.chat.thread)))
    }

    pub fn failure(self, id: i64, error: String, failed_at: Timestamp) -> MessageFailed {
        let account = self.account.unwrap_or_else(PlatformId::default_account);
        let (id, channel, to) = (id.to_string(), self.channel, self.chat.id);
        MessageFailed { id, channel, account, to, error, failed_at }
    }
}

#[derive(Debug)]
pub struct Outgoing {
    pub id: i64,
    pub letter: Letter,
    pub parts_sent: u32,
    /// How much of a delay that the platform asked for is left.
    pub delay: Duration,
}

impl Tx<'_> {
    pub fn add_letter(&self, letter: &Letter) -> Result<i64> {
        self.execute(
            "INSERT INTO outbox (lane, letter) VALUES (?, ?)",
            (letter.lane().0, Json(letter)),
        )?;
        Ok(self.sql.last_insert_rowid())
    }

    pub fn first_letter(&self, lane: &Lane) -> Result<Option<Outgoing>> {
        self.row(
            "SELECT id, letter, parts_sent, max(not_before - ?, 0) FROM outbox
            WHERE lane = ? AND failed_at IS NULL ORDER BY id LIMIT 1",
            (self.now, &lane.0),
            |row| {
                let (id, Json(letter), parts_sent, delay): (_, _, _, i64) = row.try_into()?;
                let delay = Duration::from_millis(delay.unsigned_abs());
                Ok(Outgoing { id, letter, parts_sent, delay })
            },
        )
    }

    pub fn count_part(&self, id: i64) -> Result<()> {
        self.execute("UPDATE outbox SET parts_sent = parts_sent + 1 WHERE id = ?", [id])
    }

    pub fn delay_letter(&self, id: i64, delay: Duration) -> Result<()> {
        let sql = "UPDATE outbox SET not_before = ? WHERE id = ?";
        self.execute(sql, (self.after(delay), id))
    }

    pub fn remove_letter(&self, id: i64) -> Result<()> {
        self.execute("DELETE FROM outbox WHERE id = ?", [id])
    }

    /// Sets the letter aside, among the last `keep` that failed.
    pub fn fail_letter(&self, id: i64, error: &str, keep: u32) -> Result<()> {
        self.execute(
            "UPDATE outbox SET failed_at = ?, error = ? WHERE id = ?",
            (self.now, error, id),
        )?;
        self.execute(
            "DELETE FROM outbox WHERE id IN (SELECT id FROM outbox WHERE failed_at IS NOT NULL
                ORDER BY failed_at DESC LIMIT -1 OFFSET ?)",
            [keep],
        )
    }

    /// The latest first.
    pub fn failed_letters(&self, within: Duration, limit: u32) -> Result<Vec<MessageFailed>> {
        self.rows(
            "SELECT id, letter, error, failed_at FROM outbox WHERE failed_at > ?
            ORDER BY failed_at DESC LIMIT ?",
            (self.before(within), limit),
            |row| {
                let (id, Json(letter), error, failed_at) = row.try_into()?;
                Ok(Letter::failure(letter, id, error, failed_at))
            },
        )
    }

    pub fn letters_in(&self, lane: &Lane) -> Result<u64> {
        self.count("SELECT count(*) FROM outbox WHERE lane = ? AND failed_at IS NULL", [&lane.0])
    }

    pub fn has_answer_to(&self, lane: &Lane, message: &PlatformId) -> Result<bool> {
        let sql = "SELECT count(*) FROM outbox
            WHERE lane = ? AND failed_at IS NULL AND letter ->> 'answers' = ?";
        Ok(self.count(sql, (&lane.0, message.as_str()))? > 0)
    }

    pub fn outbox_size(&self) -> Result<u64> {
        self.count("SELECT count(*) FROM outbox WHERE failed_at IS NULL", [])
    }

    /// The files of all the letters that wait.
    pub fn enclosed_files(&self) -> Result<Vec<Media>> {
        let sql = "SELECT value FROM outbox, json_each(letter, '$.media') WHERE failed_at IS NULL";
        Ok(self.values(sql, [])?.into_iter().map(|Json(media)| media).collect())
    }

    pub fn outbox_lanes(&self) -> Result<Vec<Lane>> {
        let sql = "SELECT DISTINCT lane FROM outbox WHERE failed_at IS NULL";
        self.rows(sql, [], |row| row.get(0).map(Lane))
    }
}
