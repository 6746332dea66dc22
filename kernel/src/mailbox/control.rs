//! Carries out a chat command, in the transaction that takes it: it never waits behind a turn, and
//! the next message already finds its effect.

use kite_protocol::identity::PeerStatus;
use kite_protocol::{COMMANDS, ErrorCode};
use kite_store::Waiting;

use super::Arrival;
use super::command::Command;
use crate::gate::Place;
use crate::work::{Effect, Result, Work};

const OWNERS_ONLY: &str = "Only an owner can do that.";

impl Work<'_> {
    /// Returns whether the command was carried out, as against turned away.
    pub(super) fn obey(&mut self, arrival: &Arrival, command: Command) -> Result<bool> {
        let in_private = !arrival.route.chat.is_group();
        // Codes are for those who cannot talk yet, and an owner must be able to undo a lock-out.
        let answer = match command {
            _ if arrival.sender.status == PeerStatus::Blocked => return Ok(false),
            Command::Claim { code } => self.claim(arrival, code)?,
            Command::AnswerLink { code } if in_private && !arrival.is_terminal() => {
                self.answer_link(arrival, code)?
            }
            _ if arrival.may_talk() || arrival.sender.role.is_owner() => {
                self.record_sender(arrival)?;
                Some(self.carry_out(arrival, command).or_else(|error| match error.code {
                    ErrorCode::INTERNAL => Err(error),
                    _ => Ok(error.message),
                })?)
            }
            _ => return self.turn_away(arrival).map(|()| false),
        };
        match answer {
            Some(text) => self.reply(arrival, text).map(|()| true),
            None => self.refuse_code(arrival).map(|()| false),
        }
    }

    fn carry_out(&mut self, arrival: &Arrival, command: Command) -> Result<String> {
        let in_group = arrival.route.chat.is_group();
        let is_owner = arrival.sender.role.is_owner();
        match command {
            Command::Help => Ok(self.help(arrival)),
            Command::Answer { id, yes } => self.answer_in_chat(arrival, id, yes),
            Command::Misused { usage } => Ok(usage.into()),
            Command::WhoAmI => self.whoami(arrival),
            Command::New if in_group && !arrival.ruling.role.is_owner() => Ok(OWNERS_ONLY.into()),
            Command::New => {
                if let Some(session) = self.tx.open_session(&arrival.lane())? {
                    self.close_session(session, Some(&arrival.sender.id))?;
                }
                Ok("Starting a new conversation.".into())
            }
            Command::Stop => self.stop(arrival),
            Command::Approve { who, role } if is_owner => self.approve_in_chat(who, role),
            Command::AllowHere if is_owner => self.allow_here(arrival),
            Command::Approve { .. } | Command::AllowHere => Ok(OWNERS_ONLY.into()),
            _ if arrival.is_terminal() => Ok(format!(
                "Link accounts from here with: {}",
                self.gate.home.command("peers link ACCOUNT PEER")
            )),
            Command::BeginLink if !in_group => self.begin_link(arrival),
            Command::ConfirmLink if !in_group => self.confirm_link(arrival),
            _ => Ok("Send that to me in private.".into()),
        }
    }

    /// Stops the running turn, and the sessions that were spawned from this one.
    fn stop(&mut self, arrival: &Arrival) -> Result<String> {
        let session = self.tx.open_session(&arrival.lane())?;
        let spawned = session.map(|session| self.spawned_lanes(&session)).transpose()?;
        let (mut running, mut stopped) = (0, 0);
        for lane in spawned.into_iter().flatten().chain([arrival.lane()]) {
            let Some(Waiting { seq, turn }) = self.tx.first_turn(&lane)? else { continue };
            running += 1;
            if turn.peer_identity == arrival.sender.id || arrival.ruling.role.is_owner() {
                stopped += 1;
                self.tx.stop_turn(seq)?;
                self.then(Effect::RunTurns(lane));
            }
        }
        Ok(String::from(match (running, stopped) {
            (0, _) => "There is nothing to stop.",
            (_, 0) => "Only an owner, or whoever asked, can stop that answer.",
            _ => "Stopped.",
        }))
    }

    fn help(&self, Arrival { sender, agent, route, ruling, .. }: &Arrival) -> String {
        let commands =
            COMMANDS.iter().filter(|command| ruling.role.is_owner() || !command.owners_only);
        let lines =
            commands.map(|command| format!("\n/{} – {}", command.name, command.description));
        let mut text = String::from("Write to me, and I will answer. In a group, mention me.\n");
        text.extend(lines);

        let rights = self.gate.rights(sender, Place::of(agent, route));
        let skills = rights.usable().filter_map(|(item, _)| item.skill.as_ref()?.command.as_ref());
        let skills: Vec<_> = skills.map(|command| format!("/{command}")).collect();
        if !skills.is_empty() {
            text += &format!("\n\nSkills: {}", skills.join(" "));
        }
        text
    }
}
