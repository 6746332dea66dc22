//! One bot's state, and the handle through which a test drives it.

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::Bytes;
use serde_json::{Value, json};

use super::chat::Chat;
use super::incoming::{Incoming, User};
use super::send::Sent;
use super::updates::Updates;
use crate::fault::Faults;
use crate::observed::Observed;
use crate::{Call, Fault, Log};

#[derive(Clone)]
pub struct Bot(pub(super) Arc<Observed<BotState>>);

pub(super) struct BotState {
    pub user: User,
    pub privacy_mode: bool,
    pub revoked: bool,
    pub updates: Updates,
    pub chats: HashMap<i64, Chat>,
    pub files: Vec<Bytes>,
    /// Command lists by scope and language.
    pub menus: HashMap<String, Vec<Value>>,
    pub button_presses: u64,
    pub faults: Faults,
    pub calls: Log<Call>,
    pub sent: Log<Sent>,
    pub sent_by_chat: HashMap<i64, Log<Sent>>,
}

impl BotState {
    pub fn sent_to(&mut self, chat: i64) -> Log<Sent> {
        let new_log = || Log::new(format!("the messages sent to Telegram chat {chat}"));
        self.sent_by_chat.entry(chat).or_insert_with(new_log).clone()
    }
}

impl Bot {
    pub(super) fn new(id: i64, username: &str) -> Self {
        Self(Arc::new(Observed::new(BotState {
            user: User::bot(id, username),
            privacy_mode: false,
            revoked: false,
            updates: Updates::default(),
            chats: HashMap::new(),
            files: Vec::new(),
            menus: HashMap::new(),
            button_presses: 0,
            faults: Faults::default(),
            calls: Log::new(format!("the calls of @{username}")),
            sent: Log::new(format!("the messages sent by @{username}")),
            sent_by_chat: HashMap::new(),
        })))
    }

    pub fn id(&self) -> i64 {
        self.0.read(|bot| bot.user.id)
    }

    pub fn token(&self) -> String {
        format!("{}:AAStandInStandInStandInStandInStand", self.id())
    }

    pub fn mention(&self) -> String {
        self.0.read(|bot| format!("@{}", bot.user.name))
    }

    /// In privacy mode a bot hears, in groups, only commands for it and replies to it.
    pub fn set_privacy_mode(&self, on: bool) {
        self.0.update(|bot| bot.privacy_mode = on);
    }

    /// Answers the token with 401 from now on, an open poll included.
    pub fn revoke(&self) {
        self.0.update(|bot| bot.revoked = true);
    }

    /// Someone writes. Returns the message's id in its chat.
    pub fn receive(&self, message: Incoming) -> i64 {
        self.0.update(|bot| message.deliver(bot))
    }

    /// Someone presses a button on a message of the bot's. Clients can send any `data`.
    pub fn press_button(&self, from: &User, chat: i64, message_id: i64, data: &str) {
        self.0.update(|bot| {
            let message = bot.chats.get(&chat).and_then(|chat| chat.message(message_id));
            bot.button_presses += 1;
            let query = json!({
                "id": bot.button_presses.to_string(),
                "from": from.to_json(),
                "message": message.expect("a button is on a message that exists"),
                "chat_instance": chat.to_string(),
                "data": data,
            });
            bot.updates.push("callback_query", query);
        });
    }

    /// Hands the next poll every confirmed update again, whatever its offset.
    pub fn offer_again(&self) {
        self.0.update(|bot| bot.updates.offer_again());
    }

    pub fn fail(&self, fault: Fault) {
        self.0.update(|bot| bot.faults.0.push(fault));
    }

    pub fn clear_faults(&self) {
        self.0.update(|bot| bot.faults.0.clear());
    }

    /// The messages and edits that Telegram took from this bot.
    pub fn sent(&self) -> Log<Sent> {
        self.0.read(|bot| bot.sent.clone())
    }

    pub fn sent_to(&self, chat: i64) -> Log<Sent> {
        self.0.update(|bot| bot.sent_to(chat))
    }

    /// Every answered call, refused ones included.
    pub fn calls(&self) -> Log<Call> {
        self.0.read(|bot| bot.calls.clone())
    }

    /// The names in the command menu of the default scope.
    pub fn commands(&self) -> Vec<String> {
        self.0.read(BotState::default_commands)
    }

    /// How often a poll arrived while another was open.
    pub fn overlapping_polls(&self) -> usize {
        self.0.read(|bot| bot.updates.overlaps)
    }

    pub fn is_polling(&self) -> bool {
        self.0.read(|bot| bot.updates.open_poll.is_some())
    }

    pub async fn wait_until_polling(&self) {
        self.wait("no poll is open", |bot| bot.updates.open_poll.is_some()).await;
    }

    pub async fn wait_until_not_polling(&self) {
        self.wait("a poll is still open", |bot| bot.updates.open_poll.is_none()).await;
    }

    /// Waits until the bot's offset has passed every update.
    pub async fn wait_until_confirmed(&self) {
        self.wait("updates are still unconfirmed", |bot| bot.updates.unconfirmed() == 0).await;
    }

    /// Waits until the menu lists `command`, and returns the whole menu.
    pub async fn wait_for_command(&self, command: &str) -> Vec<String> {
        let listed = |bot: &BotState| bot.default_commands().iter().any(|name| name == command);
        self.wait(&format!("the menu lacks /{command}"), listed).await;
        self.commands()
    }

    async fn wait(&self, complaint: &str, holds: impl Fn(&BotState) -> bool) {
        let complain = |bot: &BotState| format!("{complaint}; {}", bot.calls.latest());
        self.0.expect(|bot| holds(bot).then_some(()), complain).await;
    }
}
