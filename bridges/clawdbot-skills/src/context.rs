//! The context adapter: who calls, and from where, in the words of a plugin's host.
//!
//! The hosts have one store for each agent, and fold ids to lower-case ASCII. So a plugin is told of
//! an agent of its own for each agent and person, or agent and group, and every id and key ends in a
//! hash of the exact names behind it. No path is hashed, since a home can move.

use std::path::{Path, PathBuf};

use kite_plugin_host::Dialect;
use kite_protocol::channel::Chat;
use kite_protocol::rpc::to_raw;
use kite_protocol::tool::Context;
use kite_protocol::{ChannelId, PlatformId, SessionId};
use serde::Serialize;
use sha2::{Digest, Sha256};

/// With these an agent id stays within the hosts' 64 characters.
const SLUG_CHARS: usize = 15;
const HASH_BYTES: usize = 16;

/// `ClawdbotPluginToolContext`. Node adds `config`.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolContext<'a> {
    workspace_dir: &'a Path,
    agent_dir: PathBuf,
    agent_id: String,
    session_key: String,
    message_channel: &'a ChannelId,
    #[serde(skip_serializing_if = "Option::is_none")]
    agent_account_id: Option<&'a PlatformId>,
    sandboxed: bool,
    #[serde(flatten)]
    openclaw: Option<OpenClawMembers<'a>>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct OpenClawMembers<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    session_id: Option<&'a SessionId>,
    requester_sender_id: &'a str,
    sender_is_owner: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    native_channel_id: Option<&'a PlatformId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    delivery_context: Option<Delivery<'a>>,
    fs_policy: FsPolicy,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Delivery<'a> {
    channel: &'a ChannelId,
    to: &'a PlatformId,
    #[serde(skip_serializing_if = "Option::is_none")]
    account_id: Option<&'a PlatformId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thread_id: Option<&'a PlatformId>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct FsPolicy {
    workspace_only: bool,
}

impl<'a> ToolContext<'a> {
    /// `state` is the plugins' state folder.
    pub fn new(context: &'a Context, dialect: Dialect, state: &Path) -> Self {
        let Context { channel, account, chat, .. } = context;
        let agent_id = agent_id(context);
        let openclaw = (dialect == Dialect::OpenClaw).then(|| OpenClawMembers {
            session_id: context.session.as_ref().map(|session| &session.id),
            requester_sender_id: sender(context),
            sender_is_owner: context.is_owner,
            native_channel_id: chat.as_ref().map(|chat| &chat.id),
            delivery_context: chat.as_ref().map(|chat| Delivery {
                channel,
                to: &chat.id,
                account_id: account.as_ref(),
                thread_id: chat.thread.as_ref(),
            }),
            fs_policy: FsPolicy { workspace_only: true },
        });
        Self {
            workspace_dir: &context.workspace,
            agent_dir: state.join("agents").join(&agent_id).join("agent"),
            session_key: session_key(context, &agent_id, dialect),
            agent_id,
            message_channel: channel,
            agent_account_id: account.as_ref(),
            sandboxed: false,
            openclaw,
        }
    }
}

/// The members of the hosts' agent, tool, message and session contexts for hooks, all in one.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HookContext<'a> {
    #[serde(flatten)]
    tool: ToolContext<'a>,
    trigger: &'static str,
    message_provider: &'a ChannelId,
    channel: &'a ChannelId,
    sender_id: &'a str,
    /// The rest, which may be absent.
    #[serde(flatten)]
    names: std::collections::BTreeMap<&'static str, &'a str>,
}

impl<'a> HookContext<'a> {
    pub fn new(context: &'a Context, dialect: Dialect, state: &Path) -> Self {
        let chat = context.chat.as_ref().map(|chat| chat.id.as_str());
        let hook_context = Self {
            tool: ToolContext::new(context, dialect, state),
            trigger: "user",
            message_provider: &context.channel,
            channel: &context.channel,
            sender_id: sender(context),
            names: Default::default(),
        };
        // Clawdbot's hooks get the session's id, though its tools do not.
        let session = context.session.as_ref().filter(|_| dialect == Dialect::Clawdbot);
        hook_context
            .with("sessionId", session.map(|session| session.id.as_str()))
            .with("accountId", context.account.as_ref().map(PlatformId::as_str))
            .with("chatId", chat)
            .with("conversationId", chat)
    }

    pub fn with(mut self, name: &'static str, value: Option<&'a str>) -> Self {
        self.names.extend(value.map(|value| (name, value)));
        self
    }

    pub fn session_key(&self) -> &str {
        &self.tool.session_key
    }
}

fn sender(context: &Context) -> &str {
    context.sender.as_ref().map_or(context.peer_identity.as_str(), PlatformId::as_str)
}

fn group(context: &Context) -> Option<&Chat> {
    context.chat.as_ref().filter(|chat| chat.is_group())
}

/// The same for one person on every channel and in every session, as their workspace is.
fn agent_id(context: &Context) -> String {
    let Context { agent_identity: agent, peer_identity: peer, channel, account, .. } = context;
    let (whose, hash) = match group(context) {
        Some(chat) => ("group", hash(&(agent, channel, account, &chat.id, &chat.thread))),
        None => (peer.as_str(), hash(&(agent, peer))),
    };
    format!("{}-{}-{hash}", slug(agent.as_str()), slug(whose))
}

fn session_key(context: &Context, agent_id: &str, dialect: Dialect) -> String {
    let channel = context.channel.as_str();
    let kind = match (group(context), dialect) {
        (Some(_), _) if channel == "discord" => "channel",
        (Some(_), _) => "group",
        (None, Dialect::Clawdbot) => "dm",
        (None, Dialect::OpenClaw) => "direct",
    };
    let place = group(context).map_or(context.peer_identity.as_str(), |chat| chat.id.as_str());
    let hash = hash(&(channel, &context.session));
    let key = format!("agent:{agent_id}:{}:{kind}:{}-{hash}", slug(channel), slug(place));
    match group(context).and_then(|chat| chat.thread.as_ref()) {
        Some(topic) if channel == "telegram" => format!("{key}:topic:{}", slug(topic.as_str())),
        Some(thread) => format!("{key}:thread:{}", slug(thread.as_str())),
        None => key,
    }
}

/// The part of a name that survives in the hosts, for whoever reads a folder's name or a log.
fn slug(name: &str) -> String {
    let kept = name.chars().filter(char::is_ascii_alphanumeric).take(SLUG_CHARS);
    let slug: String = kept.map(|c| c.to_ascii_lowercase()).collect();
    if slug.is_empty() { "x".into() } else { slug }
}

fn hash(names: &impl Serialize) -> String {
    hex::encode(&Sha256::digest(to_raw(names).get())[..HASH_BYTES])
}

#[cfg(test)]
mod tests;
