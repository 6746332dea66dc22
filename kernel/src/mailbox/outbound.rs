//! Puts messages in the outbox.

use std::time::Duration;

use kite_protocol::channel::{
    AwaitsAnswer, Chat, ChatType, MAX_CONTENT_BYTES, MessageReceived, QueueSend, Queued,
};
use kite_protocol::session::GetSession;
use kite_protocol::{Account, ChannelId, RpcError, SessionId};
use kite_store::Letter;

use super::Arrival;
use crate::work::{Effect, Result, Work};

const KEY_WINDOW: Duration = Duration::from_secs(7 * 24 * 3600);
const MAX_WAITING_LETTERS: u64 = 1000;

/// In a group it shows as a reply, so that people see whose question it answers.
pub(super) fn answer_to(message: &MessageReceived, content: String) -> Letter {
    let letter = Letter::along(message.route(), content);
    let reply_to = message.message_id.clone().filter(|_| letter.chat.is_group());
    Letter { reply_to, answers: message.message_id.clone(), ..letter }
}

impl Work<'_> {
    pub(super) fn post(&mut self, letter: &Letter) -> Result<i64> {
        self.then(Effect::Deliver(letter.lane()));
        Ok(self.tx.add_letter(letter)?)
    }

    /// Posts the kernel's own words, unless the chat is so far behind that they would only pile up.
    pub fn notify(&mut self, letter: &Letter) -> Result<()> {
        if self.has_room_for(letter)? {
            self.post(letter)?;
        }
        Ok(())
    }

    pub fn reply(&mut self, arrival: &Arrival, text: String) -> Result<()> {
        self.notify(&answer_to(&arrival.message, text))
    }

    /// Its files are the outbox's own copies.
    pub(super) fn queue_send(&mut self, request: QueueSend) -> Result<Queued> {
        if let Some(queued) = self.queued_before(&request)? {
            return Ok(queued);
        }
        let (key, letter) = (request.key.clone(), self.letter_for(request)?);
        if !self.has_room_for(&letter)? {
            let message =
                format!("{MAX_WAITING_LETTERS} messages already wait for this chat; try later");
            return Err(RpcError::over_limit(message));
        }
        let id = self.post(&letter)?;
        if let Some(key) = key {
            self.tx.remember(&("send", key), id, KEY_WINDOW)?;
        }
        Ok(Queued { id: id.to_string() })
    }

    pub(super) fn queued_before(&self, request: &QueueSend) -> Result<Option<Queued>> {
        let id = request.key.as_ref().map(|key| self.tx.recall(&("send", key))).transpose()?;
        Ok(id.flatten().map(|id| Queued { id: id.to_string() }))
    }

    pub(super) fn letter_for(&self, request: QueueSend) -> Result<Letter> {
        let QueueSend {
            session_id,
            channel,
            account,
            to,
            thread,
            content,
            media,
            buttons,
            reply_to,
            key: _,
        } = request;
        if content.trim().is_empty() && media.is_empty() {
            return Err(RpcError::invalid("there is nothing to send; give `content`"));
        }
        if content.len() > MAX_CONTENT_BYTES {
            return Err(RpcError::invalid("`content` is over the limit of 1 MiB"));
        }

        let letter = match (session_id, channel, to) {
            (Some(session_id), None, None) => self.letter_to_session(session_id, content)?,
            (None, Some(channel), Some(to)) => {
                let as_account = Account { channel: channel.clone(), sender: to.clone() };
                let chat = if thread.is_none() && self.tx.peer_of(&as_account)?.is_some() {
                    let known = self.tx.direct_route(&as_account)?;
                    let known =
                        known.filter(|it| account.as_ref().is_none_or(|by| *by == it.account));
                    Chat { address: known.and_then(|it| it.chat.address), ..Chat::direct(to) }
                } else {
                    Chat { kind: ChatType::Group, thread, ..Chat::direct(to) }
                };
                Letter { account, ..Letter::new(channel, chat, content) }
            }
            _ => return Err(RpcError::invalid("give either `session_id`, or `channel` and `to`")),
        };
        Ok(Letter { media, buttons, reply_to, ..letter })
    }

    pub fn awaits_answer(&self, AwaitsAnswer(message): AwaitsAnswer) -> Result<bool> {
        let Some(id) = message.message_id.clone() else { return Ok(false) };
        let replies = answer_to(&message, String::new()).lane();
        let turns = self.examine(message)?.lane();
        Ok(self.tx.has_turn_for(&turns, &id)? || self.tx.has_answer_to(&replies, &id)?)
    }

    /// A person's session is reached through an account that is theirs now: the one that last wrote
    /// in it may since have been unlinked.
    fn letter_to_session(&self, session_id: SessionId, content: String) -> Result<Letter> {
        let session = self.get_session(GetSession { session_id })?;
        let Some(peer) = session.peer.filter(|_| session.route.channel != ChannelId::cli()) else {
            return Ok(Letter::along(session.route, content));
        };
        for account in self.tx.peer(&peer)?.into_iter().flat_map(|peer| peer.accounts) {
            if self.tx.direct_route(&account)?.is_some_and(|it| {
                it.channel == session.route.channel && it.chat.id == session.route.chat.id
            }) {
                return Ok(Letter::along(session.route, content));
            }
        }
        let account = self.tx.latest_account(&peer)?;
        let account =
            account.ok_or_else(|| RpcError::not_found(format!("{peer} has no account left")))?;
        self.private_letter(account, content)
    }

    fn has_room_for(&self, letter: &Letter) -> Result<bool> {
        Ok(self.tx.letters_in(&letter.lane())? < MAX_WAITING_LETTERS)
    }
}
