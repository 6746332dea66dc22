//! One bot's state, and the handle through which a test drives it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Instant;

use axum::body::Bytes;
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde_json::Value;

use super::channel::ChannelState;
use super::interactions::Interaction;
use super::sessions::Sessions;
use super::{Channel, Incoming, Sent, User};
use crate::fault::Faults;
use crate::observed::Observed;
use crate::{Call, Fault, Log};

#[derive(Clone)]
pub struct Bot(pub(super) Arc<Observed<BotState>>);

pub(super) struct BotState {
    pub user: User,
    pub gateway_url: String,
    pub cdn_url: String,
    pub message_content: bool,
    pub revoked: bool,
    pub sessions: Sessions,
    pub users: HashMap<u64, User>,
    pub guilds: BTreeSet<u64>,
    pub channels: HashMap<u64, ChannelState>,
    pub files: Vec<Bytes>,
    pub downloads: Vec<String>,
    pub commands: Vec<Value>,
    pub interactions: HashMap<String, Interaction>,
    pub messages_by_nonce: HashMap<String, Value>,
    pub faults: Faults,
    pub calls: Log<Call>,
    pub sent: Log<Sent>,
    pub sent_by_channel: HashMap<u64, Log<Sent>>,
}

impl BotState {
    pub fn sent_to(&mut self, channel: u64) -> Log<Sent> {
        let new_log = || Log::new(format!("the messages sent to Discord channel {channel}"));
        self.sent_by_channel.entry(channel).or_insert_with(new_log).clone()
    }
}

impl Bot {
    pub(super) fn new(user: User, gateway_url: String, cdn_url: String) -> Self {
        Self(Arc::new(Observed::new(BotState {
            gateway_url,
            cdn_url,
            message_content: true,
            revoked: false,
            sessions: Sessions::default(),
            users: HashMap::from([(user.id, user.clone())]),
            guilds: BTreeSet::new(),
            channels: HashMap::new(),
            files: Vec::new(),
            downloads: Vec::new(),
            commands: Vec::new(),
            interactions: HashMap::new(),
            messages_by_nonce: HashMap::new(),
            faults: Faults::default(),
            calls: Log::new(format!("the calls of {}", user.name)),
            sent: Log::new(format!("the messages sent by {}", user.name)),
            sent_by_channel: HashMap::new(),
            user,
        })))
    }

    /// The id of the bot's user, and of its application.
    pub fn id(&self) -> u64 {
        self.0.read(|bot| bot.user.id)
    }

    pub fn token(&self) -> String {
        format!("{}.stand.in", STANDARD_NO_PAD.encode(self.id().to_string()))
    }

    pub fn mention(&self) -> String {
        self.0.read(|bot| bot.user.mention())
    }

    /// The DM channel between this bot and `user`.
    pub fn dm(&self, user: &User) -> Channel {
        self.0.read(|bot| bot.dm(user))
    }

    /// The developer portal's switch for the Message Content intent.
    pub fn set_message_content(&self, enabled: bool) {
        self.0.update(|bot| bot.message_content = enabled);
    }

    /// Refuses the token from now on, and closes its connections with 4004.
    pub fn revoke(&self) {
        self.0.update(|bot| bot.revoked = true);
    }

    /// Someone writes, and the message's id is returned. Only existing sessions hear of it.
    pub fn receive(&self, message: Incoming) -> u64 {
        self.0.update(|bot| message.deliver(bot))
    }

    /// Someone uses a slash command, such as `approve AB12`. The words fill the options that the bot
    /// declared, and must fit them. A command that it no longer lists can still be used, bare.
    pub fn use_command(&self, channel: &Channel, from: &User, line: &str) {
        self.0.update(|bot| bot.use_command(channel, from, line));
    }

    pub fn press_button(&self, channel: &Channel, from: &User, message: u64, custom_id: &str) {
        self.0.update(|bot| bot.press_button(channel, from, message, custom_id));
    }

    /// Closes the bot's connections. Their sessions collect events, and can resume.
    pub fn drop_connections(&self) {
        self.0.update(|bot| {
            bot.sessions.by_id.values_mut().for_each(|session| session.connection = None);
        });
    }

    /// Ends the bot's sessions, so that it must identify again.
    pub fn end_sessions(&self) {
        self.0.update(|bot| bot.sessions.by_id.clear());
    }

    pub fn fail(&self, fault: Fault) {
        self.0.update(|bot| bot.faults.0.push(fault));
    }

    pub fn clear_faults(&self) {
        self.0.update(|bot| bot.faults.0.clear());
    }

    /// The messages, edits and interaction replies that Discord took from this bot.
    pub fn sent(&self) -> Log<Sent> {
        self.0.read(|bot| bot.sent.clone())
    }

    pub fn sent_to(&self, channel: &Channel) -> Log<Sent> {
        self.0.update(|bot| bot.sent_to(channel.id))
    }

    /// Every answered REST call, refused ones included.
    pub fn calls(&self) -> Log<Call> {
        self.0.read(|bot| bot.calls.clone())
    }

    /// The names of the attachments that have been fetched.
    pub fn downloads(&self) -> Vec<String> {
        self.0.read(|bot| bot.downloads.clone())
    }

    /// The names of the bot's global commands.
    pub fn commands(&self) -> Vec<String> {
        let name = |command: &Value| command["name"].as_str().map(str::to_owned);
        self.0.read(|bot| bot.commands.iter().filter_map(name).collect())
    }

    pub fn open_sessions(&self) -> usize {
        self.0.read(|bot| bot.sessions.connected())
    }

    /// When the bot last started a session.
    pub fn identified_at(&self) -> Option<Instant> {
        self.0.read(|bot| bot.sessions.last_opened)
    }

    /// How often the bot identified while another of its sessions was open.
    pub fn overlapping_sessions(&self) -> usize {
        self.0.read(|bot| bot.sessions.overlaps)
    }

    /// Waits until exactly `count` sessions are open.
    pub async fn wait_for_sessions(&self, count: usize) {
        let complain = |bot: &BotState| {
            let open = bot.sessions.connected();
            format!("{open} gateway sessions are open, not {count}; {}", bot.calls.latest())
        };
        self.0.expect(|bot| (bot.sessions.connected() == count).then_some(()), complain).await;
    }
}
