//! `kite mcp`: an MCP server on stdin and stdout, whose tools are one peer's.

pub mod gate;
mod translate;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use kite_protocol::RpcError;
use kite_protocol::rpc::to_raw;
use kite_protocol::tool::ListedTool;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ListToolsResult, PaginatedRequestParams,
    ProgressNotificationParam, ServerCapabilities, ServerConfig, SubscriptionFilter,
};
use rmcp::service::{
    NotificationContext, RequestContext, ServerInitializeError, SubscriptionContext,
};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use self::gate::{Connect, Gate};

/// The switches are files, which the kernel reads when it needs them, so no event tells of a change.
const CHECK_PERIOD: Duration = Duration::from_secs(1);
/// Clients that see progress can wait past their own time limit, as an owner's yes may need.
const PROGRESS_PERIOD: Duration = Duration::from_secs(10);

/// Serves until stdin ends. It fails at once if Kite does not know the peer.
pub async fn serve<C: Connect>(gate: Gate<C>) -> Result<()> {
    let server = Arc::new(Server { gate, tools: watch::Sender::default() });
    server.refresh().await?;
    let serving = async {
        match server.clone().serve(rmcp::transport::stdio_pipes()).await {
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            begun => {
                Ok(begun.context("the client does not speak MCP")?.waiting().await.map(drop)?)
            }
        }
    };
    tokio::select! {
        served = serving => served,
        never = server.watch_for_changes() => match never {},
    }
}

struct Server<C: Connect> {
    gate: Gate<C>,
    /// As they were last listed, by the names that the client knows.
    tools: watch::Sender<BTreeMap<String, ListedTool>>,
}

impl<C: Connect> Server<C> {
    async fn refresh(&self) -> Result<(), RpcError> {
        let listed = self.gate.list().await?.into_iter();
        let fresh = listed.map(|tool| (translate::name(&tool), tool)).collect();
        self.tools.send_if_modified(|tools| {
            let earlier = std::mem::replace(tools, fresh);
            to_raw(&earlier).get() != to_raw(tools).get()
        });
        Ok(())
    }

    async fn watch_for_changes(&self) -> Infallible {
        loop {
            sleep(CHECK_PERIOD).await;
            // While Kite is down the client keeps its list, and a call says what is wrong.
            let _ = self.refresh().await;
        }
    }

    /// A name that is not listed goes to the gate as it is, which refuses it and records that.
    async fn call(&self, request: CallToolRequestParams) -> CallToolResponse {
        let listed = self.tools.borrow().get(&*request.name).cloned();
        let name = listed.as_ref().map_or(request.name.into(), |tool| tool.full_name.clone());
        let outcome = self.gate.call(name, &request.arguments.unwrap_or_default()).await;
        translate::result(outcome, listed.as_ref()).into()
    }
}

impl<C: Connect> ServerHandler for Server<C> {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_tool_list_changed();
        ServerConfig::new(capabilities.build()).with_server_info(crate::identity())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        self.refresh().await.map_err(|error| ErrorData::internal_error(error.message, None))?;
        let tools = self.tools.borrow().values().map(translate::tool).collect();
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        tokio::select! {
            response = self.call(request) => Ok(response),
            () = context.ct.cancelled() => Err(ErrorData::internal_error("cancelled", None)),
            never = show_progress(&context) => match never {},
        }
    }

    /// Before 2026-07-28, a client hears of changes without asking.
    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let mut changes = self.tools.subscribe();
        tokio::spawn(async move {
            while changes.changed().await.is_ok() {
                let _ = context.peer.notify_tool_list_changed().await;
            }
        });
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = self.tools.subscribe();
        let cancelled = &context.request_context().ct;
        while let Some(Ok(())) = cancelled.run_until_cancelled(changes.changed()).await {
            // It is refused if the client did not ask for this kind.
            let _ = context.sink().notify_tool_list_changed().await;
        }
        Ok(())
    }
}

async fn show_progress(context: &RequestContext<RoleServer>) -> Infallible {
    let Some(token) = context.meta.get_progress_token() else { return pending().await };
    let began = Instant::now();
    loop {
        sleep(PROGRESS_PERIOD).await;
        let seconds = ProgressNotificationParam::new(token.clone(), began.elapsed().as_secs_f64());
        let _ = context.peer.notify_progress(seconds).await;
    }
}
