//! The two hosts that plugins run on.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A host, and the kind of plugin that is written for it. Moltbot was Clawdbot under a passing name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    OpenClaw,
    Clawdbot,
}

impl Dialect {
    /// In order of preference.
    pub const ALL: [Self; 2] = [Self::OpenClaw, Self::Clawdbot];

    /// The name of its npm package, and its name in settings.
    pub const fn package(self) -> &'static str {
        match self {
            Self::OpenClaw => "openclaw",
            Self::Clawdbot => "clawdbot",
        }
    }

    /// The version that Kite installs.
    pub const fn version(self) -> &'static str {
        match self {
            Self::OpenClaw => "2026.9.6",
            Self::Clawdbot => "2026.1.24-3",
        }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OpenClaw => "OpenClaw",
            Self::Clawdbot => "Clawdbot",
        })
    }
}
