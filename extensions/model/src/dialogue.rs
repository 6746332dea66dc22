//! Between Kite's messages and genai's.

use std::collections::{BTreeSet, HashMap};

use genai::chat::{self, ChatMessage, ChatRequest, ChatResponse, ContentPart, MessageContent};
use kite_protocol::model::{Complete, Message, Speech, ToolCall, ToolDefinition};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::pictures::Pictures;
use crate::{names, reasoning, schema};

/// What [`Speech::reasoning`] holds. It goes back only to the model that it came from.
#[derive(Serialize, Deserialize)]
struct Reasoning {
    model: String,
    parts: Vec<ContentPart>,
    /// For each call.
    signatures: Vec<Option<Vec<String>>>,
}

/// `model` tells the model that is asked from any other.
pub fn request(
    Complete { messages, tools, .. }: &Complete,
    pictures: &Pictures,
    model: &str,
) -> ChatRequest {
    let mut writer = Writer { model, pictures, ids: HashMap::new(), renamed: 0 };
    let mut request = ChatRequest::new(messages.iter().map(|it| writer.message(it)).collect());
    let define = |ToolDefinition { name, description, parameters }: &ToolDefinition| {
        let tool = chat::Tool::new(names::on_wire(name)).with_description(description);
        tool.with_schema(schema::on_wire(parameters))
    };
    request.tools = (!tools.is_empty()).then(|| tools.iter().map(define).collect());
    request
}

struct Writer<'a> {
    model: &'a str,
    pictures: &'a Pictures,
    /// The id on the wire for each call's own.
    ids: HashMap<&'a str, String>,
    renamed: usize,
}

impl<'a> Writer<'a> {
    fn message(&mut self, message: &'a Message) -> ChatMessage {
        match message {
            Message::System { content } => ChatMessage::system(content),
            Message::User { content, pictures } => {
                ChatMessage::user(self.pictures.with_text(content, pictures))
            }
            Message::Assistant(speech) => ChatMessage::assistant(self.speech(speech)),
            Message::Tool { call_id, name, content } => {
                let id = self.ids.get(call_id.as_str()).unwrap_or(call_id);
                chat::ToolResponse::new(id, content).with_fn_name(names::on_wire(name)).into()
            }
        }
    }

    fn speech(&mut self, Speech { content, tool_calls, reasoning }: &'a Speech) -> MessageContent {
        let own = Reasoning::deserialize(reasoning).ok().filter(|it| it.model == self.model);
        let is_own = own.is_some();
        let (mut parts, signatures) = own.map(|it| (it.parts, it.signatures)).unwrap_or_default();
        let mut signatures = signatures.into_iter();
        parts.extend((!content.is_empty()).then(|| content.into()));
        for ToolCall { id, name, args } in tool_calls {
            let call_id = if is_own { id.clone() } else { self.neutral_id() };
            self.ids.insert(id, call_id.clone());
            parts.push(ContentPart::ToolCall(chat::ToolCall {
                call_id,
                fn_name: names::on_wire(name),
                fn_arguments: args.clone(),
                thought_signatures: signatures.next().flatten(),
            }));
        }
        MessageContent::from_parts(parts)
    }

    /// Providers refuse each other's ids. All take nine letters and digits.
    fn neutral_id(&mut self) -> String {
        self.renamed += 1;
        format!("call{:05}", self.renamed)
    }
}

pub fn speech(response: &ChatResponse, tools: &[ToolDefinition], model: &str) -> Speech {
    let content = reasoning::strip(&response.content.texts().concat());
    let calls = response.content.tool_calls();
    if calls.is_empty() {
        return Speech { content, ..Speech::default() };
    }

    let names: HashMap<_, _> =
        tools.iter().map(|it| (names::on_wire(&it.name), &it.name)).collect();
    // Some local servers give every call the same id, or none.
    let mut ids = BTreeSet::from([""]);
    let tool_calls = calls.iter().enumerate().map(|(index, call)| ToolCall {
        id: if ids.insert(&call.call_id) {
            call.call_id.clone()
        } else {
            format!("again{index:04}")
        },
        name: names.get(&call.fn_name).copied().unwrap_or(&call.fn_name).clone(),
        args: Some(call.fn_arguments.clone()).filter(|it| !it.is_null()).unwrap_or(json!({})),
    });
    Speech { content, tool_calls: tool_calls.collect(), reasoning: reasoning_in(response, model) }
}

fn reasoning_in(response: &ChatResponse, model: &str) -> Value {
    let is_reasoning = |part: &&ContentPart| !part.is_text() && !part.is_tool_call();
    let mut parts: Vec<_> = response.content.iter().filter(is_reasoning).cloned().collect();
    if !parts.iter().any(|part| matches!(part, ContentPart::ReasoningContent(_))) {
        parts.extend(response.reasoning_content.clone().map(ContentPart::ReasoningContent));
    }
    let calls = response.content.tool_calls().into_iter();
    let signatures = calls.map(|call| call.thought_signatures.clone()).collect();
    json!(Reasoning { model: model.into(), parts, signatures })
}
