//! Turns a caller's claim into a context that can be trusted.

use std::path::PathBuf;
use std::sync::Arc;

use kite_home::Home;
use kite_protocol::channel::{MessageReceived, Route};
use kite_protocol::rpc::to_raw;
use kite_protocol::tool::{Claim, Context, SessionRef};
use kite_protocol::{Account, AgentId, ChannelId, PeerId, RpcError, SessionId};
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
        let place =
            Place { agent: &agent, channel, account: None, group: None, thread: None, space: None };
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
        message: Option<&MessageReceived>,
    ) -> Party {
        let Party { mut context, rights } = self.party_at(peer, Place::of(agent, route));
        context.workspace = workspace(&self.gate.home, agent, &peer.id, Some(route));
        context.sender = message.map(|message| message.sender.clone());
        context.message_id = message.and_then(|message| message.message_id.clone());
        let (chat, session) = (Some(route.chat.clone()), Some(SessionRef { id: session.clone() }));
        Party { context: Context { chat, session, ..context }, rights }
    }

    fn party_at(&self, peer: &Standing, place: Place) -> Party {
        let rights = self.gate.rights(peer, place);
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
            message_id: None,
            workspace: workspace(&self.gate.home, place.agent, &peer.id, None),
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
        let turn = self.tx.running_turn(id)?.filter(|it| it.peer_identity == peer.id);
        let message = turn.as_ref().map(|turn| &turn.message);
        let route = message.map_or(session.route, MessageReceived::route);
        Ok(self.party_on_route(peer, &session.agent, &route, id, message))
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

/// The group's folder if `route` is in one, and otherwise the person's.
pub fn workspace(home: &Home, agent: &AgentId, peer: &PeerId, route: Option<&Route>) -> PathBuf {
    let folder = home.workspace().join(agent.as_str());
    let Some(Route { channel, account, chat }) = route.filter(|route| route.chat.is_group()) else {
        return folder.join("people").join(peer.as_str());
    };
    // A platform's ids can hold anything, so the folder is named by their digest.
    let digest = Sha256::digest(to_raw(&(channel, account, &chat.id, &chat.thread)).get());
    folder.join("groups").join(format!("{channel}-{}", hex::encode(&digest[..12])))
}
