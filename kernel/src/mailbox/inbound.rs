//! Takes a message in: once, through the gate, and onto disk.

use std::path::PathBuf;
use std::time::Duration;

use kite_protocol::channel::{MessageAdmitted, MessageReceived, Route};
use kite_protocol::event::Published;
use kite_protocol::hook::Point;
use kite_protocol::identity::PeerStatus;
use kite_protocol::rpc::to_raw;
use kite_protocol::session::{Overheard, Turn};
use kite_protocol::{Account, AgentId, ChannelId, Event, ModuleId, RpcError, SessionId, TurnId};
use kite_store::{Lane, Standing};

use super::command::Command;
use crate::gate::{Ground, Place, Ruling};
use crate::text::clip;
use crate::tools::workspace;
use crate::work::{Effect, Result, Work};

/// Longer than any platform goes on offering a message.
const REPEAT_WINDOW: Duration = Duration::from_secs(7 * 24 * 3600);
const MAX_WAITING_TURNS: u64 = 1000;
const OVERHEARD_MESSAGES: u32 = 30;
const OVERHEARD_CHARACTERS: usize = 4096;
const NAME_CHARACTERS: usize = 128;

/// A message, with what the kernel knows of its sender.
pub struct Arrival {
    pub message: MessageReceived,
    pub agent: AgentId,
    pub route: Route,
    pub account: Account,
    pub sender: Standing,
    /// Whether the sender may talk here.
    pub ruling: Ruling,
}

impl Arrival {
    pub fn may_talk(&self) -> bool {
        self.ruling.allows()
    }

    pub fn is_terminal(&self) -> bool {
        self.route.channel == ChannelId::cli()
    }

    pub fn lane(&self) -> Lane {
        Lane::of_conversation(&self.agent, &self.sender.id, &self.route)
    }
}

