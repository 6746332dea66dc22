//! A module's settings: the schema in its `module.md`, and the values in `config.json` beside it.

use std::path::PathBuf;

use kite_home::{Document, FileError, Home, Variables, edit_json, hint, names_a_secret};
use kite_protocol::layout::Layout;
use kite_protocol::settings::{Shown, Values};
use kite_schema::Schema;
use parking_lot::Mutex;
use serde_json::Value;

pub const FILE: &str = "config.json";
const MASK: &str = "********";

#[derive(Debug)]
pub struct Settings {
    home: Home,
    file: PathBuf,
    schema: Value,
    /// The last values that loaded.
    values: Mutex<Values>,
}

impl Settings {
    /// `None` for a module that declares no settings.
    pub fn load(home: &Home, layout: &Layout) -> Result<Option<Self>, FileError> {
        let Some(schema) = layout.settings.clone() else { return Ok(None) };
        let (home, file) = (home.clone(), layout.folder.join(FILE));
        let settings = Self { home, file, schema, values: Mutex::default() };
        settings.reload()?;
        Ok(Some(settings))
    }

    pub fn values(&self) -> Values {
        self.values.lock().clone()
    }

    /// Returns whether the values have changed. A file with a fault changes nothing.
    pub fn reload(&self) -> Result<bool, FileError> {
        let values = self.resolve(&Document::load(&self.file)?)?;
        Ok(std::mem::replace(&mut *self.values.lock(), values.clone()) != values)
    }

    pub fn show(&self) -> Result<Shown, FileError> {
        let mut values = self.with_defaults(Document::load(&self.file)?.as_written());
        for (name, value) in &mut values {
            if holds_a_secret(name, &self.schema["properties"][name], value) {
                *value = MASK.into();
            }
        }
        Ok(Shown { values, schema: self.schema.clone() })
    }

    /// Writes the changes, unless the file would then not load. `null` removes a value.
    pub fn update(&self, mut changes: Values) -> Result<(), FileError> {
        changes.retain(|_, value| value != MASK);
        let mut written = Document::load(&self.file)?.as_written();
        written.extend(changes.clone());
        written.retain(|_, value| !value.is_null());
        self.resolve(&Document::parse(&self.file, &Value::from(written).to_string())?)
            .map_err(|fault| FileError { line: None, ..fault })?;
        edit_json(&self.file, |root| {
            for (name, value) in changes {
                if value.is_null() { root.remove(&name) } else { root.set(&name, value) }
            }
        })
    }

    /// Removes every value that the module can do without.
    pub fn reset(&self) -> Result<(), FileError> {
        let required = self.schema["required"].as_array().map_or([].as_slice(), Vec::as_slice);
        let names = Document::load(&self.file)?.as_written().into_iter().map(|(name, _)| name);
        let spare = names.filter(|name| {
            !required.iter().any(|it| it == name) || self.default_of(name).is_some()
        });
        self.update(spare.map(|name| (name, Value::Null)).collect())
    }

    fn resolve(&self, document: &Document) -> Result<Values, FileError> {
        let is_closed = self.schema.get("additionalProperties").is_none_or(|it| it == false);
        let mut unknown = document.keys(&[]);
        unknown.retain(|key| is_closed && self.names().all(|name| name != *key));
        if let Some(key) = unknown.first() {
            let hint = hint(key, self.names());
            let message = format!("`{key}` is not among the `settings` in module.md{hint}");
            return Err(document.error(&[(*key).into()], message));
        }

        let mut values = self.with_defaults(document.read(&[], &Variables::load(&self.home)?)?);
        for (name, value) in &mut values {
            *value = respelt(value, &self.schema["properties"][name]["type"]);
        }
        let schema = Schema::new(self.schema.clone());
        let faults = schema.faults(&values.clone().into(), "the settings");
        let faults = faults.map_err(|error| FileError::new(&self.file, None, error))?;
        match faults.into_iter().next() {
            None => Ok(values),
            Some(fault) => Err(document.error(&[fault.member.as_str().into()], fault.message)),
        }
    }

    fn with_defaults(&self, values: Values) -> Values {
        let default = |name: &str| Some((name.to_owned(), self.default_of(name)?.clone()));
        self.names()
            .filter_map(default)
            .chain(values.into_iter().filter(|(_, it)| !it.is_null()))
            .collect()
    }

    fn default_of(&self, name: &str) -> Option<&Value> {
        self.schema["properties"][name].get("default")
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        let properties = self.schema["properties"].as_object().into_iter().flatten();
        properties.map(|(name, _)| name.as_str())
    }
}

