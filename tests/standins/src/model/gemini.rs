//! Gemini's `generateContent`.

use axum::Json;
use axum::http::{HeaderMap, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::dialect::{Dialect, Refusal, header, items, refuse, texts, unknown_key};
use super::tools::{self, strings};
use super::{Message, Model, Provider, Role, Tool, Usage, pictures};

/// Google's APIs take each name in both spellings.
const PARAMETERS: &str = "contents model tools cachedContent cached_content generationConfig \
    generation_config safetySettings safety_settings systemInstruction system_instruction \
    toolConfig tool_config";
const BAD_KEY: &str = "API key not valid. Please pass a valid API key.";

pub(super) struct Gemini;

impl Dialect for Gemini {
    const PROVIDER: Provider = Provider::Gemini;

    fn read(uri: &Uri, headers: &HeaderMap, body: &Value) -> Result<Vec<Message>, Refusal> {
        let key_in_query = || uri.query()?.split('&').find_map(|pair| pair.strip_prefix("key="));
        match header(headers, "x-goog-api-key").or_else(key_in_query) {
            Some(Model::KEY) => {}
            Some(_) => return refuse(400, BAD_KEY),
            None => return refuse(403, "Method doesn't allow unregistered callers."),
        }
        let target = uri.path().trim_start_matches("/v1beta/models/");
        let (model, method) = target.split_once(':').unwrap_or((target, ""));
        if (model, method) != (Model::NAME, "generateContent") {
            let message = format!("models/{model} is not found, or is not supported for {method}.");
            return refuse(404, message);
        }
        if let Some(key) = unknown_key(body, PARAMETERS) {
            return refuse(400, format!("Invalid JSON payload received. Unknown name \"{key}\"."));
        }
        let contents = items(&body["contents"]);
        if contents.is_empty() {
            return refuse(400, "GenerateContentRequest.contents: contents is not specified");
        }
        let instruction = body.get("systemInstruction").or(body.get("system_instruction"));
        let system = instruction.map(|content| read_parts(Role::System, content));
        let all = system.into_iter().chain(contents.iter().map(read_content));
        Ok(all.collect::<Result<Vec<_>, _>>()?.concat())
    }

    fn tools(body: &Value) -> Vec<Tool> {
        let functions =
            items(&body["tools"]).iter().flat_map(|it| items(&it["functionDeclarations"]));
        functions.map(|function| tools::read(function, "parametersJsonSchema")).collect()
    }

    fn call(calls: Vec<(String, Value)>, usage: Usage) -> Value {
        let call = |(name, args)| json!({"functionCall": {"name": name, "args": args}});
        let mut parts: Value = calls.into_iter().map(call).collect();
        parts[0]["thoughtSignature"] = Model::REASONING.into();
        response(parts, usage)
    }

    fn answer(_: &Value, text: &str, usage: Usage) -> Response {
        Json(response(json!([{"text": text}]), usage)).into_response()
    }

    fn usual_message(status: u16) -> &'static str {
        match status {
            400 => "The input token count exceeds the maximum number of tokens allowed.",
            401 => "Request had invalid authentication credentials.",
            403 => "The caller does not have permission",
            404 => "Requested entity was not found.",
            429 => "Resource has been exhausted (e.g. check quota).",
            503 => "The model is overloaded. Please try again later.",
            _ => "An internal error has occurred.",
        }
    }

    fn error_body(Refusal { status, message }: &Refusal) -> Value {
        let name = match status {
            401 => "UNAUTHENTICATED",
            403 => "PERMISSION_DENIED",
            404 => "NOT_FOUND",
            429 => "RESOURCE_EXHAUSTED",
            503 => "UNAVAILABLE",
            500.. => "INTERNAL",
            _ => "INVALID_ARGUMENT",
        };
        let mut error = json!({"code": status, "message": message, "status": name});
        if message == BAD_KEY {
            let kind = "type.googleapis.com/google.rpc.ErrorInfo";
            error["details"] = json!([{"@type": kind, "reason": "API_KEY_INVALID"}]);
        }
        json!({"error": error})
    }
}

fn response(parts: Value, Usage { input, output }: Usage) -> Value {
    let content = json!({"role": "model", "parts": parts});
    json!({
        "candidates": [{"index": 0, "content": content, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": input,
            "candidatesTokenCount": output,
            "totalTokenCount": input + output,
        },
        "modelVersion": Model::NAME,
        "responseId": "standin",
    })
}

fn read_content(content: &Value) -> Result<Vec<Message>, Refusal> {
    match content["role"].as_str() {
        Some("user") | None => read_parts(Role::User, content),
        Some("model") => read_parts(Role::Assistant, content),
        Some(_) => refuse(400, "Please use a valid role: user, model."),
    }
}

fn read_parts(role: Role, content: &Value) -> Result<Vec<Message>, Refusal> {
    let parts = &content["parts"];
    if items(parts).is_empty() {
        return refuse(400, "GenerateContentRequest.contents: contents.parts must not be empty.");
    }
    if items(parts).iter().all(|part| part["text"] == "") {
        return refuse(400, "Unable to submit request because it must have a text parameter.");
    }
    let of_kind = |kind| items(parts).iter().filter_map(move |part| part.get(kind));
    let calls = strings(of_kind("functionCall").map(|call| &call["name"]));
    let results = of_kind("functionResponse").map(|result| Message {
        calls: strings([&result["name"]]),
        ..Message::new(Role::Tool, texts(&result["response"]["content"]).concat())
    });
    let pictures = of_kind("inlineData").chain(of_kind("inline_data")).map(|blob| {
        let declared = blob["mimeType"].as_str().or(blob["mime_type"].as_str());
        pictures::read(declared.or(Some("")), blob["data"].as_str())
    });
    let pictures = pictures.collect::<Result<_, _>>()?;
    Ok(tools::after_results(
        results.collect(),
        Message { role, text: texts(parts).join("\n"), calls, pictures },
    ))
}
