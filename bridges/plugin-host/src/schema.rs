//! Checks settings against their plugin's own JSON Schema.

use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};
use serde_json::{Map, Value};

/// Something to say about the key at `at` in a plugin's settings.
pub struct Remark {
    pub at: Vec<String>,
    pub message: String,
}

/// Takes all settings if its plugin has no usable schema.
pub struct Schema(Option<(Value, Validator)>);

impl Schema {
    pub fn new(schema: Option<Value>) -> Self {
        Self(schema.map(Self::as_one_object).and_then(|schema| {
            let validator = jsonschema::validator_for(&schema)
                .inspect_err(|error| tracing::warn!("a plugin's schema is unusable: {error}"))
                .ok()?;
            Some((schema, validator))
        }))
    }

    /// A schema that is a choice of shapes, as the first with the keys of all. Keys are checked a few
    /// at a time, and those alone may fit no shape.
    pub fn as_one_object(mut schema: Value) -> Value {
        let shapes = ["anyOf", "oneOf"].into_iter().find_map(|key| schema.get(key)?.as_array());
        let Some(shapes @ [first, ..]) =
            shapes.filter(|_| schema.get("properties").is_none()).map(Vec::as_slice)
        else {
            return schema;
        };
        let keys =
            shapes.iter().rev().flat_map(properties).map(|(key, it)| (key.clone(), it.clone()));
        let mut merged = first.as_object().cloned().unwrap_or_default();
        merged.insert("properties".into(), keys.collect());
        if let Some(rest) = schema.as_object_mut() {
            rest.retain(|key, _| key != "anyOf" && key != "oneOf");
            rest.extend(merged);
        }
        schema
    }

    /// Finds the first fault that is not a missing key. For an unknown key, `advise` may know the
    /// fix. It also gets the keys that are known in that place.
    pub fn check(
        &self,
        settings: &Map<String, Value>,
        advise: impl Fn(&str, &[&str]) -> Option<String>,
    ) -> Result<(), Remark> {
        let Some((schema, validator)) = &self.0 else { return Ok(()) };
        let settings = Value::Object(settings.clone());
        let is_fault =
            |error: &ValidationError| !matches!(error.kind(), ValidationErrorKind::Required { .. });
        let fault = validator.iter_errors(&settings).find(is_fault);
        fault.map_or(Ok(()), |fault| Err(explain(&fault, schema, advise)))
    }

    /// Whether the schema names this key, and allows it this value.
    pub fn takes(&self, key: &str, value: &Value) -> bool {
        let is_named = |(schema, _): &(Value, _)| properties(schema).any(|(name, _)| name == key);
        let alone = Map::from_iter([(key.to_owned(), value.clone())]);
        self.0.as_ref().is_some_and(is_named) && self.check(&alone, |_, _| None).is_ok()
    }

    /// The dotted paths of the required keys that are not there.
    pub fn missing(&self, settings: &Map<String, Value>) -> Vec<String> {
        let Some((_, validator)) = &self.0 else { return Vec::new() };
        let settings = Value::Object(settings.clone());
        let missing = validator.iter_errors(&settings).filter_map(|error| {
            let ValidationErrorKind::Required { property } = error.kind() else { return None };
            Some([place(&error), vec![property.as_str()?.to_owned()]].concat().join("."))
        });
        missing.collect()
    }

    /// Adds the schema's defaults, as the hosts do before a plugin sees its settings.
    pub fn fill_defaults(&self, settings: &mut Map<String, Value>) {
        if let Some((schema, _)) = &self.0 {
            fill_defaults(schema, settings);
        }
    }
}

fn fill_defaults(schema: &Value, settings: &mut Map<String, Value>) {
    for (key, property) in properties(schema) {
        if let Some(default) = property.get("default") {
            settings.entry(key).or_insert_with(|| default.clone());
        }
        if let Some(Value::Object(inner)) = settings.get_mut(key) {
            fill_defaults(property, inner);
        }
    }
}

fn place(error: &ValidationError) -> Vec<String> {
    error.instance_path().iter().map(|step| step.to_string()).collect()
}

fn explain(
    error: &ValidationError,
    schema: &Value,
    advise: impl Fn(&str, &[&str]) -> Option<String>,
) -> Remark {
    let mut at = place(error);
    if let ValidationErrorKind::AdditionalProperties { unexpected } = error.kind()
        && let Some(key) = unexpected.first()
    {
        at.push(key.clone());
        let beside = error.schema_path().as_str().trim_end_matches("/additionalProperties");
        let object = schema.pointer(beside).unwrap_or(schema);
        let known: Vec<_> = properties(object).map(|(name, _)| name.as_str()).collect();
        let fix = advise(key, &known).unwrap_or_else(|| suggest(key, known, object, schema));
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

fn suggest(key: &str, known: Vec<&str>, object: &Value, root: &Value) -> String {
    let holds_key = |schema: &Value| properties(schema).any(|(name, _)| name == key);
    if holds_key(root) {
        "it belongs directly in the plugin's block".into()
    } else if let Some((parent, _)) = properties(object).find(|(_, schema)| holds_key(schema)) {
        format!("it belongs inside \"{parent}\": {{ … }}")
    } else if let Some(fix) = kite_home::did_you_mean(key, known) {
        fix
    } else {
        "see the plugin's docs for the keys that it takes".into()
    }
}

pub fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema.get("properties").and_then(Value::as_object).into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_choice_of_shapes_takes_the_keys_of_each_and_no_others() {
        let shape = |key: &str| json!({ "properties": { key: { "type": "string" } }, "required": [key], "additionalProperties": false });
        let schema = Schema::new(Some(json!({ "anyOf": [shape("token"), shape("accounts")] })));
        assert!(schema.takes("token", &"x".into()) && schema.takes("accounts", &"x".into()));
        assert!(schema.check(&Map::new(), |_, _| None).is_ok());
        let slip = schema.check(&Map::from_iter([("tokn".into(), "x".into())]), |_, _| None);
        assert!(slip.err().unwrap().message.contains("did you mean `token`?"));
    }
}
