//! The kernel's gate, as one peer meets it on the route `mcp`.

use std::ops::Deref;
use std::sync::Arc;

use anyhow::Result;
use futures_util::FutureExt;
use kite_protocol::boot::Token;
use kite_protocol::identity::PeerRef;
use kite_protocol::rpc::to_raw;
use kite_protocol::tool::{Bearer, CallTool, Claim, ListTools, ListedTool};
use kite_protocol::{AgentId, ChannelId, ErrorCode, RpcError};
use kite_sdk::Client;
use rmcp::model::JsonObject;
use serde_json::value::RawValue;
use tokio::sync::Mutex;

/// Finds the kernel that runs now.
pub trait Connect: Send + Sync + 'static {
    type Connection: Deref<Target = Client> + Send + Sync;

    fn connect(&self) -> impl Future<Output = Result<Self::Connection>> + Send;
}

pub struct Gate<C: Connect> {
    kite: C,
    connection: Mutex<Arc<C::Connection>>,
    claim: Claim,
    bearer: Option<Bearer>,
}

impl<C: Connect> Gate<C> {
    pub async fn open(
        kite: C,
        peer: Option<PeerRef>,
        agent: Option<AgentId>,
        token: Option<Token>,
    ) -> Result<Self> {
        let connection = Mutex::new(Arc::new(kite.connect().await?));
        let channel = Some(ChannelId::mcp());
        let claim = Claim { peer_identity: peer, agent_identity: agent, channel, session: None };
        let bearer = token.map(|token| Bearer { token, route: ChannelId::mcp() });
        Ok(Self { kite, connection, claim, bearer })
    }

    pub(super) async fn list(&self) -> Result<Vec<ListedTool>, RpcError> {
        let request = ListTools { context: self.claim.clone(), bearer: self.bearer.clone() };
        Ok(self.connection().await?.call(&request).await?.tools)
    }

    /// A call that loses its connection is not made again.
    pub(super) async fn call(
        &self,
        name: String,
        args: &JsonObject,
    ) -> Result<Box<RawValue>, RpcError> {
        let (context, bearer) = (self.claim.clone(), self.bearer.clone());
        let request = CallTool { name, args: Some(to_raw(args)), context, call_id: None, bearer };
        let connection = self.connection().await?;
        connection.call(&request).await.map_err(|error| match error.code {
            ErrorCode::UNAVAILABLE if is_closed(&connection) => {
                RpcError::unavailable("Kite stopped during the call, which may or may not have run")
            }
            _ => error,
        })
    }

    async fn connection(&self) -> Result<Arc<C::Connection>, RpcError> {
        let mut connection = self.connection.lock().await;
        if is_closed(&connection) {
            let fresh = self.kite.connect().await;
            *connection = Arc::new(fresh.map_err(|it| RpcError::unavailable(format!("{it:#}")))?);
        }
        Ok(connection.clone())
    }
}

fn is_closed(client: &Client) -> bool {
    client.disconnected().now_or_never().is_some()
}
