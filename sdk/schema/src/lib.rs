//! A tool's parameters or a module's settings, and checking values against them.

use std::sync::OnceLock;

use jsonschema::{ValidationError, Validator};
use kite_protocol::RpcError;
use kite_protocol::rpc::to_raw;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

const FAULTS_NAMED: usize = 5;
const FAULT_CHARACTERS: usize = 300;

pub struct Schema {
    pub text: Box<RawValue>,
    /// Built at the first call, since most tools are never called.
    validator: OnceLock<Result<Validator, String>>,
}

/// It never quotes the value, which may be a secret.
pub struct Fault {
    /// The top-level member that it is in. Empty if it is about the whole.
    pub member: String,
    pub message: String,
}

impl Schema {
    pub fn new(parameters: Value) -> Self {
        Self { text: to_raw(&expand(parameters)), validator: OnceLock::new() }
    }

    /// Checks a tool's arguments.
    pub fn check(&self, args: &Value) -> Result<(), RpcError> {
        let faults = self.faults(args, "the arguments").map_err(|error| {
            RpcError::failed(format!("the tool's `parameters` are no JSON Schema: {error}"))
        })?;
        if !args.is_object() {
            return Err(RpcError::invalid("the arguments must be a JSON object"));
        }
        match faults.into_iter().map(|fault| fault.message).collect::<Vec<_>>().join("; ") {
            faults if faults.is_empty() => Ok(()),
            faults => Err(RpcError::invalid(format!("invalid arguments: {faults}"))),
        }
    }

    pub fn check_itself(&self) -> Result<(), &str> {
        self.validator().map(drop)
    }

    /// The first few faults of a value, which they call `whole`. Fails if the schema is broken.
    pub fn faults(&self, value: &Value, whole: &str) -> Result<Vec<Fault>, &str> {
        let faults = self.validator()?.iter_errors(value).take(FAULTS_NAMED).map(|error| {
            let path = error.instance_path().as_str().trim_start_matches('/');
            let name = if path.is_empty() { whole.into() } else { format!("`{path}`") };
            let message = format!("{:.FAULT_CHARACTERS$}", error.masked_with(name).to_string());
            Fault { member: path.split('/').next().unwrap_or_default().into(), message }
        });
        Ok(faults.collect())
    }

    fn validator(&self) -> Result<&Validator, &str> {
        let build = || {
            let schema = serde_json::from_str(self.text.get()).unwrap_or_default();
            jsonschema::validator_for(&schema).map_err(|error| explain(&error))
        };
        self.validator.get_or_init(build).as_ref().map_err(String::as_str)
    }
}

/// The usual mistake is a type by its name in some language.
fn explain(error: &ValidationError) -> String {
    match error.instance().as_str() {
        Some(kind) if error.instance_path().as_str().ends_with("/type") => {
            format!("`{kind}` is no type; use string, integer, number, boolean, array or object")
        }
        _ => format!("{error}, at {}", error.instance_path()),
    }
}

/// Turns the short form into JSON Schema. In it a parameter is required unless its type ends in `?`
/// or it says `required: false`.
pub fn expand(parameters: Value) -> Value {
    let members = match parameters {
        Value::Null => Map::new(),
        Value::Object(members) if !is_schema(&members) => members,
        schema => return schema,
    };
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for (name, mut property) in members {
        let is_required = match &mut property {
            Value::String(kind) => {
                let is_required = !kind.ends_with('?');
                property = json!({ "type": kind.trim_end_matches('?') });
                is_required
            }
            Value::Object(keys) if keys.get("required").is_some_and(Value::is_boolean) => {
                keys.remove("required") == Some(true.into())
            }
            other => other.get("default").is_none(),
        };
        required.extend(is_required.then(|| name.clone()));
        properties.insert(name, property);
    }
    json!({ "type": "object", "properties": properties, "required": required })
}

/// `{"type": "string"}` is the short form of a parameter named `type`.
fn is_schema(members: &Map<String, Value>) -> bool {
    members.iter().any(|(key, value)| match key.as_str() {
        "type" => value == "object" || value.is_array(),
        "properties" => value.is_object(),
        "anyOf" | "oneOf" | "allOf" => value.is_array(),
        key => key.starts_with('$'),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(parameters: Value, args: Value) -> Result<(), String> {
        Schema::new(parameters).check(&args).map_err(|error| error.message)
    }

    #[test]
    fn the_short_form_requires_what_it_does_not_mark() {
        let short = json!({ "type": "string", "limit": "integer?", "n": { "type": "number", "required": false } });
        assert_eq!(check(short.clone(), json!({ "type": "a" })), Ok(()));
        let error = check(short, json!({ "limit": "ten" })).unwrap_err();
        assert!(error.contains(r#""type" is a required"#), "{error}");
        assert!(error.contains(r#"`limit` is not of type "integer""#), "{error}");
    }

    #[test]
    fn a_tool_with_no_parameters_takes_any_object() {
        assert_eq!(check(Value::Null, json!({ "a": 1 })), Ok(()));
        assert!(check(json!({}), json!([1])).is_err());
    }

    #[test]
    fn a_schema_that_is_broken_or_reaches_outside_lets_nothing_through() {
        for schema in [json!({ "a": "strnig" }), json!({ "$ref": "file:///no/such/schema.json" })] {
            assert!(check(schema, json!({ "a": "x" })).unwrap_err().contains("no JSON Schema"));
        }
    }
}
