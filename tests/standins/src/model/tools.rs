//! The rules for tools. Every dialect is held to those of the strictest provider.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::Value;

use super::dialect::{Refusal, refuse};
use super::{Message, Role, Tool};

const MAX_TOOLS: usize = 128;
const BANNED_AT_TOP: [&str; 5] = ["oneOf", "anyOf", "allOf", "enum", "not"];

pub(super) fn read(function: &Value, schema_key: &str) -> Tool {
    let text = |key: &str| function[key].as_str().unwrap_or_default().to_owned();
    let parameters = function[schema_key].clone();
    Tool { name: text("name"), description: text("description"), parameters }
}

pub(super) fn check(tools: &[Tool], messages: &[Message]) -> Result<(), Refusal> {
    check_definitions(tools).and_then(|()| check_results(messages)).or_else(|why| refuse(400, why))
}

fn check_definitions(tools: &[Tool]) -> Result<(), String> {
    if tools.len() > MAX_TOOLS {
        return Err("Invalid 'tools': array too long.".into());
    }
    let mut names = BTreeSet::new();
    for Tool { name, parameters, .. } in tools {
        let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        if !starts_well || !is_plain(name) || name.len() > 64 || !names.insert(name) {
            return Err(format!("Invalid or repeated function name '{name}'."));
        }
        if parameters["type"] != "object"
            || BANNED_AT_TOP.iter().any(|it| !parameters[it].is_null())
        {
            return Err(format!("Invalid schema for function '{name}': not a plain object."));
        }
        if lacks_items(parameters) {
            return Err(format!("Invalid schema for function '{name}': array missing items."));
        }
    }
    Ok(())
}

fn lacks_items(schema: &Value) -> bool {
    match schema {
        Value::Object(members) => {
            (schema["type"] == "array" && schema["items"].is_null())
                || members.values().any(lacks_items)
        }
        Value::Array(items) => items.iter().any(lacks_items),
        _ => false,
    }
}

/// Each call is answered at once, and the model speaks before the user does again.
fn check_results(messages: &[Message]) -> Result<(), String> {
    let (mut open, mut last) = (Vec::<String>::new(), Role::System);
    for Message { role, calls, .. } in messages {
        match role {
            Role::Tool => {
                let answered = open.iter().position(|id| calls.first().is_none_or(|it| it == id));
                open.remove(answered.ok_or("A tool result answers no call.")?);
            }
            _ if !open.is_empty() => break,
            Role::User if last == Role::Tool => {
                return Err("Unexpected role 'user' after role 'tool'".into());
            }
            _ if !calls.is_empty() && !matches!(last, Role::User | Role::Tool) => {
                return Err("A function call must follow a user turn or a response.".into());
            }
            _ => open.clone_from(calls),
        }
        last = *role;
    }
    open.first().map_or(Ok(()), |id| Err(format!("The call {id} has no result.")))
}

/// For dialects that put results into a user's message, which may hold nothing else.
pub(super) fn after_results(mut results: Vec<Message>, rest: Message) -> Vec<Message> {
    if results.is_empty() || !rest.text.is_empty() {
        results.push(rest);
    }
    results
}

pub(super) fn is_plain(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}

pub(super) fn new_id(prefix: &str) -> String {
    static COUNT: AtomicU64 = AtomicU64::new(1);
    format!("{prefix}_{}", COUNT.fetch_add(1, Ordering::Relaxed))
}

pub(super) fn strings<'a>(values: impl IntoIterator<Item = &'a Value>) -> Vec<String> {
    values.into_iter().filter_map(Value::as_str).map(str::to_owned).collect()
}
