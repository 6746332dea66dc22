//! How a process learns where the kernel is.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ModuleId, request};

pub const TOKEN_VARIABLE: &str = "KITE_TOKEN";
pub const PORT_VARIABLE: &str = "KITE_KERNEL_PORT";
pub const MODULE_ID_VARIABLE: &str = "KITE_MODULE_ID";
pub const DATA_VARIABLE: &str = "KITE_MODULE_DATA";
pub const PREFERRED_PORT_VARIABLE: &str = "KITE_PREFERRED_PORT";

/// A bearer token. It prints as a mask, so that it cannot reach a log by accident.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Token(pub String);

impl Token {
    const PREFIX: &str = "kite_";
    const DIGITS: usize = 32;

    pub fn from_secret(secret: u128) -> Self {
        Self(format!("{}{secret:0digits$x}", Self::PREFIX, digits = Self::DIGITS))
    }

    /// The text with every token in it masked.
    pub fn mask_all(text: &str) -> String {
        let mut parts = text.split(Self::PREFIX);
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |masked, part| match part.split_at_checked(Self::DIGITS) {
            Some((secret, rest)) if secret.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                masked + "***" + rest
            }
            _ => masked + Self::PREFIX + part,
        })
    }
}

impl std::fmt::Debug for Token {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Token(***)")
    }
}

/// All that a connection needs, and the first line on a module's stdin.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Credentials {
    pub token: Token,
    pub kernel_port: u16,
    pub module_id: ModuleId,
}

/// The lines that are tagged with `kite`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "kite", rename_all = "snake_case")]
pub enum Announcement {
    /// The kernel's first line of output, with the launcher's token.
    Port { port: u16, token: Token },
    /// The second line on a module's stdin.
    KernelPort { kernel_port: u16 },
}

/// Mints a token for each module, in place of any that it had. For the launcher only.
#[derive(Debug, Serialize, Deserialize)]
pub struct GenerateTokens {
    pub modules: Vec<ModuleId>,
    /// Where their `permissions/` are, if not in `extensions/services/<id>`.
    #[serde(default)]
    pub folders: BTreeMap<ModuleId, PathBuf>,
}
request!(GenerateTokens, "kernel.generate_tokens" => Tokens);

#[derive(Debug, Serialize, Deserialize)]
pub struct Tokens {
    pub tokens: BTreeMap<ModuleId, Token>,
}
