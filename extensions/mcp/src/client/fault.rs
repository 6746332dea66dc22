//! Says why a server failed, and what to do about it.

use std::error::Error;

use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;
use rmcp::transport::streamable_http_client::StreamableHttpError;

type HttpError = StreamableHttpError<reqwest::Error>;

const MAX_CHARACTERS: usize = 300;
const CHECK_URL: &str = "check that `url` in kite.json is its streamable HTTP address";

pub fn explain(error: &anyhow::Error) -> String {
    if let Some(error) = error.downcast_ref() {
        return in_greeting(error);
    }
    match error.downcast_ref() {
        Some(ServiceError::TransportSend(transport)) => in_transport(&*transport.error),
        Some(ServiceError::TransportClosed) => "it closed the connection".into(),
        Some(ServiceError::McpError(error)) => {
            format!("it would not list its tools: {}", brief(&error.message))
        }
        _ => format!("{error:#}"),
    }
}

fn in_greeting(error: &ClientInitializeError) -> String {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => in_greeting(fallback),
        ClientInitializeError::TransportError { error, .. } => in_transport(&*error.error),
        ClientInitializeError::JsonRpcError(error) => {
            format!("it refused to begin: {}", brief(&error.message))
        }
        other => format!("it does not speak MCP as Kite does: {}", brief(&other.to_string())),
    }
}

fn in_transport(error: &(dyn Error + Send + Sync + 'static)) -> String {
    match error.downcast_ref::<HttpError>() {
        Some(HttpError::AuthRequired(_)) => for_status(401),
        Some(HttpError::InsufficientScope(_)) => for_status(403),
        Some(HttpError::SessionExpired) => for_status(404),
        Some(HttpError::HttpStatus(answer)) => for_status(answer.status),
        Some(HttpError::UnexpectedServerResponse(text)) => status_in(text)
            .map_or_else(|| format!("its answer is not MCP; {CHECK_URL}"), for_status),
        Some(HttpError::UnexpectedContentType(_)) => format!("its answer is not MCP; {CHECK_URL}"),
        Some(HttpError::Client(error)) => {
            // reqwest's own message quotes the address, whose path may be a secret.
            let cause = anyhow::Chain::new(error).skip(1).last().map(ToString::to_string);
            let cause = cause.unwrap_or_else(|| "no answer".into());
            format!("it cannot be reached ({cause}); check that it runs, its `url`, and any proxy")
        }
        _ => brief(&error.to_string()),
    }
}

/// rmcp gives most statuses only as `HTTP 404 Not Found: <body>`.
fn status_in(text: &str) -> Option<u16> {
    text.strip_prefix("HTTP ")?.get(..3)?.parse().ok()
}

fn for_status(status: u16) -> String {
    let fix = match status {
        401 | 403 => {
            "give it a valid token in kite.json, as in \
             \"headers\": { \"Authorization\": \"Bearer ${TOKEN}\" }"
        }
        429 | 500.. => "Kite keeps trying",
        _ => CHECK_URL,
    };
    format!("it answered HTTP {status}; {fix}")
}

/// The first line of a server's own words. It is cut between words, so that no secret is cut in
/// two, which would hide it from the mask.
fn brief(text: &str) -> String {
    let mut length = 0;
    let words = text.lines().next().unwrap_or_default().split_inclusive(' ');
    let fits = |word: &&str| {
        length += word.chars().count();
        length <= MAX_CHARACTERS
    };
    words.take_while(fits).collect()
}
