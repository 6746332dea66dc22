//! `kite.json`.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use kite_protocol::ModuleId;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use crate::{Document, FileError, Home, Places, Variables, Watched, servers};

const PLACES: Places = &[
    (
        "at the top of the file",
        &["models", "limits", "approvals", "modules", "console", "webhooks", servers::KEY],
    ),
    (
        "inside a named model, as in \"models\": { \"default\": { … } }",
        &["provider", "model", "base_url", "api_key", "max_tokens"],
    ),
    ("inside \"each\" or \"total\", under \"limits\"", &["messages_per_minute", "tokens_per_day"]),
    ("under \"limits\"", &["each", "total"]),
    ("in extensions/channels/clawdbot-bridge/config.json", &["channels", "telegram", "discord"]),
    (
        "in the form \"mcpServers\": { \"<name>\": { \"command\": … } }, at the top of the file",
        &["mcp", "servers", "context_servers", "command", "args"],
    ),
    ("in switches.json", &["allow", "ask", "deny", "rules"]),
];

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub models: BTreeMap<String, ModelSettings>,
    pub limits: Limits,
    pub approvals: ApprovalSettings,
    pub modules: BTreeMap<ModuleId, BuiltInSettings>,
    pub console: ConsoleSettings,
    pub webhooks: WebhookSettings,
    /// Named here for the sake of suggestions. [`Self::load_mcp_servers`] reads it.
    #[serde(rename = "mcpServers")]
    mcp_servers: IgnoredAny,
}

impl Settings {
    pub fn load(home: &Home) -> Result<Self, FileError> {
        let document = Self::document(home)?;
        // Otherwise a model that lacks its name would be told that "openai" is not an object.
        let models = document.keys(&["models".into()]);
        if let Some(key) = models.iter().find(|key| PLACES[1].1.contains(key)) {
            let message = format!("`{key}` belongs {}", PLACES[1].0);
            return Err(document.error(&["models".into(), (*key).into()], message));
        }
        if models.contains(&servers::KEY) {
            let message = format!("`{}` belongs {}", servers::KEY, PLACES[0].0);
            return Err(document.error(&["models".into(), servers::KEY.into()], message));
        }
        // A variable that only an MCP server needs must not take the models away.
        document.without(servers::KEY).read(&[], &Variables::load(home)?)
    }

    /// Only `modules`, so that a fault elsewhere in the file cannot start what is disabled.
    pub fn load_modules(home: &Home) -> Result<BTreeMap<ModuleId, BuiltInSettings>, FileError> {
        Self::section(home, "modules")
    }

    pub fn load_approvals(home: &Home) -> Result<ApprovalSettings, FileError> {
        Self::section(home, "approvals")
    }

    pub fn load_webhooks(home: &Home) -> Result<WebhookSettings, FileError> {
        Self::section(home, "webhooks")
    }

    pub fn watch(home: &Home) -> Watched<Self> {
        let home = home.clone();
        Watched::new([home.settings_file(), home.env_file()], move || Self::load(&home))
    }

    /// A fault in `.env` counts only if the section needs one of its variables.
    fn section<T: DeserializeOwned>(home: &Home, key: &str) -> Result<T, FileError> {
        Self::document(home)?.read(&[key.into()], &Variables::load(home).unwrap_or_default())
    }

    pub(crate) fn document(home: &Home) -> Result<Document, FileError> {
        Ok(Document::load(&home.settings_file())?.with_places(PLACES))
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelSettings {
    pub provider: Provider,
    pub model: String,
    pub base_url: Option<String>,
    pub api_key: Option<Secret>,
    /// The longest answer.
    pub max_tokens: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Provider {
    /// And anything compatible with it.
    Openai,
    Anthropic,
    Gemini,
    Ollama,
}

/// Text that prints as a mask.
#[derive(Clone, PartialEq, Eq, Deserialize)]
pub struct Secret(pub String);

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Secret(***)")
    }
}

/// What people who are not owners may use.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(from = "StatedLimits")]
pub struct Limits {
    pub each: Allowance,
    pub total: Allowance,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Allowance {
    pub messages_per_minute: u32,
    pub tokens_per_day: u64,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct StatedLimits {
    each: StatedAllowance,
    total: StatedAllowance,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct StatedAllowance {
    messages_per_minute: Option<u32>,
    tokens_per_day: Option<u64>,
}

impl From<StatedLimits> for Limits {
    fn from(StatedLimits { each, total }: StatedLimits) -> Self {
        let or = |stated: StatedAllowance, messages, tokens| Allowance {
            messages_per_minute: stated.messages_per_minute.unwrap_or(messages),
            tokens_per_day: stated.tokens_per_day.unwrap_or(tokens),
        };
        Self { each: or(each, 20, 500_000), total: or(total, 300, 5_000_000) }
    }
}

impl Default for Limits {
    fn default() -> Self {
        StatedLimits::default().into()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ApprovalSettings {
    /// How long a call waits for an owner's yes.
    pub timeout_seconds: u32,
}

impl Default for ApprovalSettings {
    fn default() -> Self {
        Self { timeout_seconds: 300 }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BuiltInSettings {
    pub state: Startup,
}

/// Whether the launcher starts a module.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Startup {
    #[default]
    Enabled,
    /// On request.
    Manual,
    /// Not until the file is changed.
    Disabled,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConsoleSettings {
    pub listen: Option<SocketAddr>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WebhookSettings {
    /// Where the channel plugins' routes are served.
    pub listen: SocketAddr,
}

impl Default for WebhookSettings {
    fn default() -> Self {
        Self { listen: SocketAddr::from(([127, 0, 0, 1], 18701)) }
    }
}
