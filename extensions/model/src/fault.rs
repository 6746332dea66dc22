//! Turns what went wrong in a request into a cause and a fix.

use std::error::Error;

use genai::webc;
use kite_home::Provider;
use kite_protocol::model::{Failure, FailureKind};
use serde_json::Value;

use crate::target::Target;

/// Providers disagree on statuses, so their words count first. Gemini's 429 for a per-minute limit
/// speaks of quota and billing too, which is why those two words alone prove nothing.
const TELLING_WORDS: [(FailureKind, &[&str]); 6] = [
    (FailureKind::BadKey, &["api_key_invalid", "invalid_api_key", "api key not valid"]),
    (FailureKind::Quota, &["insufficient_quota", "credit balance", "usage limits", "perday"]),
    (
        FailureKind::TooLong,
        &[
            "context length",
            "context_length",
            "context size",
            "context window",
            "prompt is too long",
            "input token count",
        ],
    ),
    (
        FailureKind::NoTools,
        &["does not support tools", "support tool use", "enable-auto-tool-choice", "--jinja"],
    ),
    (FailureKind::UnknownModel, &["model_not_found", "invalid model", "not a valid model"]),
    (FailureKind::Filtered, &["content_filter", "content_policy", "blockreason"]),
];

pub fn of_error(target: &Target, error: &genai::Error) -> Failure {
    let (kind, said) = match error {
        genai::Error::WebModelCall { webc_error, .. } => match webc_error {
            webc::Error::ResponseFailedStatus { status, body, .. } => {
                let said = message_in(body).unwrap_or_else(|| format!("HTTP {status}"));
                (classify(status.as_u16(), body), said)
            }
            webc::Error::Reqwest(error) => (FailureKind::Unreachable, root_cause(error)),
            _ => (FailureKind::BadConfig, "its answer is not JSON".into()),
        },
        // This error's own text holds the whole conversation.
        genai::Error::ChatResponseGeneration { response_body, .. } => {
            return of_odd_body(target, response_body);
        }
        other => (FailureKind::Refused, other.to_string()),
    };
    explain(target, kind, &said)
}

/// For a success that holds no answer. Gateways report errors that way.
pub fn of_odd_body(target: &Target, body: &Value) -> Failure {
    let text = body.to_string();
    let status = body["error"]["code"].as_u64().and_then(|code| code.try_into().ok());
    let said = message_in(&text).unwrap_or_else(|| "no answer in its response".into());
    explain(target, classify(status.unwrap_or(500), &text), &said)
}

fn classify(status: u16, body: &str) -> FailureKind {
    let body = body.to_lowercase();
    let told = TELLING_WORDS.iter().find(|(_, words)| words.iter().any(|word| body.contains(word)));
    match (told, status) {
        (Some((kind, _)), _) => *kind,
        (_, 401 | 403) => FailureKind::BadKey,
        (_, 402) => FailureKind::Quota,
        (_, 404) if body.contains("model") => FailureKind::UnknownModel,
        (_, 300..=399 | 404 | 405) => FailureKind::BadConfig,
        (_, 413) => FailureKind::TooLong,
        (_, 429) => FailureKind::RateLimit,
        (_, 408 | 500..) => FailureKind::ServerFault,
        _ => FailureKind::Refused,
    }
}

/// `said` is the server's or the system's account of it.
pub fn explain(target: &Target, kind: FailureKind, said: &str) -> Failure {
    let (server, model) = (target.origin(), &target.model);
    // Providers quote a wrong key with only its middle masked.
    let words = said.split_whitespace().map(|word| if word.contains("**") { "***" } else { word });
    let said = target.quote(&words.collect::<Vec<_>>().join(" "));
    let (cause, fix) = match kind {
        FailureKind::NoModel | FailureKind::BadConfig => (
            format!("{server} does not answer as this provider would"),
            "Check `provider` and `base_url` in kite.json.".into(),
        ),
        FailureKind::BadKey if target.has_key() => {
            (format!("{server} refused the key"), "Check `api_key` in kite.json.".into())
        }
        FailureKind::BadKey => {
            (format!("{server} wants a key"), "Add `api_key` in kite.json.".into())
        }
        FailureKind::UnknownModel => (
            format!("{server} has no model `{model}`"),
            match target.provider {
                Provider::Ollama => format!("Run `ollama pull {model}`, or change kite.json."),
                _ => "Check `model` in kite.json.".to_owned(),
            },
        ),
        FailureKind::Quota => (
            format!("The account at {server} is out of credit or quota"),
            "Check its plan and billing.".into(),
        ),
        FailureKind::RateLimit => {
            (format!("{server} is limiting requests"), "Try again in a minute.".into())
        }
        FailureKind::TooLong => (
            format!("The request is too long for `{model}`"),
            "Shorten the message or the agent's prompt, or lower `max_tokens` in kite.json.".into(),
        ),
        FailureKind::NoTools => (
            format!("`{model}` at {server} takes no tools"),
            "To use tools, choose another model in kite.json.".into(),
        ),
        FailureKind::Unreachable => (
            format!("{server} cannot be reached"),
            "Check that it is up, the network, and `base_url` in kite.json.".into(),
        ),
        FailureKind::Timeout => (
            format!("`{model}` at {server} took too long"),
            "Try again, or choose a faster model in kite.json.".into(),
        ),
        FailureKind::ServerFault => (format!("{server} failed"), "Try again later.".into()),
        FailureKind::EmptyAnswer => (
            format!("`{model}` gave an empty answer"),
            "Try again. If it ran out of tokens, raise `max_tokens` in kite.json.".into(),
        ),
        FailureKind::Filtered => (
            format!("The content filter at {server} withheld the answer"),
            "Word it differently, or start afresh with /new.".into(),
        ),
        FailureKind::Refused => (
            format!("{server} refused the request"),
            "Check the model's settings in kite.json.".into(),
        ),
    };
    Failure::new(kind, format!("{cause} ({said}). {fix}"))
}

fn message_in(body: &str) -> Option<String> {
    let body: Value = serde_json::from_str(body).ok()?;
    let places = [
        "/error/message",
        "/0/error/message",
        "/error",
        "/message",
        "/detail",
        "/promptFeedback/blockReason",
    ];
    places.into_iter().find_map(|place| body.pointer(place)?.as_str()).map(str::to_owned)
}

/// The outermost error is left out, since it holds the whole address.
fn root_cause(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    causes.last().map_or_else(|| "the connection failed".into(), ToString::to_string)
}

#[cfg(test)]
mod tests {
    use FailureKind::*;

    use super::*;

    #[test]
    fn the_words_outrank_the_status() {
        for (status, body, kind) in [
            (429, r#"{"error":{"code":"insufficient_quota"}}"#, Quota),
            (400, "Your credit balance is too low", Quota),
            (429, "quotaId: GenerateRequestsPerDayPerProjectPerModel", Quota),
            (429, "exceeded your quota, see billing; RequestsPerMinutePerProject", RateLimit),
            (500, "the request exceeds the available context size", TooLong),
            (404, "404 page not found", BadConfig),
            (400, "library/gemma3:4b does not support tools", NoTools),
            (301, "", BadConfig),
            (400, "temperature is not supported", Refused),
        ] {
            assert_eq!(classify(status, body), kind, "{body}");
        }
    }
}
