//! Gateway sessions: the events that each is owed, kept so that it can resume.

use std::collections::HashMap;
use std::time::Instant;

use serde_json::{Value, json};

use super::snowflake;

pub(super) mod intent {
    pub const NONE: u64 = 0;
    pub const GUILDS: u64 = 1;
    pub const GUILD_MEMBERS: u64 = 1 << 1;
    pub const GUILD_PRESENCES: u64 = 1 << 8;
    pub const GUILD_MESSAGES: u64 = 1 << 9;
    pub const DIRECT_MESSAGES: u64 = 1 << 12;
    pub const MESSAGE_CONTENT: u64 = 1 << 15;
}

#[derive(Default)]
pub(super) struct Sessions {
    pub by_id: HashMap<u64, Session>,
    pub overlaps: usize,
    pub last_opened: Option<Instant>,
}

pub(super) struct Session {
    intents: u64,
    /// The frame with sequence number `n` is at `n - 1`.
    pub frames: Vec<String>,
    pub connection: Option<u64>,
}

impl Session {
    pub fn wants(&self, intent: u64) -> bool {
        self.intents & intent == intent
    }

    pub fn push(&mut self, event: &str, data: &Value) {
        let frame = json!({"op": 0, "s": self.frames.len() + 1, "t": event, "d": data});
        self.frames.push(frame.to_string());
    }
}

impl Sessions {
    /// Starts a session. Those that were left without a connection can no longer resume.
    pub fn open(&mut self, intents: u64, connection: u64) -> (u64, &mut Session) {
        self.by_id.retain(|_, session| session.connection.is_some());
        self.overlaps += usize::from(!self.by_id.is_empty());
        self.last_opened = Some(Instant::now());
        let id = snowflake();
        let session = Session { intents, frames: Vec::new(), connection: Some(connection) };
        (id, self.by_id.entry(id).or_insert(session))
    }

    pub fn connected(&self) -> usize {
        self.by_id.values().filter(|session| session.connection.is_some()).count()
    }

    pub fn wanting(&mut self, intent: u64) -> impl Iterator<Item = &mut Session> {
        self.by_id.values_mut().filter(move |session| session.wants(intent))
    }

    pub fn dispatch(&mut self, intent: u64, event: &str, data: &Value) {
        self.wanting(intent).for_each(|session| session.push(event, data));
    }
}
