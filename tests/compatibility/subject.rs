//! A plugin to try, and how far one can get.

use std::fmt;

use kite_plugin_host::Dialect;
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
pub struct Subject {
    #[serde(flatten)]
    pub origin: Origin,
    #[serde(flatten)]
    pub kind: Kind,
    /// Enough to start it. No platform would take them.
    pub settings: Value,
    /// The test target and the filter that take it through a round trip.
    pub round_trip: Option<(String, String)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Package(String),
    Bundled(Dialect),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Channel(String),
    /// With the plugin's id.
    Tools(String),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    Fails,
    Loads,
    Starts,
    RoundTrip,
}

impl Subject {
    pub fn id(&self) -> &str {
        let (Kind::Channel(id) | Kind::Tools(id)) = &self.kind;
        id
    }

    pub fn is_bundled(&self) -> bool {
        matches!(self.origin, Origin::Bundled(_))
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.origin {
            Origin::Package(spec) => f.write_str(spec),
            Origin::Bundled(host) => write!(f, "{host}'s {}", self.id()),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Channel(id) => write!(f, "`{id}`"),
            Self::Tools(_) => f.write_str("tools"),
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Fails => "FAILS",
            Self::Loads => "loads",
            Self::Starts => "starts",
            Self::RoundTrip => "round trip",
        })
    }
}
