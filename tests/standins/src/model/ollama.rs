//! Ollama's own `/api/chat`, which wants no key and streams unless told not to.

use axum::Json;
use axum::http::{HeaderMap, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::dialect::{Dialect, Refusal, items, pieces, refuse, streamed, texts};
use super::openai::OpenAi;
use super::tools::strings;
use super::{Message, Model, Provider, Role, Tool, Usage, pictures};

pub(super) struct Ollama;

impl Dialect for Ollama {
    const PROVIDER: Provider = Provider::Ollama;

    fn read(_: &Uri, _: &HeaderMap, body: &Value) -> Result<Vec<Message>, Refusal> {
        match body["model"].as_str().map(|model| model.trim_end_matches(":latest")) {
            Some(Model::NAME) => items(&body["messages"]).iter().map(read_message).collect(),
            Some(model) => refuse(404, format!("model '{model}' not found")),
            None => refuse(400, "model is required"),
        }
    }

    fn tools(body: &Value) -> Vec<Tool> {
        OpenAi::tools(body)
    }

    fn call(calls: Vec<(String, Value)>, usage: Usage) -> Value {
        let call = |(name, args)| json!({"function": {"name": name, "arguments": args}});
        let mut answer = last("", usage);
        answer["message"]["tool_calls"] = calls.into_iter().map(call).collect();
        answer
    }

    fn answer(body: &Value, text: &str, usage: Usage) -> Response {
        if body["stream"] == false {
            return Json(last(text, usage)).into_response();
        }
        let parts = pieces(text).map(part).chain([last("", usage)]);
        streamed("application/x-ndjson", parts.map(|part| format!("{part}\n")))
    }

    fn usual_message(status: u16) -> &'static str {
        match status {
            400 => "invalid request",
            401 | 403 => "unauthorized",
            404 => "model not found",
            429 | 503 => "server busy, please try again.  maximum pending requests exceeded",
            _ => "model runner has unexpectedly stopped",
        }
    }

    fn error_body(refusal: &Refusal) -> Value {
        json!({"error": refusal.message})
    }
}

fn part(content: &str) -> Value {
    json!({
        "model": Model::NAME,
        "created_at": jiff::Timestamp::now().to_string(),
        "message": {"role": "assistant", "content": content},
        "done": false,
    })
}

fn last(content: &str, usage: Usage) -> Value {
    let mut last = part(content);
    last["done"] = true.into();
    last["done_reason"] = "stop".into();
    last["prompt_eval_count"] = usage.input.into();
    last["eval_count"] = usage.output.into();
    last
}

fn read_message(message: &Value) -> Result<Message, Refusal> {
    let role = match message["role"].as_str() {
        Some("system") => Role::System,
        Some("user") => Role::User,
        Some("assistant") => Role::Assistant,
        Some("tool") => Role::Tool,
        _ => return refuse(400, "invalid role"),
    };
    match &message["content"] {
        content @ (Value::String(_) | Value::Null) => {
            let made = items(&message["tool_calls"]).iter().map(|call| &call["function"]["name"]);
            let pictures =
                items(&message["images"]).iter().map(|it| pictures::read(None, it.as_str()));
            let pictures = pictures.collect::<Result<_, _>>()?;
            Ok(Message { role, text: texts(content).concat(), calls: strings(made), pictures })
        }
        _ => refuse(400, "json: cannot unmarshal into ChatRequest.messages.content of type string"),
    }
}
