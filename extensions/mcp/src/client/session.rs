//! One MCP session with a server, in either era of the protocol.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rmcp::model::{ClientCapabilities, ClientConfig, ProtocolVersion, SubscriptionFilter, Tool};
use rmcp::service::{
    ClientCacheConfig, ClientLifecycleMode, ClientServiceExt, NotificationContext, RunningService,
    Subscription,
};
use rmcp::transport::IntoTransport;
use rmcp::{ClientHandler, Peer, RoleClient, ServiceError};
use tokio::sync::Notify;
use tokio::time::timeout;

/// `npx` and `uvx` may have to fetch the server first.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const CLOSING_TIME: Duration = Duration::from_millis(500);
const MAX_PAGES: usize = 1000;

/// How a session begins.
#[derive(Clone, Copy)]
pub enum Greeting {
    /// With `server/discover`, and then with `initialize` if the server refuses that.
    Newest,
    Initialize,
}

impl Greeting {
    pub fn other(self) -> Self {
        match self {
            Self::Newest => Self::Initialize,
            Self::Initialize => Self::Newest,
        }
    }
}

pub struct Session {
    service: RunningService<RoleClient, Listener>,
    /// Since 2026-07-28, a server tells of changes only those who have subscribed.
    subscription: Option<Subscription>,
}

/// What a call needs of a session.
#[derive(Clone)]
pub struct Line {
    pub peer: Peer<RoleClient>,
    stale: Arc<Notify>,
}

#[derive(Default)]
struct Listener {
    /// The list of tools should be asked for again.
    stale: Arc<Notify>,
}

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(ClientCapabilities::default(), crate::identity())
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.stale.notify_one();
    }
}

impl Line {
    /// After a failure: asking for the tools shows whether the session is still good.
    pub fn check_again(&self) {
        self.stale.notify_one();
    }

    pub fn protocol(&self) -> Option<String> {
        Some(self.peer.peer_info()?.protocol_version.to_string())
    }
}

impl Session {
    pub async fn open<E: Error + Send + Sync + 'static, A>(
        transport: impl IntoTransport<RoleClient, E, A>,
        greeting: Greeting,
    ) -> Result<Self> {
        let lifecycle = match greeting {
            Greeting::Initialize => ClientLifecycleMode::Initialize,
            Greeting::Newest => ClientLifecycleMode::Auto {
                preferred_versions: vec![ProtocolVersion::V_2026_07_28],
                legacy_version: None,
            },
        };
        let service =
            in_time(Listener::default().serve_with_lifecycle(transport, lifecycle)).await??;
        service.set_response_cache_config(ClientCacheConfig::disabled()).await;
        let mut session = Self { service, subscription: None };
        session.subscribe().await?;
        Ok(session)
    }

    async fn subscribe(&mut self) -> Result<()> {
        let is_offered = self.service.peer_info().is_some_and(|server| {
            let tools = server.capabilities.tools.as_ref();
            !server.protocol_version.has_initialize()
                && tools.is_some_and(|tools| tools.list_changed == Some(true))
        });
        if is_offered {
            let filter = SubscriptionFilter::builder().tools_list_changed().build();
            self.subscription = match in_time(self.service.listen(filter)).await? {
                // Its tools are still of use.
                Err(ServiceError::McpError(_)) => None,
                listening => Some(listening?),
            };
        }
        Ok(())
    }

    pub fn line(&self) -> Line {
        Line { peer: self.service.peer().clone(), stale: self.service.service().stale.clone() }
    }

    pub async fn list(&self) -> Result<Vec<Tool>> {
        if self.service.peer_info().is_some_and(|server| server.capabilities.tools.is_none()) {
            bail!("it offers no tools, and Kite uses no prompts or resources; take it out");
        }
        Ok(in_time(self.service.list_all_tools_with_max_pages(MAX_PAGES)).await??.items)
    }

    /// Waits until the tools may have changed.
    pub async fn changed(&mut self) -> Result<()> {
        let stale = self.service.service().stale.notified();
        let Some(subscription) = &mut self.subscription else {
            stale.await;
            return Ok(());
        };
        let has_ended = tokio::select! {
            () = stale => false,
            heard = subscription.next() => !matches!(heard, Ok(Some(_))),
        };
        // Proxies cut quiet streams. The calls in flight need not suffer for it.
        if has_ended {
            self.subscribe().await?;
        }
        Ok(())
    }

    pub async fn close(mut self) {
        drop(self.subscription);
        let _ = self.service.close_with_timeout(CLOSING_TIME).await;
    }
}

async fn in_time<T>(request: impl Future<Output = T>) -> Result<T> {
    timeout(LONGEST_WAIT, request).await.ok().with_context(|| {
        format!("it did not answer within {LONGEST_WAIT:?}; check that it is an MCP server")
    })
}
