//! Kite's tools and results, as MCP has them.

use kite_model::on_wire;
use kite_protocol::tool::{ListedTool, ToolOutput};
use kite_protocol::{ModuleId, RpcError};
use rmcp::model::{CallToolResult, ContentBlock, JsonObject, MetaObject, Tool};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::RELAYED;

/// A client hands names on to its model, so they are the ones that every provider takes.
pub fn name(tool: &ListedTool) -> String {
    on_wire(&tool.name)
}

pub fn tool(listed: &ListedTool) -> Tool {
    let mut schema: JsonObject = serde_json::from_str(listed.parameters.get()).unwrap_or_default();
    // Clients refuse the whole list over one schema that does not say this.
    schema.insert("type".into(), "object".into());
    let note = if listed.ask { "\n\nEach call waits for an owner's yes." } else { "" };
    let description = format!("{}{note}", listed.description).trim_start().to_owned();
    let mut tool = Tool::new(name(listed), description, schema);
    tool.title = (tool.name != listed.name).then(|| listed.name.clone());
    tool.meta = is_relayed(listed)
        .then(|| MetaObject(JsonObject::from_iter([(RELAYED.into(), true.into())])));
    tool
}

/// A refusal is a result too, so that the client's model reads it.
pub fn result(
    outcome: Result<Box<RawValue>, RpcError>,
    tool: Option<&ListedTool>,
) -> CallToolResult {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Usual {
        content: Vec<ContentBlock>,
        details: Option<Value>,
        is_error: Option<bool>,
    }

    let given = match outcome {
        Ok(given) => given,
        Err(error) => return CallToolResult::error(vec![ContentBlock::text(error.message)]),
    };
    match serde_json::from_str(given.get()) {
        Ok(Usual { content, is_error: Some(true), .. }) => CallToolResult::error(content),
        Ok(Usual { content, details, .. }) => {
            let mut result = CallToolResult::success(content);
            // Some clients show this in place of the content, which other tools' details are not.
            result.structured_content = details.filter(|_| tool.is_some_and(is_relayed));
            result
        }
        Err(_) => CallToolResult::success(vec![ContentBlock::text(ToolOutput::text_of(&given))]),
    }
}

fn is_relayed(tool: &ListedTool) -> bool {
    tool.module == ModuleId::mcp()
}
