//! A model request's messages: as the hosts show them to plugins, and with plugins' text added.

use serde_json::{Value, json};

/// The hosts keep the system prompt apart from the messages.
pub fn for_host(messages: &[Value]) -> Vec<Value> {
    let translate = |message: &Value| {
        let text = Some(text(message)).filter(|text| !text.is_empty());
        let text = text.map(|text| json!({ "type": "text", "text": text }));
        let calls = message["tool_calls"].as_array().into_iter().flatten().map(|call| {
            let (id, name, arguments) = (&call["id"], &call["name"], &call["args"]);
            json!({ "type": "toolCall", "id": id, "name": name, "arguments": arguments })
        });
        let content: Vec<_> = text.into_iter().chain(calls).collect();
        match message["role"].as_str()? {
            "system" => None,
            "tool" => Some(json!({
                "role": "toolResult", "content": content,
                "toolCallId": message["call_id"], "toolName": message["name"],
            })),
            role => Some(json!({ "role": role, "content": content })),
        }
    };
    messages.iter().filter_map(translate).collect()
}

/// The messages before the one that began the turn, and the text of that one.
pub fn split_prompt(messages: &[Value]) -> (&[Value], &str) {
    prompt_index(messages).map_or((messages, ""), |at| (&messages[..at], text(&messages[at])))
}

fn prompt_index(messages: &[Value]) -> Option<usize> {
    messages.iter().rposition(|message| message["role"] == "user")
}

fn text(message: &Value) -> &str {
    message["content"].as_str().unwrap_or_default()
}

/// What prompt hooks have returned.
#[derive(Debug, Clone, Default)]
pub struct Additions {
    prompt: Edit,
    system: Edit,
}

#[derive(Debug, Clone, Default, PartialEq)]
struct Edit {
    before: Vec<String>,
    instead: Option<String>,
    after: Vec<String>,
}

impl Additions {
    pub fn absorb(&mut self, returned: &Value) {
        let given = |key| returned[key].as_str().filter(|it| !it.is_empty()).map(str::to_owned);
        self.prompt.before.extend(given("prependContext"));
        self.prompt.after.extend(given("appendContext"));
        self.system.before.extend(given("prependSystemContext"));
        self.system.after.extend(given("appendSystemContext"));
        self.system.instead = self.system.instead.take().or(given("systemPrompt"));
    }

    /// `None` if nothing changes.
    pub fn applied_to(&self, messages: &[Value]) -> Option<Vec<Value>> {
        let [has_prompt, has_system] =
            [&self.prompt, &self.system].map(|it| *it != Edit::default());
        let mut messages = (has_prompt || has_system).then(|| messages.to_vec())?;
        if let Some(at) = prompt_index(&messages) {
            self.prompt.apply(&mut messages[at]);
        }
        if has_system {
            if messages.first().is_none_or(|first| first["role"] != "system") {
                messages.insert(0, json!({ "role": "system" }));
            }
            self.system.apply(&mut messages[0]);
        }
        Some(messages)
    }
}

impl Edit {
    fn apply(&self, message: &mut Value) {
        let middle = self.instead.as_deref().unwrap_or(text(message));
        let [before, after] = [&self.before, &self.after].map(|it| it.iter().map(String::as_str));
        let parts = before.chain([middle]).chain(after).filter(|part| !part.is_empty());
        message["content"] = parts.collect::<Vec<_>>().join("\n\n").into();
    }
}
