//! One setting to ask for.

use kite_plugin_host::Schema;
use serde_json::{Map, Value, json};

pub struct Field {
    pub key: String,
    /// The plugin's own words, if it has any.
    pub help: Option<String>,
    pub kind: Kind,
    pub is_required: bool,
    pub is_secret: bool,
    schema: Schema,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Kind {
    Text,
    Number,
    Flag,
    Choice(Vec<String>),
    /// Of texts, typed with commas between them.
    List,
    /// Anything else, typed as JSON.
    Json,
}

impl Field {
    /// `hint` has the plugin's `help`, `label` and `sensitive` for this key.
    pub(crate) fn new(key: &str, schema: &Value, hint: &Value, is_required: bool) -> Self {
        let kind = Kind::of(schema);
        let words = [&hint["help"], &schema["description"], &hint["label"]];
        Self {
            key: key.into(),
            help: words.into_iter().find_map(Value::as_str).map(String::from),
            is_secret: kind == Kind::Text
                && (hint["sensitive"] == true || kite_home::names_a_secret(key)),
            kind,
            is_required,
            schema: Schema::new(Some(json!({ "properties": { key: schema } }))),
        }
    }

    /// The value for what was typed, or what is wrong with it. A blank is no value.
    pub fn read(&self, typed: &str) -> Result<Option<Value>, String> {
        let typed = typed.trim();
        let value = match self.kind {
            _ if typed.is_empty() && self.is_required => return Err("the plugin needs this".into()),
            _ if typed.is_empty() => return Ok(None),
            Kind::Text | Kind::Choice(_) => typed.into(),
            Kind::Number => Value::Number(typed.parse().map_err(|_| "type a number")?),
            Kind::Flag => (typed == "true").into(),
            Kind::List => typed.split(',').map(str::trim).filter(|it| !it.is_empty()).collect(),
            Kind::Json => {
                serde_json::from_str(typed).map_err(|error| format!("type JSON: {error}"))?
            }
        };
        let settings = Map::from_iter([(self.key.clone(), value.clone())]);
        self.schema.check(&settings, |_, _| None).map_err(|remark| remark.message)?;
        Ok(Some(value))
    }
}

impl Kind {
    fn of(schema: &Value) -> Self {
        let branches =
            ["anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
        let choices = schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let choices: Vec<_> = choices.map(String::from).collect();
        match schema["type"].as_str() {
            _ if !choices.is_empty() => Self::Choice(choices),
            Some("string") => Self::Text,
            Some("integer" | "number") => Self::Number,
            Some("boolean") => Self::Flag,
            Some("array") if Self::of(&schema["items"]) == Self::Text => Self::List,
            // A secret is text, or one of the host's references to it.
            None if branches.clone().any(|branch| Self::of(branch) == Self::Text) => Self::Text,
            _ => Self::Json,
        }
    }
}
