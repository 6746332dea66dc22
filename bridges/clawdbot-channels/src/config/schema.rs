//! Checks a block against its plugin's own JSON Schema.

use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};
use serde_json::Value;

use super::Block;
use super::channel::Remark;

/// Takes every block if its plugin has no usable schema.
pub struct Schema(Option<(Value, Validator)>);

impl Schema {
    pub fn new(schema: Option<Value>) -> Self {
        Self(schema.and_then(|schema| {
            let validator = jsonschema::validator_for(&schema)
                .inspect_err(|error| tracing::warn!("a plugin's schema is unusable: {error}"))
                .ok()?;
            Some((schema, validator))
        }))
    }

    pub fn check(&self, block: &Block) -> Result<(), Remark> {
        let Some((schema, validator)) = &self.0 else { return Ok(()) };
        let block = Value::Object(block.clone());
        // The schemas describe a block after the host has filled in its defaults.
        let is_fault =
            |error: &ValidationError| !matches!(error.kind(), ValidationErrorKind::Required { .. });
        validator.iter_errors(&block).find(is_fault).map_or(Ok(()), |it| Err(explain(&it, schema)))
    }
}

fn explain(error: &ValidationError, schema: &Value) -> Remark {
    let mut at: Vec<_> = error.instance_path().iter().map(|step| step.to_string()).collect();
    if let ValidationErrorKind::AdditionalProperties { unexpected } = error.kind()
        && let Some(key) = unexpected.first()
    {
        at.push(key.clone());
        let beside = error.schema_path().as_str().trim_end_matches("/additionalProperties");
        let fix = suggest(key, schema.pointer(beside).unwrap_or(schema), schema);
        return Remark { at, message: format!("unknown key `{key}`; {fix}") };
    }
    // The value is left out, since it may be a secret.
    let message = match error.kind() {
        ValidationErrorKind::AnyOf { .. } | ValidationErrorKind::OneOfNotValid { .. } => {
            "the plugin does not take this value; see its docs".into()
        }
        _ => error.masked_with("the value").to_string(),
    };
    Remark { message: format!("`{}`: {message}", at.join(".")), at }
}

fn suggest(key: &str, object: &Value, root: &Value) -> String {
    let known = properties(object).map(|(name, _)| name.as_str());
    let holds_key = |schema: &Value| properties(schema).any(|(name, _)| name == key);
    let parent = properties(object).find(|(_, schema)| holds_key(schema));

    if ["agent", "isolate", "env", "package", "host"].contains(&key) {
        "it belongs inside \"kite\": { … }".into()
    } else if holds_key(root) {
        "it belongs directly in the channel's block".into()
    } else if let Some((parent, _)) = parent {
        format!("it belongs inside \"{parent}\": {{ … }}")
    } else if let Some(meant) = suggestion(key, known.chain(["kite"]).collect()) {
        format!("did you mean `{meant}`?")
    } else {
        "see the plugin's docs for the keys that it takes".into()
    }
}

/// Telegram's `botToken` and Discord's `token` are the likeliest keys to be swapped.
fn suggestion<'a>(key: &str, known: Vec<&'a str>) -> Option<&'a str> {
    let is_token = |key: &str| matches!(key, "token" | "botToken");
    let swapped = known.iter().copied().find(|known| is_token(key) && is_token(known));
    swapped.or_else(|| kite_home::closest(key, known))
}

fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema.get("properties").and_then(Value::as_object).into_iter().flatten()
}
