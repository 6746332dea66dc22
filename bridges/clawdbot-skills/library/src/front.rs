//! A skill's frontmatter. Published skills are often not quite YAML, and the hosts take them.

use std::collections::BTreeMap;
use std::path::Path;

use kite_home::Document;
use serde_json::Value;

pub struct Field {
    pub line: usize,
    pub value: Value,
}

/// Reads each top-level key by itself, so that one that is not YAML spoils no other.
/// `first_line` is the number of the first of `lines` in their file.
pub fn fields(lines: &[&str], first_line: usize) -> BTreeMap<String, Field> {
    let indent = lines.iter().find(|line| key_of(line.trim_start()).is_some());
    let indent = indent.map_or("", |line| line.trim_end_matches(line.trim_start()));
    let lines: Vec<_> =
        lines.iter().map(|line| line.strip_prefix(indent).unwrap_or(line)).collect();

    let mut next_line = first_line;
    let field = |chunk: &[&str]| {
        let line = next_line;
        next_line += chunk.len();
        let (key, first) = key_of(chunk[0])?;
        let text = [&[first], &chunk[1..]].concat().join("\n");
        Some((key.to_lowercase().replace('_', "-"), Field { line, value: value_of(&text) }))
    };
    lines.chunk_by(|_, next| key_of(next).is_none()).filter_map(field).collect()
}

fn key_of(line: &str) -> Option<(&str, &str)> {
    let (key, rest) = line.split_once(':')?;
    let key = key.trim_end().trim_matches(['"', '\'']);
    let is_key = key.starts_with(char::is_alphabetic)
        && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
    is_key.then_some((key, rest))
}

/// JSON5, or else YAML, or else the text as it stands.
fn value_of(text: &str) -> Value {
    let yaml = || {
        let mut document: Value = serde_yaml::from_str(&format!("value: {text}\n")).ok()?;
        document.get_mut("value").map(Value::take)
    };
    let as_it_stands = || text.split_whitespace().collect::<Vec<_>>().join(" ").into();
    json5(text).or_else(yaml).unwrap_or_else(as_it_stands)
}

pub fn json5(text: &str) -> Option<Value> {
    // A skill's `${…}` is its own text, and no reference to Kite's variables.
    let document = Document::parse(Path::new(""), &text.replace("${", "$${")).ok()?;
    document.read(&[], &kite_home::Variables::default()).ok()
}

impl Field {
    /// On one line. A value that YAML takes for a list or a map was meant as text too.
    pub fn text(&self) -> Option<String> {
        let text = match &self.value {
            Value::Null => return None,
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        Some(text.split_whitespace().collect::<Vec<_>>().join(" ")).filter(|text| !text.is_empty())
    }

    pub fn flag(&self) -> Option<bool> {
        match self.text()?.to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Some(true),
            "false" | "no" | "off" | "0" => Some(false),
            _ => None,
        }
    }
}

/// A list, or one text with commas in it.
pub fn list(value: &Value) -> Vec<String> {
    let items: Vec<_> = match value {
        Value::Array(items) => items.iter().filter_map(Value::as_str).collect(),
        other => other.as_str().into_iter().flat_map(|text| text.split(',')).collect(),
    };
    items.into_iter().map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect()
}
