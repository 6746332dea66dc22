//! The `identity.*` methods that list and change peers.

use kite_protocol::identity::{
    AddPeer, Approve, Block, GetOwners, GetPeer, Link, ListPeers, Peer, PeerStatus, Peers, SetRole,
    Unlink,
};
use kite_protocol::{Account, PeerId, Role, RpcError};

use crate::work::{Result, Work};

const MAX_PAGE: u32 = 5000;

impl Work<'_> {
    pub fn list_peers(&self, request: ListPeers) -> Result<Peers> {
        let limit = request.limit.unwrap_or(MAX_PAGE).min(MAX_PAGE);
        Ok(Peers { peers: self.tx.peers(request.after.as_ref(), limit)? })
    }

    pub fn get_peer(&self, request: GetPeer) -> Result<Peer> {
        self.resolve(&request.peer)
    }

    /// Until Kite has an owner, the terminal's built-in one counts.
    pub fn get_owners(&self, GetOwners { agent }: GetOwners) -> Result<Vec<PeerId>> {
        let (mut owners, terminal) = (self.owners_of(&agent)?, self.terminal_owner()?);
        owners.extend((!owners.contains(&terminal)).then_some(terminal));
        Ok(owners)
    }

    /// With the id of a peer that exists, the account joins that peer.
    pub fn add_peer(&mut self, AddPeer { account, id, role }: AddPeer) -> Result<Peer> {
        let peer = match (id, self.tx.peer_of(&account)?) {
            (None, _) => self.peer_for(&account)?,
            (Some(id), Some(current)) if id == current => id,
            (Some(id), Some(current))
                if self.peer(&current)?.status != PeerStatus::Unidentified =>
            {
                let link = self.gate.home.command(&format!("peers link {account} {id}"));
                return Err(RpcError::invalid(format!(
                    "{account} already belongs to {current}. Leave the id out, or move the account \
                     to a peer that exists with: {link}"
                )));
            }
            (Some(id), current) => {
                let is_new = self.tx.peer(&id)?.is_none();
                if is_new {
                    self.tx.add_peer(&id)?;
                }
                if is_new && current.is_none() && account.channel != kite_protocol::ChannelId::cli()
                {
                    self.tx.add_account(&account, &id)?;
                } else {
                    self.move_account(&account, &self.changeable(id.as_str())?.id)?;
                }
                id
            }
        };
        self.approve(Approve { peer: peer.to_string(), role })
    }

    pub fn approve(&mut self, request: Approve) -> Result<Peer> {
        let peer = self.changeable(&request.peer)?;
        let is_guest = peer.role == Role::guest() && peer.status != PeerStatus::Approved;
        let role = request.role.unwrap_or(if is_guest { Role::member() } else { peer.role });
        if self.tx.end_pairing(&peer.id)? {
            self.tell_peer(
                &peer.id,
                "You have been approved. Write your message again, and I will answer.",
            )?;
        }
        self.set_standing(&peer.id, &role, PeerStatus::Approved)
    }

    /// An account can be blocked before it has ever written.
    pub fn block(&self, request: Block) -> Result<Peer> {
        if let Ok(account) = request.peer.parse() {
            self.peer_for(&account)?;
        }
        let peer = self.changeable(&request.peer)?;
        self.tx.end_pairing(&peer.id)?;
        self.set_standing(&peer.id, &peer.role, PeerStatus::Blocked)
    }

    /// Giving a stranger a role approves them.
    pub fn set_role(&mut self, SetRole { peer, role }: SetRole) -> Result<Peer> {
        match self.changeable(&peer)? {
            Peer { status: PeerStatus::Unidentified, .. } => {
                self.approve(Approve { peer, role: Some(role) })
            }
            known => self.set_standing(&known.id, &role, known.status),
        }
    }

    pub fn link(&self, request: Link) -> Result<Peer> {
        let peer = self.changeable(&request.peer)?.id;
        self.move_account(&request.account, &peer)?;
        self.peer(&peer)
    }

    pub fn unlink(&self, Unlink { account }: Unlink) -> Result<Peer> {
        let current = self.resolve(&account.to_string())?.id;
        let former = self.tx.unlink(&account)?.ok_or_else(|| {
            RpcError::invalid(format!("{account} was never linked: it has always been {current}'s"))
        })?;
        self.peer(&former)
    }

    pub(super) fn move_account(&self, account: &Account, to: &PeerId) -> Result<()> {
        let from = self.standing(&self.peer_for(account)?)?;
        if from.status == PeerStatus::Blocked {
            return Err(RpcError::forbidden(format!(
                "{account} is blocked, so it cannot be linked"
            )));
        }
        if from.id != *to {
            self.tx.end_pairing(&from.id)?;
            self.tx.link(account, to)?;
        }
        Ok(())
    }

    pub(super) fn set_standing(
        &self,
        id: &PeerId,
        role: &Role,
        status: PeerStatus,
    ) -> Result<Peer> {
        // `Owner` must make an owner.
        let built_in = Role::built_in().into_iter().find(|it| it.is_like(role));
        let role = built_in.as_ref().unwrap_or(role);
        self.tx.set_standing(id, role, status)?;
        if role.is_owner() {
            self.tx.set_claim_code(None)?;
        }
        self.peer(id)
    }

    fn changeable(&self, reference: &str) -> Result<Peer> {
        let peer = self.resolve(reference)?;
        if peer.id == PeerId::operator() {
            return Err(RpcError::invalid(
                "`operator` is built in and cannot be changed; use another id",
            ));
        }
        Ok(peer)
    }
}
