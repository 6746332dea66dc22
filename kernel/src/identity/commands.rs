//! The chat commands of identity and approval.

use std::time::Duration;

use kite_protocol::identity::{Approve, PeerStatus};
use kite_protocol::{Role, RpcError};
use serde_json::json;

use crate::gate::Place;
use crate::mailbox::Arrival;
use crate::text::{quoted, typed_code};
use crate::work::{Result, Work};

impl Work<'_> {
    /// `None` if the code is wrong or spent.
    pub fn claim(&mut self, arrival: &Arrival, code: &str) -> Result<Option<String>> {
        if self.claim_code()? != Some(typed_code(code)) || arrival.is_terminal() {
            return Ok(None);
        }
        let (peer, account) = (&arrival.sender.id, &arrival.account);
        self.record_sender(arrival)?;
        self.tx.end_pairing(peer)?;
        self.set_standing(peer, &Role::owner(), PeerStatus::Approved)?;
        let text =
            format!("{} has claimed this bot, and is its owner.", quoted(&account.to_string()));
        self.publish(&kite_protocol::event::OperatorNotice { text });
        Ok(Some("You are now this bot's owner. Say something, or send /help.".into()))
    }

    /// Says that a code is wrong, though not so often that a stranger could keep the bot talking.
    pub fn refuse_code(&mut self, arrival: &Arrival) -> Result<()> {
        let is_stranger = !arrival.may_talk() && arrival.sender.status == PeerStatus::Unidentified;
        if is_stranger && !arrival.route.chat.is_group() {
            self.greet_stranger(arrival)?;
        }
        let is_owed = arrival.may_talk()
            || (self.is_paired(arrival)?
                && self.tx.is_due(&("wrong code", &arrival.account), Duration::from_secs(60))?);
        if is_owed {
            self.reply(
                arrival,
                "That code is wrong, used or too old. Check it, and send it again.".into(),
            )?;
        }
        Ok(())
    }

    pub fn whoami(&self, arrival: &Arrival) -> Result<String> {
        let Arrival { sender, account, ruling, route, .. } = arrival;
        let mut text = format!("You are {}: {}, {}.", sender.id, ruling.role, sender.status);
        let mut add =
            |label: &str, value: String| text += &format!("\n{label}: {}", quoted(&value));
        add("Account", account.to_string());
        if route.chat.is_group() {
            add("Chat", format!("group:{}", route.chat.id));
            route.chat.space.iter().for_each(|space| add("Space", space.to_string()));
        } else {
            let others =
                self.peer(&sender.id)?.accounts.into_iter().filter(|other| other != account);
            others.for_each(|other| add("Linked", other.to_string()));
        }
        Ok(text)
    }

    pub fn approve_in_chat(&mut self, who: &str, role: Option<&str>) -> Result<String> {
        let role = role.map(str::parse).transpose()?;
        let peer = self.approve(Approve { peer: who.into(), role }).map_err(|error| {
            let unknown = format!("Nobody is waiting with the code {}.", quoted(who));
            if error.code == kite_protocol::ErrorCode::NOT_FOUND {
                RpcError::not_found(unknown)
            } else {
                error
            }
        })?;
        Ok(format!("Approved {} as {}.", peer.id, peer.role))
    }

    /// Opens the server that the chat is in, or else the group, by a rule in the channel's switches.
    pub fn allow_here(&self, arrival: &Arrival) -> Result<String> {
        let Arrival { agent, route, .. } = arrival;
        if !route.chat.is_group() {
            return Ok("Send /allow here in the group that you want to open.".into());
        }
        let (place, key, value) = match &route.chat.space {
            Some(space) => ("server", "space", space.to_string()),
            None => ("group", "chat", format!("group:{}", route.chat.id)),
        };
        if value.contains(['*', '?', '$']) {
            return Err(RpcError::invalid(
                "This chat's id would be read as a pattern, so I cannot open it.",
            ));
        }
        let anyone = kite_store::Standing {
            role: Role::guest(),
            status: PeerStatus::Unidentified,
            id: kite_protocol::PeerId::operator(),
            former: Vec::new(),
        };
        let is_open = || self.gate.rights(&anyone, Place::of(agent, route)).to_talk().allows();
        if is_open() {
            return Ok(format!("Everyone in this {place} may already talk to me."));
        }

        let rule = json!({ key: value, "allow": ["talk"] });
        let file = self.gate.home.channel_switches(&route.channel);
        let written = kite_home::edit_json(&file, |root| root.push("rules", rule));
        let file = format!("channels/{}/switches.json", route.channel);
        Ok(match written {
            Ok(()) if is_open() => {
                format!("Everyone in this {place} may now talk to me. The rule is in {file}.")
            }
            Ok(()) => format!(
                "I added the rule to {file}, but a deny or a fault in the switches overrides it."
            ),
            Err(error) => format!("I could not change {file}: {}", error.message),
        })
    }
}
