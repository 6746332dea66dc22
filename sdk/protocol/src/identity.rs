//! Peers, and what the switches say about them.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::boot::Token;
use crate::{Account, AgentId, ChannelId, PeerId, PlatformId, Role, Timestamp, request};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PeerStatus {
    Unidentified,
    Approved,
    Blocked,
}

impl fmt::Display for PeerStatus {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Peer {
    pub id: PeerId,
    pub role: Role,
    pub status: PeerStatus,
    /// What they call themselves. It proves nothing.
    pub name: Option<String>,
    pub accounts: Vec<Account>,
    /// Set while they wait for approval.
    pub pairing_code: Option<String>,
}

/// A peer's id, one of their accounts, or their pairing code.
pub type PeerRef = String;

/// Lists peers in order of id.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListPeers {
    pub after: Option<PeerId>,
    pub limit: Option<u32>,
}
request!(ListPeers, "identity.list" => Peers);

#[derive(Debug, Serialize, Deserialize)]
pub struct Peers {
    pub peers: Vec<Peer>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct GetPeer {
    pub peer: PeerRef,
}
request!(GetPeer, "identity.get" => Peer);

/// Who counts as an owner for this agent: Kite's owners and its profile's, unless they are blocked.
#[derive(Debug, Serialize, Deserialize)]
pub struct GetOwners {
    pub agent: AgentId,
}
request!(GetOwners, "identity.owners" => Vec<PeerId>);

/// Makes an approved peer of an account.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AddPeer {
    pub account: Account,
    pub id: Option<PeerId>,
    pub role: Option<Role>,
}
request!(AddPeer, "identity.add" => Peer);

/// Approves a peer, and lifts a block.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Approve {
    pub peer: PeerRef,
    pub role: Option<Role>,
}
request!(Approve, "identity.approve" => Peer);

#[derive(Debug, Serialize, Deserialize)]
pub struct Block {
    pub peer: PeerRef,
}
request!(Block, "identity.block" => Peer);

#[derive(Debug, Serialize, Deserialize)]
pub struct SetRole {
    pub peer: PeerRef,
    pub role: Role,
}
request!(SetRole, "identity.role" => Peer);

/// Moves an account to a peer.
#[derive(Debug, Serialize, Deserialize)]
pub struct Link {
    pub account: Account,
    pub peer: PeerRef,
}
request!(Link, "identity.link" => Peer);

/// Gives an account back to the peer that it first had, and returns that peer.
#[derive(Debug, Serialize, Deserialize)]
pub struct Unlink {
    pub account: Account,
}
request!(Unlink, "identity.unlink" => Peer);

/// Gives the operator's lasting token, or makes a new one that can act only as `peer`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GetToken {
    pub peer: Option<PeerRef>,
}
request!(GetToken, "identity.token" => IssuedToken);

#[derive(Debug, Serialize, Deserialize)]
pub struct IssuedToken {
    pub id: String,
    pub token: Token,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ListTokens {}
request!(ListTokens, "identity.tokens" => Vec<TokenInfo>);

#[derive(Debug, Serialize, Deserialize)]
pub struct TokenInfo {
    pub id: String,
    /// `None` for the operator's.
    pub peer: Option<PeerId>,
    pub created_at: Timestamp,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct RevokeTokens {
    /// A token's id, or a peer's for all of theirs.
    pub which: String,
}
request!(RevokeTokens, "identity.revoke" => Vec<TokenInfo>);

/// Asks what the switches decide, and where.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Why {
    pub name: String,
    /// Defaults to the owner that the terminal acts as.
    pub peer: Option<PeerRef>,
    /// Defaults to the channel of the account that `peer` names, or of their first.
    pub channel: Option<ChannelId>,
    pub agent: Option<AgentId>,
    /// A group's id. Without it the chat is direct.
    pub group: Option<PlatformId>,
    pub space: Option<PlatformId>,
    pub account: Option<PlatformId>,
}
request!(Why, "identity.why" => Explanation);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Deny,
    Ask,
    Allow,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Explanation {
    pub verdict: Verdict,
    pub peer: PeerId,
    pub role: Role,
    pub channel: ChannelId,
    pub agent: AgentId,
    pub reason: String,
    pub file: Option<String>,
    pub line: Option<usize>,
    /// Faults and doubtful names in the files that apply, and the tool's caveat.
    pub problems: Vec<String>,
}
