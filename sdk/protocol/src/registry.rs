//! What modules say that they offer, and how others find it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::tool::SkillOffer;
use crate::{ChannelId, Done, ModuleId, request};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Registration {
    /// The connection's own id, which is also the default.
    pub module_id: Option<ModuleId>,
    pub module_type: Option<String>,
    pub name: Option<String>,
    pub version: Option<String>,
    pub graceful_shutdown: bool,
    pub base_url: Option<String>,
    pub channels: Vec<ChannelId>,
    /// It will call `channel.report`, and until then its channels count as starting.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reports_accounts: bool,
    pub tools: Map<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skills: Vec<SkillOffer>,
    pub hooks: Map<String, Value>,
    pub events_publish: Map<String, Value>,
    pub events_subscribe: Map<String, Value>,
    pub metadata: Map<String, Value>,
}
request!(Registration, "registry.register" => Done);

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Deregister {
    pub module_id: Option<ModuleId>,
}
request!(Deregister, "registry.deregister" => Done);

#[derive(Debug, Serialize, Deserialize)]
pub struct Lookup {
    /// A dotted path into the registrations, which may hold `*`.
    pub field: String,
    pub module: Option<String>,
}
request!(Lookup, "registry.lookup" => Found);

#[derive(Debug, Serialize, Deserialize)]
pub struct Found {
    pub results: Vec<Entry>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub module: ModuleId,
    pub field: String,
    pub value: Value,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ListModules {}
request!(ListModules, "registry.list_modules" => Modules);

#[derive(Debug, Serialize, Deserialize)]
pub struct Modules {
    pub modules: BTreeMap<ModuleId, Registration>,
}