/// A `${VAR}` is text even where it holds a number, and people leave the quotes off an id.
fn respelt(value: &Value, kind: &Value) -> Value {
    let respelt = match (value, kind.as_str()) {
        (Value::String(text), Some("integer" | "number" | "boolean")) => text.parse().ok(),
        (Value::Number(number), Some("string")) if !number.is_f64() => {
            Some(number.to_string().into())
        }
        (Value::Number(number), Some("integer")) if number.is_f64() => {
            number.as_f64().and_then(|float| float.to_string().parse().ok())
        }
        _ => None,
    };
    respelt.unwrap_or_else(|| value.clone())
}

/// By its name, unless its schema says. A bare `${VAR}` gives nothing away.
fn holds_a_secret(name: &str, schema: &Value, value: &Value) -> bool {
    let is_marked = schema["secret"].as_bool();
    match value {
        Value::String(text) if text.is_empty() || Variables::is_reference(text) => false,
        _ if is_marked.is_some() => is_marked == Some(true),
        Value::Array(items) => items.iter().any(|it| holds_a_secret(name, &schema["items"], it)),
        Value::Object(members) if !names_a_secret(name) => {
            members.iter().any(|(key, it)| holds_a_secret(key, &schema["properties"][key], it))
        }
        Value::Null | Value::Bool(_) => false,
        _ => names_a_secret(name),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tempfile::TempDir;

    use super::*;

    fn load(text: &str) -> (TempDir, Result<Settings, String>) {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(".env"), "FROM_FILE=hidden\n").unwrap();
        std::fs::write(folder.path().join(FILE), text).unwrap();
        let schema = json!({
            "api_key": "string",
            "token": "string?",
            "days": { "type": "integer", "default": 3 },
            "pin": { "type": "integer", "secret": true, "required": false },
            "mirror": "object?",
        });
        let settings = Some(kite_schema::expand(schema));
        let layout = Layout { folder: folder.path().into(), settings, ..Layout::default() };
        let loaded = Settings::load(&Home::at(folder.path()), &layout);
        (folder, loaded.map(Option::unwrap).map_err(|fault| fault.to_string()))
    }

    #[test]
    fn what_is_shown_can_be_sent_back_and_leaves_secrets_references_and_comments() {
        let text = "{\n  // Mine.\n  \"api_key\": \"abc\",\n  \"token\": \"${FROM_FILE}\",\n  \
                    \"pin\": 7,\n  \"mirror\": { \"password\": \"x\" }\n}\n";
        let (_folder, settings) = load(text);
        let settings = settings.unwrap();
        assert_eq!(settings.values()["token"], "hidden");
        let mut shown = settings.show().unwrap().values;
        let expected = json!({
            "api_key": MASK, "token": "${FROM_FILE}", "days": 3, "pin": MASK, "mirror": MASK,
        });
        assert_eq!(Value::from(shown.clone()), expected);

        shown.insert("days".into(), 5.into());
        settings.update(shown).unwrap();
        let saved = || std::fs::read_to_string(&settings.file).unwrap();
        assert_eq!(saved(), text.replace(" }\n}", " },\n  \"days\": 5\n}"));

        let refused = settings.update(Values::from_iter([("days".into(), "many".into())]));
        assert!(refused.unwrap_err().message.contains("`days` is not of type"));
        settings.reset().unwrap();
        assert_eq!(settings.reload(), Ok(true));
        assert_eq!(Value::from(settings.values()), json!({ "api_key": "abc", "days": 3 }));
        assert!(saved().contains("// Mine."));
    }

    #[test]
    fn a_value_is_read_as_its_declared_type() {
        let (_folder, settings) = load("{ api_key: 12, days: '7', pin: 4.0, token: null }");
        let values = Value::from(settings.unwrap().values());
        assert_eq!(values, json!({ "api_key": "12", "days": 7, "pin": 4 }));
    }

    #[test]
    fn a_mistake_gets_its_line_and_never_its_value() {
        for (text, expected) in [
            ("{}", "config.json:1: \"api_key\" is a required"),
            ("{\n apikey: 'a' }", ":2: `apikey` is not among the `settings` in module.md; did you"),
            ("{ api_key: 'a',\n pin: 'hidden' }", ":2: `pin` is not of type \"integer\""),
            ("{ api_key: '${NOT_SET_HERE}' }", "the variable NOT_SET_HERE is not set"),
        ] {
            let fault = load(text).1.unwrap_err();
            assert!(fault.contains(expected) && !fault.contains("hidden"), "{fault}");
        }
    }
}