impl Work<'_> {
    pub fn receive(
        &mut self,
        source: &ModuleId,
        event_id: Option<String>,
        mut message: MessageReceived,
    ) -> Result<Published> {
        message.sender_name = message.sender_name.map(|name| clip(&name, NAME_CHARACTERS));
        let arrival = self.examine(message)?;

        let Arrival { message, route, .. } = &arrival;
        // The text counts too: a new bot under an old account's name numbers its messages anew.
        let by_platform = message.message_id.as_ref().map(|id| {
            to_raw(&(
                "message",
                &route.channel,
                &route.account,
                &route.chat.id,
                id,
                &message.content,
            ))
        });
        let identity = by_platform.or_else(|| Some(to_raw(&("event", source, event_id.as_ref()?))));
        if let Some(identity) = &identity
            && self.tx.recall(identity)?.is_some()
        {
            return Ok(Published { duplicate: true });
        }

        let taken = match Command::parse(&message.content) {
            Some(command) => self.obey(&arrival, command)?,
            None if arrival.may_talk() => self.admit(source, event_id, arrival).map(|()| true)?,
            None => self.turn_away(&arrival).map(|()| false)?,
        };
        // What was turned away is not remembered, or strangers could fill the disk.
        if let Some(identity) = identity.filter(|_| taken) {
            self.tx.remember(&identity, 0, REPEAT_WINDOW)?;
        }
        Ok(Published::default())
    }

    /// Asks who sent the message and whether they may talk, as things are now.
    pub(super) fn examine(&self, message: MessageReceived) -> Result<Arrival> {
        let (route, agent) = (message.route(), message.agent.clone().unwrap_or_else(AgentId::main));
        let account = Account { channel: message.channel.clone(), sender: message.sender.clone() };
        let sender = self.identify(&account)?;
        let ruling = self.gate.rights(&sender, Place::of(&agent, &route)).to_talk();
        Ok(Arrival { message, agent, route, account, sender, ruling })
    }

    pub fn record_sender(&self, arrival: &Arrival) -> Result<()> {
        let Arrival { account, sender, route, message, .. } = arrival;
        self.enrol(account, &sender.id)?;
        if let Some(name) = &message.sender_name {
            self.tx.set_name(&sender.id, name)?;
        }
        if !route.chat.is_group() {
            self.tx.set_direct_route(account, route)?;
        }
        Ok(())
    }

    fn admit(
        &mut self,
        source: &ModuleId,
        event_id: Option<String>,
        mut arrival: Arrival,
    ) -> Result<()> {
        self.record_sender(&arrival)?;
        arrival.message.quote = self.admitted_quote(&arrival.message)?;
        self.allow_quoting(&arrival.route, arrival.message.message_id.as_ref(), false)?;
        let session_id = self.session_for(&arrival)?;
        let (message, peer_identity) = (&arrival.message, arrival.sender.id.clone());
        if arrival.route.chat.is_group() && !message.mentioned {
            let overheard = Overheard {
                peer_identity: peer_identity.clone(),
                sender_name: message.sender_name.clone(),
                content: clip(&message.content, OVERHEARD_CHARACTERS),
                media: message.media.clone(),
            };
            self.tx.overhear(&session_id, &overheard, OVERHEARD_MESSAGES)?;
        } else {
            self.queue_turn(&arrival, &session_id)?;
        }
        self.tell_hooks(Point::MessageReceived, |work| {
            let Arrival { sender, agent, route, .. } = &arrival;
            (Some(work.party_on_route(sender, agent, route, &session_id, Some(message))), message)
        });
        let (workspace, message) = (self.workspace_of(&arrival), arrival.message);
        let data = to_raw(&MessageAdmitted { message, session_id, peer_identity, workspace });
        self.then(Effect::Publish {
            source: source.clone(),
            event_id,
            event: MessageAdmitted::NAME,
            data,
        });
        Ok(())
    }

    pub(super) fn workspace_of(&self, Arrival { agent, sender, route, .. }: &Arrival) -> PathBuf {
        workspace(&self.gate.home, agent, &sender.id, Some(route))
    }

    fn queue_turn(&mut self, arrival: &Arrival, session_id: &SessionId) -> Result<()> {
        let lane = arrival.lane();
        if self.tx.turns_in(&lane)? >= MAX_WAITING_TURNS {
            let message = format!(
                "{MAX_WAITING_TURNS} messages already wait in this chat; offer it again later"
            );
            return Err(RpcError::over_limit(message));
        }
        let turn = Turn {
            id: new_turn_id()?,
            session_id: session_id.clone(),
            agent_identity: arrival.agent.clone(),
            peer_identity: arrival.sender.id.clone(),
            role: arrival.ruling.role.clone(),
            message: arrival.message.clone(),
            received_at: self.tx.now,
            workspace: self.workspace_of(arrival),
            overheard: self.tx.take_overheard(session_id)?,
            stopped: false,
        };
        self.tx.add_turn(&lane, &turn)?;
        self.then(Effect::RunTurns(lane));
        Ok(())
    }

    /// Says why not, to those who wrote in private and are owed a reason.
    pub(super) fn turn_away(&mut self, arrival: &Arrival) -> Result<()> {
        let Arrival { sender, ruling, account, .. } = arrival;
        let is_broken = matches!(ruling.ground, Ground::Broken(_));
        let text = match (&ruling.ground, sender.status) {
            _ if arrival.route.chat.is_group() => return Ok(()),
            (_, PeerStatus::Blocked) | (Ground::Broken(_), PeerStatus::Unidentified) => {
                return Ok(());
            }
            (_, PeerStatus::Unidentified) => return self.greet_stranger(arrival),
            (Ground::Broken(error), _) if sender.role.is_owner() => {
                format!("I cannot answer until this is mended: {error}")
            }
            (Ground::Broken(_), _) => "I cannot answer just now. The owners have been told.".into(),
            _ if arrival.is_terminal() => {
                let why = self.gate.home.command("why talk");
                format!("The switches do not let you talk here. To see which, run: {why}")
            }
            _ => "You are not allowed to talk to me here.".into(),
        };
        let period = Duration::from_secs(if is_broken { 60 } else { 3600 });
        if arrival.is_terminal() || self.tx.is_due(&("turned away", account, is_broken), period)? {
            self.reply(arrival, text)?;
        }
        Ok(())
    }
}

pub(super) fn new_turn_id() -> Result<TurnId> {
    Ok(format!("t-{:032x}", rand::random::<u128>()).parse()?)
}
