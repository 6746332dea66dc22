//! What runs a module's code.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Runtime {
    #[default]
    Python,
    Node,
    #[serde(alias = "rust")]
    Binary,
    Deno,
}

impl Runtime {
    /// The first that runs this file.
    pub fn of(file: &Path) -> Option<Self> {
        [Self::Python, Self::Node, Self::Binary, Self::Deno].into_iter().find(|it| it.runs(file))
    }

    pub fn runs(self, file: &Path) -> bool {
        file.extension().is_some_and(|ending| self.endings().iter().any(|it| ending == *it))
    }

    /// The endings of its handlers, the usual one first.
    pub fn endings(self) -> &'static [&'static str] {
        match self {
            Self::Python => &["py"],
            Self::Node => &["js", "mjs", "cjs", "ts", "mts", "cts"],
            Self::Binary => &["rs"],
            Self::Deno => &["js", "mjs"],
        }
    }
}

impl fmt::Display for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}
