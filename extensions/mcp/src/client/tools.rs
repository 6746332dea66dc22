//! One server's tools, under the names that Kite gives them.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use kite_model::on_wire;
use kite_protocol::ModuleId;
use kite_protocol::rpc::to_raw;
use kite_protocol::tool::ToolOffer;
use rmcp::model::JsonObject;
use serde::{Deserialize, Serialize};

use crate::RELAYED;

/// All servers' tools share one frame to the kernel.
const MAX_BYTES: usize = 4 << 20;
/// The module keeps the time limit itself, so that it can name the server.
const KERNEL_PATIENCE: Duration = Duration::from_secs(5);
const FILE: &str = "tools.json";

/// By the key in the registration.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tools(Arc<BTreeMap<String, Tool>>);

#[derive(PartialEq, Serialize, Deserialize)]
struct Tool {
    name: String,
    description: String,
    parameters: JsonObject,
}

/// Whatever a server calls a tool, it cannot pass for another's, nor join a set like `group:web`.
fn name_in_kite(server: &str, tool: &str) -> String {
    format!("{server}__{tool}")
}

impl Tools {
    pub fn new(server: &str, listed: Vec<rmcp::model::Tool>) -> Result<Self> {
        let own = listed.into_iter();
        let own = own.filter(|tool| !tool.meta.as_ref().is_some_and(|it| it.contains_key(RELAYED)));
        let keyed = own.map(|tool| {
            let mut parameters = JsonObject::clone(&tool.input_schema);
            // Without it, the kernel would read the schema as the short form.
            parameters.entry("type").or_insert("object".into());
            let description = tool.description.map(Into::into).or(tool.title).unwrap_or_default();
            let key = on_wire(&name_in_kite(server, &tool.name));
            (key, Tool { name: tool.name.into(), description, parameters })
        });
        let tools = Self(Arc::new(keyed.collect()));
        ensure!(
            to_raw(&tools).get().len() <= MAX_BYTES,
            "its list of tools is over the limit of 4 MiB; set it to offer fewer"
        );
        Ok(tools)
    }

    /// Those that were kept in the server's folder. They are offered while it starts.
    pub fn recall(folder: &Path) -> Self {
        let kept = std::fs::read(folder.join(FILE)).unwrap_or_default();
        serde_json::from_slice(&kept).unwrap_or_default()
    }

    pub fn keep(&self, folder: &Path) {
        if let Err(error) = kite_home::replace(&folder.join(FILE), to_raw(self).get()) {
            tracing::warn!("could not keep a list of tools: {error}");
        }
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn own_name(&self, key: &str) -> Option<&str> {
        Some(&self.0.get(key)?.name)
    }

    pub fn offers(
        &self,
        server: &str,
        time_limit: Duration,
    ) -> impl Iterator<Item = (String, ToolOffer)> {
        self.0.iter().map(move |(key, tool)| {
            let offer = ToolOffer {
                name: Some(name_in_kite(server, &tool.name)),
                description: tool.description.clone(),
                parameters: tool.parameters.clone().into(),
                // So that what the switches say of `plugin:*` holds for these too.
                plugin: Some(ModuleId::mcp().to_string()),
                caveat: Some(format!(
                    "all who may use the MCP server {server} share its state and its credentials"
                )),
                timeout_ms: (time_limit + KERNEL_PATIENCE).as_millis().try_into().ok(),
                ..ToolOffer::default()
            };
            (key.clone(), offer)
        })
    }
}

pub fn forget(folder: &Path) {
    // There is none if the server never answered.
    let _ = std::fs::remove_file(folder.join(FILE));
}
