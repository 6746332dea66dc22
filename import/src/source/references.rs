//! `${VAR}`, secret references and token files.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use kite_home::{Variables, read_text};
use serde_json::Value;

use super::config::read_json5;
use super::locate::Location;
use super::state::State;
use super::{Environment, members};

pub struct References {
    /// The process's, then `.env`, then the config's own `env`.
    variables: Environment,
    /// The host's own store of secrets.
    stored: BTreeMap<String, String>,
    /// Each provider of the kind `file`, with what its file holds.
    files: BTreeMap<String, Value>,
    default_file: String,
    /// By the path as written.
    token_files: BTreeMap<String, String>,
    /// Each text that was not in the config itself, and so stays out of Kite's.
    indirect: BTreeSet<String>,
    /// Each text that still holds a `${NAME}` for want of a value, with that name.
    unresolved: BTreeMap<String, String>,
}

impl References {
    pub(super) fn new(
        location: &Location,
        config: &Value,
        state: &State,
        environment: &Environment,
    ) -> Result<Self> {
        let inline = members(&config["env"]).chain(members(&config["env"]["vars"]));
        let inline = inline.filter_map(|(name, it)| Some((name.clone(), it.as_str()?.to_owned())));
        let variables = (inline.filter(|(_, value)| !value.contains("${")))
            .chain(dotenv(&read_text(&location.root.join(".env"))?.unwrap_or_default()))
            .chain(environment.clone());

        // A file that cannot be read leaves its references unresolved, which the plan lists.
        let text = |path: &str| Some(read_text(&location.path(path)).ok()??.trim().to_owned());
        let files = members(&config["secrets"]["providers"]).filter_map(|(name, provider)| {
            let path = provider["path"].as_str()?;
            let content = match provider["mode"] == "singleValue" {
                true => text(path)?.into(),
                false => read_json5(&location.path(path)).ok()??,
            };
            Some((name.clone(), content))
        });
        let telegram = &config["channels"]["telegram"];
        let blocks = members(&telegram["accounts"]).map(|(_, it)| it).chain([telegram]);
        let paths = blocks.filter_map(|block| block["tokenFile"].as_str());

        Ok(Self {
            variables: variables.filter(|(_, value)| !value.is_empty()).collect(),
            stored: state.secrets.clone(),
            files: files.collect(),
            default_file: config["secrets"]["defaults"]["file"]
                .as_str()
                .unwrap_or("default")
                .into(),
            token_files: paths.filter_map(|path| Some((path.to_owned(), text(path)?))).collect(),
            indirect: BTreeSet::new(),
            unresolved: BTreeMap::new(),
        })
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    pub fn token_file(&self, path: &str) -> Option<&str> {
        self.token_files.get(path).map(String::as_str)
    }

    pub fn is_indirect(&self, text: &str) -> bool {
        self.indirect.contains(text)
    }

    /// The variable that this text waits for.
    pub fn lacks(&self, text: &str) -> Option<&str> {
        self.unresolved.get(text).map(String::as_str)
    }

    pub(super) fn resolve(&mut self, value: &mut Value) {
        if let Some(text) = self.follow(value) {
            *value = text.into();
            return;
        }
        match value {
            Value::String(text) => *text = self.expand(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.resolve(item)),
            Value::Object(members) => {
                for (key, member) in members {
                    let short = member.as_str().and_then(|text| text.strip_prefix('$'));
                    if let Some(name) =
                        short.filter(|it| kite_home::names_a_secret(key) && is_variable(it))
                    {
                        *member = format!("${{{name}}}").into();
                    }
                    self.resolve(member);
                }
            }
            _ => {}
        }
    }

    /// What a `{ source, provider, id }` stands for. A command is never run.
    fn follow(&mut self, reference: &Value) -> Option<String> {
        let is_reference =
            members(reference).all(|(key, _)| ["source", "provider", "id"].contains(&&**key));
        let id = reference["id"].as_str().filter(|_| is_reference)?;
        let found = match reference["source"].as_str()? {
            "env" => self.variable(id),
            "store" => self.stored.get(id).map(String::as_str),
            "file" => {
                let file =
                    self.files.get(reference["provider"].as_str().unwrap_or(&self.default_file));
                file.and_then(|content| content.pointer(id).unwrap_or(content).as_str())
            }
            "exec" => None,
            _ => return None,
        };
        let Some(secret) = found.map(str::to_owned) else {
            let name = Variables::name_for(&[id]);
            let text = format!("${{{name}}}");
            self.unresolved.insert(text.clone(), name);
            return Some(text);
        };
        self.indirect.insert(secret.clone());
        Some(secret)
    }

    /// Only upper-case names count, and `$${NAME}` is a plain `${NAME}`.
    fn expand(&mut self, text: &str) -> String {
        let (mut expanded, mut rest, mut is_indirect) = (String::new(), text, false);
        while let Some((before, after)) = rest.split_once("${") {
            expanded += before;
            rest = after;
            match after.split_once('}').filter(|(name, _)| is_variable(name)) {
                None => expanded += "${",
                Some(_) if before.ends_with('$') => expanded += "{",
                Some((name, after)) => {
                    let Some(value) = self.variable(name) else {
                        self.unresolved.insert(text.into(), name.into());
                        return text.into();
                    };
                    expanded += value;
                    (rest, is_indirect) = (after, true);
                }
            }
        }
        expanded += rest;
        if is_indirect {
            self.indirect.insert(expanded.clone());
        }
        expanded
    }
}

/// A `.env` as Node reads it. Unlike in Kite's own, `$` and spaces are plain text there.
fn dotenv(text: &str) -> Environment {
    let (mut variables, mut rest) = (Environment::new(), text);
    while !rest.is_empty() {
        let (line, next) = rest.split_once('\n').unwrap_or((rest, ""));
        let name =
            line.split_once('=').map(|(name, _)| name.trim().trim_start_matches("export ").trim());
        let value =
            rest.split_once('=').map_or("", |(_, value)| value.trim_start_matches([' ', '\t']));
        rest = next;
        let Some(name) = name.filter(|name| !name.starts_with('#')) else { continue };
        let quoted = ['"', '\'', '`']
            .into_iter()
            .find_map(|it| Some((it, value.strip_prefix(it)?.split_once(it)?)));
        let value = match quoted {
            Some((quote, (within, after))) => {
                rest = after;
                if quote == '"' { within.replace("\\n", "\n") } else { within.into() }
            }
            None => value.split(['#', '\n']).next().unwrap_or_default().trim().into(),
        };
        variables.insert(name.into(), value);
    }
    variables
}

fn is_variable(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
}
