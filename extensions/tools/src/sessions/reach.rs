//! Which sessions a call may see.

use kite_protocol::RpcError;
use kite_protocol::session::{GetSession, ListSessions, Session};
use kite_protocol::tool::Context;
use kite_protocol::{ErrorCode, SessionId};

use crate::tool::{Call, Result};

const PAGE: u32 = 1000;
/// How far back a list looks.
const MAX_PAGES: usize = 20;

/// A group sees only itself, whoever speaks. No call sees another agent's sessions, since an owner
/// of this agent need not be one of that.
fn may_reach(context: &Context, session: &Session) -> bool {
    if context.is_in_group() {
        return current(context) == Some(&session.id);
    }
    session.agent == context.agent_identity
        && (context.is_owner || session.peer.as_ref() == Some(&context.peer_identity))
}

pub fn current(context: &Context) -> Option<&SessionId> {
    context.session.as_ref().map(|session| &session.id)
}

/// One that is out of reach is answered like one that does not exist.
pub async fn find(call: &Call, key: &str) -> Result<Session> {
    let missing =
        || RpcError::not_found("no such session is in reach; `sessions_list` shows the keys");
    let id = match key {
        "" | "current" | "main" => current(&call.context).cloned(),
        key => key.parse().ok(),
    };
    match call.kernel().call(&GetSession { session_id: id.ok_or_else(missing)? }).await {
        Ok(session) if may_reach(&call.context, &session) => Ok(session),
        Err(error) if error.code != ErrorCode::NOT_FOUND => Err(error),
        _ => Err(missing()),
    }
}

/// Newest first.
pub async fn list(
    call: &Call,
    limit: usize,
    is_wanted: impl Fn(&Session) -> bool,
) -> Result<Vec<Session>> {
    let context = &call.context;
    if context.is_in_group() {
        return Ok(Some(find(call, "current").await?).into_iter().filter(is_wanted).collect());
    }
    let peer = (!context.is_owner).then(|| context.peer_identity.clone());
    let (mut query, mut found) =
        (ListSessions { peer, before: None, limit: Some(PAGE) }, Vec::new());
    for _ in 0..MAX_PAGES {
        let page = call.kernel().call(&query).await?.sessions;
        query.before = page.get(PAGE as usize - 1).map(|last| last.id.clone());
        found.extend(page.into_iter().filter(|it| may_reach(context, it) && is_wanted(it)));
        if query.before.is_none() || found.len() >= limit {
            break;
        }
    }
    found.truncate(limit);
    Ok(found)
}
