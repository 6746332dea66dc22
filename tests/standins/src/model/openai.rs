//! OpenAI's chat completions.

use axum::Json;
use axum::http::{HeaderMap, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::dialect::{
    Dialect, Refusal, header, items, pieces, refuse, streamed, texts, unknown_key,
};
use super::tools::{self, new_id, strings};
use super::{Message, Model, Provider, Role, Tool, Usage, pictures};

const PARAMETERS: &str = "audio frequency_penalty function_call functions logit_bias logprobs \
    max_completion_tokens max_tokens messages metadata modalities model moderation n \
    parallel_tool_calls prediction presence_penalty prompt_cache_key prompt_cache_options \
    prompt_cache_retention reasoning_effort response_format safety_identifier seed \
    service_tier stop store stream stream_options temperature tool_choice tools top_logprobs \
    top_p user verbosity web_search_options";

pub(super) struct OpenAi;

impl Dialect for OpenAi {
    const PROVIDER: Provider = Provider::OpenAi;

    fn read(_: &Uri, headers: &HeaderMap, body: &Value) -> Result<Vec<Message>, Refusal> {
        match header(headers, "authorization").and_then(|value| value.strip_prefix("Bearer ")) {
            Some(Model::KEY) => {}
            Some(_) => return refuse(401, Self::usual_message(401)),
            None => return refuse(401, "You didn't provide an API key."),
        }
        match body["model"].as_str() {
            Some(Model::NAME) => {}
            Some(model) => return refuse(404, format!("The model `{model}` does not exist")),
            None => return refuse(400, "you must provide a model parameter"),
        }
        if let Some(key) = unknown_key(body, PARAMETERS) {
            return refuse(400, format!("Unrecognized request argument supplied: {key}"));
        }
        if !body["stream_options"].is_null() && body["stream"] != true {
            return refuse(400, "'stream_options' is only allowed when 'stream' is enabled.");
        }
        if !body["max_tokens"].is_null() && !body["max_completion_tokens"].is_null() {
            return refuse(400, "Setting 'max_tokens' and 'max_completion_tokens' is unsupported.");
        }
        match items(&body["messages"]) {
            [] => refuse(400, "Invalid 'messages': empty array."),
            messages => messages.iter().enumerate().map(read_message).collect(),
        }
    }

    fn tools(body: &Value) -> Vec<Tool> {
        let functions = items(&body["tools"]).iter().map(|tool| &tool["function"]);
        functions.map(|function| tools::read(function, "parameters")).collect()
    }

    fn call(calls: Vec<(String, Value)>, usage: Usage) -> Value {
        let calls = calls.into_iter().map(|(name, args)| {
            let function = json!({"name": name, "arguments": args.to_string()});
            json!({"id": new_id("call"), "type": "function", "function": function})
        });
        let message = json!({
            "role": "assistant",
            "content": null,
            "reasoning_content": Model::REASONING,
            "tool_calls": calls.collect::<Value>(),
        });
        let choices = json!([{"index": 0, "message": message, "finish_reason": "tool_calls"}]);
        completion("chat.completion", choices, &counts(usage))
    }

    fn answer(body: &Value, text: &str, usage: Usage) -> Response {
        let usage = counts(usage);
        if body["stream"] != true {
            let message = json!({"role": "assistant", "content": text, "refusal": null});
            let choices = json!([{"index": 0, "message": message, "finish_reason": "stop"}]);
            return Json(completion("chat.completion", choices, &usage)).into_response();
        }

        let chunk = |choices, usage| completion("chat.completion.chunk", choices, usage);
        let delta = |delta: Value, finish: Option<&str>| {
            chunk(json!([{"index": 0, "delta": delta, "finish_reason": finish}]), &Value::Null)
        };
        let mut chunks = vec![delta(json!({"role": "assistant", "content": ""}), None)];
        chunks.extend(pieces(text).map(|piece| delta(json!({"content": piece}), None)));
        chunks.push(delta(json!({}), Some("stop")));
        if body["stream_options"]["include_usage"] == true {
            chunks.push(chunk(json!([]), &usage));
        }
        let frames = chunks.iter().map(|chunk| format!("data: {chunk}\n\n"));
        streamed("text/event-stream", frames.chain(["data: [DONE]\n\n".to_owned()]))
    }

    fn usual_message(status: u16) -> &'static str {
        match status {
            400 => "This model's maximum context length is 128000 tokens.",
            401 => "Incorrect API key provided.",
            403 => "Country, region, or territory not supported",
            404 => "The model does not exist or you do not have access to it.",
            429 => "Rate limit reached for requests",
            503 => "The engine is currently overloaded, please try again later",
            _ => "The server had an error while processing your request.",
        }
    }

    fn error_body(Refusal { status, message }: &Refusal) -> Value {
        let kind = match status {
            429 => "requests",
            500.. => "server_error",
            _ => "invalid_request_error",
        };
        let code = match status {
            400 if message == Self::usual_message(400) => Some("context_length_exceeded"),
            401 => Some("invalid_api_key"),
            403 => Some("unsupported_country_region_territory"),
            404 => Some("model_not_found"),
            429 => Some("rate_limit_exceeded"),
            _ => None,
        };
        json!({"error": {"message": message, "type": kind, "param": null, "code": code}})
    }
}

fn counts(Usage { input, output }: Usage) -> Value {
    json!({"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output})
}

fn completion(object: &str, choices: Value, usage: &Value) -> Value {
    json!({
        "id": "chatcmpl-standin",
        "object": object,
        "created": jiff::Timestamp::now().as_second(),
        "model": Model::NAME,
        "choices": choices,
        "usage": usage,
    })
}

fn read_message((index, message): (usize, &Value)) -> Result<Message, Refusal> {
    let invalid = |field, why| refuse(400, format!("Invalid 'messages[{index}].{field}': {why}."));
    let role = match message["role"].as_str() {
        Some("system" | "developer") => Role::System,
        Some("user") => Role::User,
        Some("assistant") => Role::Assistant,
        Some("tool") if message["tool_call_id"].is_string() => Role::Tool,
        Some("tool") => return invalid("tool_call_id", "missing required parameter"),
        _ => return invalid("role", "not a supported value"),
    };
    let is_banned = |c: char| c.is_whitespace() || "<|\\/>".contains(c);
    if message["name"].as_str().is_some_and(|name| name.is_empty() || name.contains(is_banned)) {
        return invalid("name", "string does not match pattern");
    }
    let content = &message["content"];
    let calls_tools = role == Role::Assistant && !items(&message["tool_calls"]).is_empty();
    if !content.is_string() && items(content).is_empty() && !calls_tools {
        return invalid("content", "expected a string or an array of parts");
    }
    let made = items(&message["tool_calls"]).iter().map(|call| &call["id"]);
    let calls = strings(made.chain([&message["tool_call_id"]]));
    if calls.iter().any(|id| id.len() > 40) {
        return invalid("tool_calls", "string too long");
    }
    let pictures = items(content).iter().filter(|part| part["type"] != "text").map(|part| {
        let url = part["image_url"]["url"].as_str().filter(|_| part["type"] == "image_url");
        match url.and_then(|url| url.strip_prefix("data:")?.split_once(";base64,")) {
            Some((declared, data)) if role == Role::User => {
                pictures::read(Some(declared), Some(data))
            }
            _ => refuse(400, format!("Invalid 'messages[{index}].content': not a supported part.")),
        }
    });
    Ok(Message {
        role,
        text: texts(content).join("\n"),
        calls,
        pictures: pictures.collect::<Result<_, _>>()?,
    })
}
