//! Anthropic's messages.

use axum::Json;
use axum::http::{HeaderMap, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::dialect::{
    Dialect, Refusal, header, items, pieces, refuse, streamed, texts, unknown_key,
};
use super::tools::{self, is_plain, new_id, strings};
use super::{Message, Model, Provider, Role, Tool, Usage, pictures};

const PARAMETERS: &str = "cache_control container inference_geo max_tokens messages metadata \
    model output_config service_tier stop_sequences stream system temperature thinking \
    tool_choice tools top_k top_p";

pub(super) struct Anthropic;

impl Dialect for Anthropic {
    const PROVIDER: Provider = Provider::Anthropic;

    fn read(_: &Uri, headers: &HeaderMap, body: &Value) -> Result<Vec<Message>, Refusal> {
        match header(headers, "x-api-key") {
            Some(Model::KEY) => {}
            Some(_) => return refuse(401, Self::usual_message(401)),
            None => return refuse(401, "x-api-key header is required"),
        }
        if header(headers, "anthropic-version").is_none() {
            return refuse(400, "anthropic-version: header is required");
        }
        match body["model"].as_str() {
            Some(Model::NAME) => {}
            Some(model) => return refuse(404, format!("model: {model}")),
            None => return refuse(400, "model: Field required"),
        }
        if !body["max_tokens"].is_u64() {
            return refuse(400, "max_tokens: Field required");
        }
        if let Some(key) = unknown_key(body, PARAMETERS) {
            return refuse(400, format!("{key}: Extra inputs are not permitted"));
        }
        let turns = items(&body["messages"]);
        if turns.is_empty() {
            return refuse(400, "messages: at least one message is required");
        }
        let system = Message::new(Role::System, texts(&body["system"]).join("\n"));
        let turns = turns.iter().enumerate().map(read_message).collect::<Result<Vec<_>, _>>()?;
        Ok([system].into_iter().chain(turns.concat()).collect())
    }

    fn tools(body: &Value) -> Vec<Tool> {
        items(&body["tools"]).iter().map(|tool| tools::read(tool, "input_schema")).collect()
    }

    fn call(calls: Vec<(String, Value)>, usage: Usage) -> Value {
        let thinking = json!({"type": "thinking", "thinking": Model::REASONING, "signature": Model::REASONING});
        let call = |(name, args)| json!({"type": "tool_use", "id": new_id("toolu"), "name": name, "input": args});
        let content = [thinking].into_iter().chain(calls.into_iter().map(call));
        message(content.collect(), Some("tool_use"), usage)
    }

    fn answer(body: &Value, text: &str, usage: Usage) -> Response {
        let (block, output) = (|text: &str| json!({"type": "text", "text": text}), usage.output);
        if body["stream"] != true {
            return Json(message(json!([block(text)]), Some("end_turn"), usage)).into_response();
        }

        let mut events = vec![
            (
                "message_start",
                json!({"message": message(json!([]), None, Usage { output: 0, ..usage })}),
            ),
            ("content_block_start", json!({"index": 0, "content_block": block("")})),
        ];
        let delta = |text| json!({"index": 0, "delta": {"type": "text_delta", "text": text}});
        events.extend(pieces(text).map(|piece| ("content_block_delta", delta(piece))));
        let end = json!({"delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": output}});
        events.extend([
            ("content_block_stop", json!({"index": 0})),
            ("message_delta", end),
            ("message_stop", json!({})),
        ]);
        let frames = events.into_iter().map(|(name, mut data)| {
            data["type"] = name.into();
            format!("event: {name}\ndata: {data}\n\n")
        });
        streamed("text/event-stream", frames)
    }

    fn usual_message(status: u16) -> &'static str {
        match status {
            400 => "prompt is too long: 200001 tokens > 200000 maximum",
            401 => "invalid x-api-key",
            403 => "Request not allowed",
            404 => "Not found",
            429 => "This request would exceed the rate limit for your organization.",
            529 => "Overloaded",
            _ => "Internal server error",
        }
    }

    fn error_body(Refusal { status, message }: &Refusal) -> Value {
        let kind = match status {
            401 => "authentication_error",
            403 => "permission_error",
            404 => "not_found_error",
            413 => "request_too_large",
            429 => "rate_limit_error",
            529 => "overloaded_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        json!({"type": "error", "error": {"type": kind, "message": message}})
    }
}

fn message(content: Value, stop_reason: Option<&str>, Usage { input, output }: Usage) -> Value {
    json!({
        "id": "msg_standin",
        "type": "message",
        "role": "assistant",
        "model": Model::NAME,
        "content": content,
        "stop_reason": stop_reason,
        "stop_sequence": null,
        "usage": {"input_tokens": input, "output_tokens": output},
    })
}

/// Each result counts as a message of its own.
fn read_message((index, message): (usize, &Value)) -> Result<Vec<Message>, Refusal> {
    let invalid = |why: &str| refuse(400, format!("messages.{index}: {why}"));
    let role = match message["role"].as_str() {
        Some("user") => Role::User,
        Some("assistant") => Role::Assistant,
        _ => return invalid("role should be 'user' or 'assistant'"),
    };
    if let Some(key) = unknown_key(message, "role content") {
        return invalid(&format!("{key}: Extra inputs are not permitted"));
    }
    let blocks = |kind| items(&message["content"]).iter().filter(move |it| it["type"] == kind);
    let calls = strings(blocks("tool_use").map(|block| &block["id"]));
    if !calls.iter().all(|id| is_plain(id)) {
        return invalid("tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'");
    }
    if blocks("thinking").any(|block| block["signature"] != Model::REASONING) {
        return invalid("Invalid `signature` in `thinking` block");
    }
    let results = blocks("tool_result").map(|block| Message {
        calls: strings([&block["tool_use_id"]]),
        ..Message::new(Role::Tool, texts(&block["content"]).join("\n"))
    });
    let results: Vec<_> = results.collect();
    let texts = texts(&message["content"]);
    if texts.is_empty() && items(&message["content"]).is_empty() {
        return invalid("all messages must have non-empty content");
    }
    if texts.iter().any(|text| text.trim().is_empty()) {
        return invalid("text content blocks must contain non-whitespace text");
    }
    let pictures = blocks("image").map(|block| &block["source"]).map(|source| {
        let data = source["data"].as_str().filter(|_| source["type"] == "base64");
        pictures::read(source["media_type"].as_str().or(Some("")), data)
    });
    let pictures = pictures.collect::<Result<_, _>>()?;
    Ok(tools::after_results(results, Message { role, text: texts.join("\n"), calls, pictures }))
}
