//! Moves secrets out of settings, into variables for `.env`.

use serde_json::Value;

use crate::plan::Draft;

/// All that is under these keys may be a credential.
const SECRET_SECTIONS: [&str; 3] = ["env", "headers", "serviceAccount"];

impl Draft<'_> {
    /// Settings as Kite's files write them. `path` leads to them, and names their variables.
    pub fn conceal(&mut self, path: &[&str], value: &Value) -> Value {
        match value {
            Value::String(text) => self.conceal_text(path, text).into(),
            Value::Array(items) => items.iter().map(|item| self.conceal(path, item)).collect(),
            Value::Object(members) => (members.iter())
                .map(|(key, it)| (key.clone(), self.conceal(&[path, &[key]].concat(), it)))
                .collect(),
            other => other.clone(),
        }
    }

    fn conceal_text(&mut self, path: &[&str], text: &str) -> String {
        let references = &self.source.references;
        if let Some(name) = references.lacks(text) {
            let file = self.existing.home.env_file();
            self.leave(
                path.join("."),
                format!("its value is not to be had; set {name} in {}", file.display()),
            );
            return text.into();
        }
        let is_secret = references.is_indirect(text)
            || path.last().is_some_and(|key| kite_home::names_a_secret(key))
            || path.iter().any(|key| SECRET_SECTIONS.contains(key))
            || text.split_once("://").is_some_and(|(_, rest)| rest.contains(['@', '?']));
        if text.is_empty() || !is_secret {
            return text.replace("${", "$${");
        }
        let words: Vec<_> =
            path.iter().copied().filter(|it| !["accounts", "config", "env"].contains(it)).collect();
        self.existing.variables.refer(&words, text, &mut self.plan.secrets)
    }
}
