//! Takes a call that the gate has let through to its server, once.

use kite_protocol::RpcError;
use kite_protocol::rpc::{Caller, CallerKind, to_raw};
use kite_protocol::tool::{Invocation, ToolOutput};
use rmcp::ServiceError;
use rmcp::model::{
    CallToolRequestParams, CallToolResult, ContentBlock, JsonObject, ResourceContents,
};
use serde::Serialize;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::board::{Board, Target};

/// A result, in the shape that plugins' tools give theirs.
#[derive(Serialize)]
pub struct Output {
    content: Vec<ContentBlock>,
    #[serde(skip_serializing_if = "Option::is_none")]
    details: Option<Value>,
}

/// Dropping the future, as the caller's cancellation or the time limit does, tells the server.
pub async fn answer(
    board: Board,
    key: String,
    invocation: Invocation<JsonObject>,
    caller: Option<Caller>,
) -> Result<Output, RpcError> {
    let target = (board.target(&key))
        .ok_or_else(|| RpcError::not_found(format!("no MCP server has a tool `{key}`")))?;
    if !caller.is_some_and(|caller| caller.kind == CallerKind::Kernel) {
        return Err(RpcError::forbidden("go through `tool.call`"));
    }
    let outcome = send(&board, &target, invocation.args).await;
    outcome.map_err(|error| RpcError::new(error.code, target.mask.apply(&error.message)))
}

/// An error names no path or address, since a model or a stranger may read it.
async fn send(board: &Board, target: &Target, args: JsonObject) -> Result<Output, RpcError> {
    let server = format!("the MCP server {}", target.server);
    let deadline = Instant::now() + target.time_limit;
    let line = timeout_at(deadline, board.line(&target.server)).await.ok().flatten();
    let line = line.ok_or_else(|| {
        RpcError::unavailable(format!("{server} is down, so nothing ran; `kite status` says why"))
    })?;

    let request = CallToolRequestParams::new(target.tool.clone()).with_arguments(args);
    let result = (timeout_at(deadline, line.peer.call_tool(request)).await)
        .map_err(|_| RpcError::timeout(&server, target.time_limit))
        .and_then(|outcome| outcome.map_err(|error| explain(error, &server)))
        .inspect_err(|_| line.recheck.request())?;
    let is_error = result.is_error == Some(true);
    let output = Output::from(result);
    if is_error {
        let text = Some(ToolOutput::text_of(&to_raw(&output))).filter(|text| !text.is_empty());
        return Err(RpcError::failed(
            text.unwrap_or(format!("{server} said that the call failed")),
        ));
    }
    Ok(output)
}

fn explain(error: ServiceError, server: &str) -> RpcError {
    match error {
        ServiceError::McpError(error) => RpcError::failed(error.message),
        ServiceError::UnexpectedResponse => RpcError::failed(format!(
            "{server} gave no result; it may want a person's input, which Kite cannot pass on"
        )),
        ServiceError::ResponseTooLarge { .. } => {
            RpcError::over_limit(format!("{server} gave a result of over 16 MiB"))
        }
        _ => RpcError::unavailable(format!(
            "{server} failed during the call, which may or may not have run"
        )),
    }
}

impl From<CallToolResult> for Output {
    /// A model reads only text parts, so all that can be said in text is.
    fn from(result: CallToolResult) -> Self {
        let details = result.structured_content;
        let mut content: Vec<_> = result.content.into_iter().map(readable).collect();
        if content.is_empty() {
            content.extend(details.as_ref().map(|details| ContentBlock::text(details.to_string())));
        }
        Self { content, details }
    }
}

fn readable(part: ContentBlock) -> ContentBlock {
    match &part {
        ContentBlock::ResourceLink(link) => {
            ContentBlock::text(format!("{}: {}", link.name, link.uri))
        }
        ContentBlock::Resource(embedded) => match &embedded.resource {
            ResourceContents::TextResourceContents { uri, text, .. } => {
                ContentBlock::text(format!("{uri}:\n{text}"))
            }
            _ => part,
        },
        _ => part,
    }
}
