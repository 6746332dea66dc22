//! Who people are.

mod admin;
mod commands;
mod linking;
mod pairing;
mod tokens;
mod why;

use kite_protocol::channel::Chat;
use kite_protocol::event::OperatorNotice;
use kite_protocol::identity::{Peer, PeerStatus};
use kite_protocol::{Account, ChannelId, PeerId, Role, RpcError};
use kite_store::{Letter, Standing};

pub use self::pairing::PAIRING_LIFE;
use crate::text::{clip, typed_code};
use crate::work::{Result, Work};

impl Work<'_> {
    /// Who an account is. One that was never seen is a guest, and is not stored for asking.
    pub fn identify(&self, account: &Account) -> Result<Standing> {
        let known = if account.channel == ChannelId::cli() {
            Some(self.terminal_owner()?)
        } else {
            self.tx.peer_of(account)?
        };
        match known {
            Some(id) => self.standing(&id),
            None => {
                let (role, status) = (Role::guest(), PeerStatus::Unidentified);
                Ok(Standing { id: self.free_id(account)?, role, status, former: Vec::new() })
            }
        }
    }

    /// Stores the account under the peer that `identify` gave, if it is not stored yet.
    pub fn enrol(&self, account: &Account, peer: &PeerId) -> Result<()> {
        if account.channel != ChannelId::cli() && self.tx.peer_of(account)?.is_none() {
            self.tx.add_peer(peer)?;
            self.tx.add_account(account, peer)?;
        }
        Ok(())
    }

    /// The peer that an account belongs to, made if need be.
    fn peer_for(&self, account: &Account) -> Result<PeerId> {
        if account.channel == ChannelId::cli() {
            return Err(RpcError::invalid(
                "the terminal is no account: it acts as the first owner",
            ));
        }
        let peer = self.identify(account)?.id;
        self.enrol(account, &peer).map(|()| peer)
    }

    /// The first owner, or until there is one the built-in `operator`.
    pub fn terminal_owner(&self) -> Result<PeerId> {
        Ok(self.tx.owners()?.into_iter().next().unwrap_or_else(PeerId::operator))
    }

    /// `telegram-1001`. Ids that only look alike once they are made safe get a number.
    fn free_id(&self, account: &Account) -> Result<PeerId> {
        let plain = account.to_string().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let base = clip(&plain, 80);
        let mut id: PeerId = base.parse()?;
        for number in 2.. {
            if self.tx.standing(&id)?.is_none() {
                break;
            }
            id = format!("{base}-{number}").parse()?;
        }
        Ok(id)
    }

    /// Finds a peer by id, account or pairing code.
    fn resolve(&self, reference: &str) -> Result<Peer> {
        let by_id =
            || reference.parse().ok().map(|id| self.tx.peer(&id)).transpose().map(Option::flatten);
        let id = match reference.parse::<Account>() {
            Ok(account) => self.tx.peer_of(&account)?,
            Err(_) => by_id()?.map(|peer| peer.id).or(self.tx.paired_by(&typed_code(reference))?),
        };
        self.peer(&id.ok_or_else(|| self.unknown(reference))?)
    }

    fn peer(&self, id: &PeerId) -> Result<Peer> {
        self.tx.peer(id)?.ok_or_else(|| self.unknown(id.as_str()))
    }

    fn standing(&self, id: &PeerId) -> Result<Standing> {
        self.tx.standing(id)?.ok_or_else(|| self.unknown(id.as_str()))
    }

    pub fn unknown(&self, reference: &str) -> RpcError {
        let list = self.gate.home.command("peers list");
        RpcError::not_found(format!(
            "no peer has the id, account or code `{reference}`; see: {list}"
        ))
    }

    /// A letter to an account in private: where it last wrote, or else to its own id.
    pub fn private_letter(&self, account: Account, text: String) -> Result<Letter> {
        Ok(match self.tx.direct_route(&account)? {
            Some(route) => Letter::along(route, text),
            None => Letter::new(account.channel, Chat::direct(account.sender), text),
        })
    }

    pub fn tell_peer(&mut self, peer: &PeerId, text: &str) -> Result<()> {
        match self.tx.latest_account(peer)? {
            Some(account) => self.notify(&self.private_letter(account, text.into())?),
            None => Ok(()),
        }
    }

    /// Tells each owner in private, and the operator's terminal.
    pub fn tell_owners(&mut self, in_chat: &str, in_terminal: String) -> Result<()> {
        self.publish(&OperatorNotice { text: in_terminal });
        self.tx.owners()?.iter().try_for_each(|owner| self.tell_peer(owner, in_chat))
    }
}
