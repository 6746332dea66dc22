//! One MCP session with a server, in either era of the protocol.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use kite_sdk::Backoff;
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
const RESUBSCRIBING: Backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(30));
const MAX_PAGES: usize = 1000;

/// Says that the tools should be asked for again, which also shows whether the session is still good.
#[derive(Debug, Clone, Default)]
pub struct Recheck(Arc<Notify>);

impl Recheck {
    pub fn request(&self) {
        self.0.notify_one();
    }
}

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
    resubscribing: Backoff,
}

/// What a call needs of a session.
#[derive(Clone)]
pub struct Line {
    pub peer: Peer<RoleClient>,
    pub recheck: Recheck,
}

struct Listener(Recheck);

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(ClientCapabilities::default(), crate::identity())
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.request();
    }
}

impl Line {
    pub fn protocol(&self) -> Option<String> {
        Some(self.peer.peer_info()?.protocol_version.to_string())
    }
}

impl Session {
    pub async fn open<E: Error + Send + Sync + 'static, A>(
        transport: impl IntoTransport<RoleClient, E, A>,
        greeting: Greeting,
        recheck: Recheck,
    ) -> Result<Self> {
        let lifecycle = match greeting {
            Greeting::Initialize => ClientLifecycleMode::Initialize,
            Greeting::Newest => ClientLifecycleMode::Auto {
                preferred_versions: vec![ProtocolVersion::V_2026_07_28],
                legacy_version: None,
            },
        };
        let opening = Listener(recheck).serve_with_lifecycle(transport, lifecycle);
        let service = within(LONGEST_WAIT, opening).await??;
        service.set_response_cache_config(ClientCacheConfig::disabled()).await;
        let mut session = Self { service, subscription: None, resubscribing: RESUBSCRIBING };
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
            self.subscription = match within(LONGEST_WAIT, self.service.listen(filter)).await? {
                // Its tools are still of use.
                Err(ServiceError::McpError(_)) => None,
                listening => Some(listening?),
            };
        }
        Ok(())
    }

    pub fn line(&self) -> Line {
        Line { peer: self.service.peer().clone(), recheck: self.service.service().0.clone() }
    }

    /// A server that does one thing at a time answers only after a call, which may take `time_limit`.
    pub async fn list(&self, time_limit: Duration) -> Result<Vec<Tool>> {
        if self.service.peer_info().is_some_and(|server| server.capabilities.tools.is_none()) {
            bail!("it offers no tools, and Kite uses no prompts or resources; take it out");
        }
        let listing = self.service.list_all_tools_with_max_pages(MAX_PAGES);
        Ok(within(time_limit.max(LONGEST_WAIT), listing).await??.items)
    }

    /// Waits until the tools may have changed.
    pub async fn changed(&mut self) -> Result<()> {
        let Listener(Recheck(requests)) = self.service.service();
        let requested = requests.notified();
        let Some(subscription) = &mut self.subscription else {
            requested.await;
            return Ok(());
        };
        let listening = async {
            let has_ended = !matches!(subscription.next().await, Ok(Some(_)));
            if has_ended {
                self.resubscribing.wait().await;
            }
            has_ended
        };
        let has_ended = tokio::select! {
            () = requested => false,
            has_ended = listening => has_ended,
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

async fn within<T>(limit: Duration, request: impl Future<Output = T>) -> Result<T> {
    timeout(limit, request).await.ok().with_context(|| {
        format!("it did not answer within {limit:?}; check that it is an MCP server")
    })
}
