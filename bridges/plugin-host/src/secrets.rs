//! Keeps tokens out of logs and status.

use std::collections::BTreeMap;

use kite_home::names_a_secret;
use serde_json::{Map, Value};

/// Masking anything shorter would riddle ordinary text.
const SHORTEST_SECRET: usize = 6;

/// Text that a plugin was given and must not be heard repeating.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// Those among a process's variables.
    pub fn among(variables: &BTreeMap<String, String>) -> impl Iterator<Item = String> {
        variables.iter().filter(|(name, _)| names_a_secret(name)).map(|(_, value)| value.clone())
    }

    /// Those in a plugin's settings, at any depth.
    pub fn within(settings: &Map<String, Value>) -> Vec<String> {
        let found = settings.iter().flat_map(|(key, value)| match value {
            Value::String(text) if names_a_secret(key) => vec![text.clone()],
            Value::Object(inner) => Self::within(inner),
            _ => Vec::new(),
        });
        found.collect()
    }

    pub fn mask(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
    }
}

impl FromIterator<String> for Secrets {
    fn from_iter<I: IntoIterator<Item = String>>(secrets: I) -> Self {
        Self(secrets.into_iter().filter(|secret| secret.len() >= SHORTEST_SECRET).collect())
    }
}
