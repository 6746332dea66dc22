//! Changing a JSON file that a person also edits.

use std::path::Path;

use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

use crate::document::{syntax, syntax_error};
use crate::{FileError, read_text, replace};

/// Applies `change` to the file, which is created if need be. Comments, layout and `${VAR}`
/// references stay as they are.
pub fn edit_json(path: &Path, change: impl FnOnce(&Object)) -> Result<(), FileError> {
    let text = read_text(path)?.unwrap_or_else(|| "{\n}\n".into());
    let root = CstRootNode::parse(&text, &syntax()).map_err(|error| syntax_error(path, &error))?;
    change(&Object(root.object_value_or_set()));
    replace(path, &root.to_string())
}

#[derive(Clone)]
pub struct Object(CstObject);

impl Object {
    /// The object under `key`, added if it is not there.
    pub fn object(&self, key: &str) -> Self {
        Self(self.0.object_value_or_set(key))
    }

    pub fn set(&self, key: &str, value: Value) {
        match self.0.get(key) {
            Some(member) => member.set_value(input(value)),
            None => drop(self.0.append(key, input(value))),
        }
    }

    pub fn remove(&self, key: &str) {
        if let Some(member) = self.0.get(key) {
            member.remove();
        }
    }

    /// Sets `key` unless it is there.
    pub fn add(&self, key: &str, value: Value) {
        if self.0.get(key).is_none() {
            self.0.append(key, input(value));
        }
    }

    /// Appends to the list under `key`, added if it is not there.
    pub fn push(&self, key: &str, value: Value) {
        self.0.array_value_or_set(key).append(input(value));
    }
}

fn input(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => flag.into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(input).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.into_iter().map(|(key, it)| (key, input(it))).collect())
        }
    }
}
