//! `${VAR}` in the JSON files.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use crate::{FileError, Home, read_text, replace};

const NETWORK: [&str; 11] = [
    "ALL_PROXY",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NO_PROXY",
    "all_proxy",
    "https_proxy",
    "http_proxy",
    "no_proxy",
    "NODE_EXTRA_CA_CERTS",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
];

/// Whether a setting or variable of this name holds a secret.
pub fn names_a_secret(name: &str) -> bool {
    ["token", "secret", "password", "key"].iter().any(|word| name.to_lowercase().ends_with(word))
}

/// The environment, and behind it the home's `.env`.
#[derive(Debug, Clone, Default)]
pub struct Variables {
    from_file: HashMap<String, String>,
}

impl Variables {
    pub fn load(home: &Home) -> Result<Self, FileError> {
        let path = home.env_file();
        let text = read_text(&path)?.unwrap_or_default();
        let from_file = dotenvy::from_read_iter(text.as_bytes()).collect::<Result<_, _>>();
        // dotenvy's own message quotes the line, and with it the secret.
        from_file.map(|from_file| Self { from_file }).map_err(|error| {
            let line = match &error {
                dotenvy::Error::LineParse(part, _) => part.lines().next(),
                _ => None,
            };
            let line = line.and_then(|part| text.lines().position(|line| line.contains(part)));
            let message = "write NAME=value, and put a value that has spaces in single quotes";
            FileError::new(&path, line.map(|index| index + 1), message)
        })
    }

    /// An empty value counts as unset.
    pub fn get(&self, name: &str) -> Option<String> {
        let values = [std::env::var(name).ok(), self.from_file.get(name).cloned()];
        values.into_iter().flatten().find(|value| !value.is_empty())
    }

    /// Those of `names` that are set, with their values.
    pub fn among<'a>(&self, names: &[&'a str]) -> Vec<(&'a str, String)> {
        names.iter().filter_map(|name| Some((*name, self.get(name)?))).collect()
    }

    /// Those that name proxies and the certificates to trust.
    pub fn network(&self) -> Vec<(&'static str, String)> {
        self.among(&NETWORK)
    }

    /// What `.env` says, whatever the environment does.
    pub fn in_file(&self, name: &str) -> Option<&str> {
        self.from_file.get(name).map(String::as_str)
    }

    /// Sets a variable in the home's `.env`, in place of a line that an earlier call wrote.
    pub fn save(home: &Home, name: &str, value: &str) -> Result<(), FileError> {
        if Self::load(home)?.in_file(name) == Some(value) {
            return Ok(());
        }
        let (text, start) = (read_text(&home.env_file())?.unwrap_or_default(), format!("{name}='"));
        let kept = text.lines().filter(|line| !(line.starts_with(&start) && line.ends_with('\'')));
        let kept: String = kept.flat_map(|line| [line, "\n"]).collect();
        let escape = |c| if matches!(c, '\'' | '\\') { format!(r"'\{c}'") } else { c.into() };
        let value: String = value.chars().map(escape).collect();
        replace(&home.env_file(), &format!("{kept}{start}{value}'\n"))
    }

    /// A variable's name for a setting: `telegram` and `botToken` give `TELEGRAM_BOT_TOKEN`.
    pub fn name_for(path: &[&str]) -> String {
        let (mut spaced, mut last) = (String::new(), ' ');
        for c in path.join(" ").chars() {
            spaced.extend((c.is_ascii_uppercase() && last.is_ascii_lowercase()).then_some(' '));
            spaced.push(if c.is_ascii_alphanumeric() { c.to_ascii_uppercase() } else { ' ' });
            last = c;
        }
        let name = spaced.split_whitespace().collect::<Vec<_>>().join("_");
        if name.starts_with(char::is_alphabetic) { name } else { format!("_{name}") }
    }

    /// Adds a setting's secret to those that are `to_save`, under a name that means nothing else
    /// there or here. Returns the `${NAME}` that reads it.
    pub fn refer(
        &self,
        path: &[&str],
        secret: &str,
        to_save: &mut BTreeMap<String, String>,
    ) -> String {
        let usual = Self::name_for(path);
        let is_taken = |name: &str| {
            let values =
                [self.get(name), self.from_file.get(name).cloned(), to_save.get(name).cloned()];
            values.into_iter().flatten().any(|value| value != secret)
        };
        let (mut name, mut number) = (usual.clone(), 1);
        while is_taken(&name) {
            number += 1;
            name = format!("{usual}_{number}");
        }
        to_save.insert(name.clone(), secret.into());
        format!("${{{name}}}")
    }

    /// Whether the text is one `${NAME}` and nothing else.
    pub fn is_reference(text: &str) -> bool {
        let name = text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
        name.is_some_and(|name| !name.contains('}'))
    }

    /// Settings with each `${NAME}` replaced. `None` if one is not set.
    pub fn fill(&self, value: &Value) -> Option<Value> {
        match value {
            Value::String(text) => self.expand(text).ok().map(Value::String),
            Value::Array(items) => items.iter().map(|item| self.fill(item)).collect(),
            Value::Object(members) => members
                .iter()
                .map(|(key, member)| Some((key.clone(), self.fill(member)?)))
                .collect(),
            other => Some(other.clone()),
        }
    }

    /// Replaces each `${NAME}`. `$${` stands for a literal `${`.
    pub(crate) fn expand(&self, text: &str) -> Result<String, String> {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once("${") {
            expanded.push_str(before);
            rest = after;
            if before.ends_with('$') {
                expanded.push('{');
                continue;
            }
            let (name, after) = after
                .split_once('}')
                .ok_or("`${` has no closing `}`; write `$${` if it is plain text")?;
            expanded += &self.get(name.trim()).ok_or_else(|| {
                format!(
                    "the variable {name} is not set; export it, or add {name}=… to .env in the home"
                )
            })?;
            rest = after;
        }
        Ok(expanded + rest)
    }
}
