//! Turns a caller's claim into a context that can be trusted.

use std::path::PathBuf;
use std::sync::Arc;

use kite_home::Home;
use kite_protocol::channel::Route;
use kite_protocol::rpc::to_raw;
use kite_protocol::tool::{Claim, Context, SessionRef};
use kite_protocol::{Account, AgentId, ChannelId, PeerId, PlatformId, RpcError, SessionId};
use kite_store::Standing;
use sha2::{Digest, Sha256};

use crate::Kernel;
use crate::gate::{Place, Rights};
use crate::work::{Result, Work};

/// Who makes a request, and which way it came.
#[derive(Clone)]
pub struct Principal {
    /// The only peer that its token can act as. Trusted callers can act as any.
    pub bound_to: Option<PeerId>,
    pub route: ChannelId,
}

impl Principal {
    pub fn trusted() -> Self {
        Self { bound_to: None, route: ChannelId::rpc() }
    }
}

/// The peer whom a request is for.
pub struct Party {
    pub context: Context,
    pub rights: Rights,
}

impl Party {
    /// The context for a provider. Its workspace is made only now, so that talk leaves no folders.
    pub fn furnished_context(&self) -> Result<Context> {
        let workspace = &self.context.workspace;
        std::fs::create_dir_all(workspace)
            .map_err(|error| RpcError::failed(format!("cannot create the workspace: {error}")))?;
        Ok(self.context.clone())
    }
}

impl Kernel {
    pub async fn party(self: &Arc<Self>, principal: Principal, claim: Claim) -> Result<Party> {
        let kernel = self.clone();
        self.store.run(move |tx| Work::new(tx, &kernel.gate).party(&principal, &claim)).await
    }
}

impl Work<'_> {
    pub fn party(&self, principal: &Principal, claim: &Claim) -> Result<Party> {
        let peer = self.claimed_peer(principal, claim.peer_identity.as_deref())?;
        if let Some(SessionRef { id }) = &claim.session {
            return self.party_in_session(&peer, id);
        }
        let channel = claim.channel.as_ref().unwrap_or(&principal.route);
        if principal.bound_to.is_some() && *channel != principal.route {
            let message = format!("a peer's token can name no channel but `{}`", principal.route);
            return Err(RpcError::forbidden(message));
        }
        let agent = claim.agent_identity.clone().unwrap_or_else(AgentId::main);
        let place = Place { agent: &agent, channel, account: None, group: None, space: None };
        Ok(self.party_at(&peer, place))
    }

    /// For hooks, which run for nobody rather than not at all.
    pub fn party_if_known(&self, claim: Option<Claim>) -> Option<Party> {
        self.party(&Principal::trusted(), &claim?).ok()
    }

    pub fn party_on_route(
        &self,
        peer: &Standing,
        agent: &AgentId,
        route: &Route,
        session: &SessionId,
        sender: Option<PlatformId>,
    ) -> Party {
        let Party { mut context, rights } = self.party_at(peer, Place::of(agent, route));
        if route.chat.is_group() {
            context.workspace = group_workspace(&self.gate.home, agent, route);
        }
        let (chat, session) = (Some(route.chat.clone()), Some(SessionRef { id: session.clone() }));
        Party { context: Context { chat, session, sender, ..context }, rights }
    }

    fn party_at(&self, peer: &Standing, place: Place) -> Party {
        let rights = self.gate.rights(peer, place);
        let people = self.gate.home.workspace().join(place.agent.as_str()).join("people");
        let context = Context {
            peer_identity: peer.id.clone(),
            agent_identity: place.agent.clone(),
            role: rights.role.clone(),
            is_owner: rights.role.is_owner(),
            channel: place.channel.clone(),
            account: place.account.cloned(),
            chat: None,
            session: None,
            sender: None,
            workspace: people.join(peer.id.as_str()),
        };
        Party { context, rights }
    }

    /// During the peer's turn, the route is that turn's: a later message from another of their
    /// accounts must not lend it another channel's switches.
    fn party_in_session(&self, peer: &Standing, id: &SessionId) -> Result<Party> {
        let is_theirs = self.tx.takes_part(id, &peer.id)?;
        let session = self.tx.session(id)?.filter(|_| is_theirs).ok_or_else(|| {
            RpcError::forbidden(format!("`{id}` is not one of {}'s sessions", peer.id))
        })?;
        let (route, sender) =
            match self.tx.running_turn(id)?.filter(|it| it.peer_identity == peer.id) {
                Some(turn) => (turn.message.route(), Some(turn.message.sender)),
                None => (session.route, None),
            };
        Ok(self.party_on_route(peer, &session.agent, &route, id, sender))
    }

    fn claimed_peer(&self, principal: &Principal, claimed: Option<&str>) -> Result<Standing> {
        let bound = principal.bound_to.as_ref();
        let reference = claimed.or(bound.map(PeerId::as_str)).ok_or_else(|| {
            RpcError::forbidden("the call is for nobody; name a peer in `context.peer_identity`")
        })?;
        let id = match reference.parse::<Account>() {
            Ok(account) if account.channel == ChannelId::cli() => Some(self.identify(&account)?.id),
            Ok(account) => self.tx.peer_of(&account)?,
            Err(_) => reference.parse().ok(),
        };
        match (id.map(|id| self.tx.standing(&id)).transpose()?.flatten(), bound) {
            (Some(peer), bound) if bound.is_none_or(|bound| *bound == peer.id) => Ok(peer),
            (_, Some(bound)) => {
                Err(RpcError::forbidden(format!("this token can act only as {bound}")))
            }
            (_, None) => Err(RpcError::forbidden(self.unknown(reference).message)),
        }
    }
}

/// A platform's ids can hold anything, so the folder is named by their digest.
fn group_workspace(home: &Home, agent: &AgentId, route: &Route) -> PathBuf {
    let Route { channel, account, chat } = route;
    let digest = Sha256::digest(to_raw(&(channel, account, &chat.id, &chat.thread)).get());
    let name = format!("{channel}-{}", hex::encode(&digest[..12]));
    home.workspace().join(agent.as_str()).join("groups").join(name)
}
