//! Makes the request, and repeats it after a passing fault.

use std::sync::OnceLock;
use std::time::Duration;

use genai::chat::{ChatRequest, ChatResponse, StopReason};
use kite_protocol::model::{Complete, Completion, Failure, FailureKind, Usage};
use reqwest::header::RETRY_AFTER;

use crate::pictures::Pictures;
use crate::target::Target;
use crate::{dialogue, fault};

const RETRY_DELAYS: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
/// A person is waiting, so a server that asks for more than this gets no retry.
const LONGEST_RETRY_DELAY: Duration = Duration::from_secs(5);
const CONNECT_LIMIT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Caller {
    /// Built at first use: loading the root certificates costs time and memory.
    client: OnceLock<Result<genai::Client, Failure>>,
}

impl Caller {
    /// Dropping the future closes the request.
    pub async fn ask(
        &self,
        target: &Target,
        asked: Complete,
        limit: Duration,
    ) -> Result<Completion, Failure> {
        let response = tokio::time::timeout(limit, self.show(target, &asked)).await;
        let late = |_| fault::explain(target, FailureKind::Timeout, &format!("over {limit:?}"));
        to_completion(target, &asked, response.map_err(late)??)
    }

    /// Asks again without the pictures if they may be what failed. Servers say that in many ways,
    /// and with any of 400, 404, 413 and 500.
    async fn show(&self, target: &Target, asked: &Complete) -> Result<ChatResponse, Failure> {
        use FailureKind::{BadConfig, Filtered, Refused, ServerFault, TooLong, UnknownModel};

        let request = |pictures| dialogue::request(asked, pictures, &target.identity());
        let (all, none) = (Pictures::load(&asked.messages).await, Pictures::default());
        match self.send(target, request(&all)).await {
            Err(Failure {
                kind: BadConfig | Filtered | Refused | ServerFault | TooLong | UnknownModel,
                message,
                ..
            }) if !all.is_empty() => {
                tracing::info!("asking again without pictures, after: {message}");
                self.send(target, request(&none)).await
            }
            outcome => outcome,
        }
    }

    async fn send(&self, target: &Target, request: ChatRequest) -> Result<ChatResponse, Failure> {
        let client = self.client.get_or_init(build_client).as_ref().map_err(Failure::clone)?;
        let options = target.options();
        let mut delays = RETRY_DELAYS.into_iter();
        loop {
            let sent = client.exec_chat(target.service(), request.clone(), Some(&options)).await;
            let (failure, asked_delay) = match sent {
                Ok(ChatResponse { captured_raw_body: Some(body), .. })
                    if !body["error"].is_null() =>
                {
                    (fault::of_odd_body(target, &body), None)
                }
                Ok(response) => return Ok(response),
                Err(error) => (fault::of_error(target, &error), retry_after(&error)),
            };
            let may_pass = matches!(
                failure.kind,
                FailureKind::RateLimit | FailureKind::ServerFault | FailureKind::Unreachable
            );
            match delays.next().map(|usual| asked_delay.unwrap_or(usual)) {
                Some(delay) if may_pass && delay <= LONGEST_RETRY_DELAY => {
                    tokio::time::sleep(delay).await;
                }
                _ => return Err(failure),
            }
        }
    }
}

fn build_client() -> Result<genai::Client, Failure> {
    // An error only says that a provider is installed already.
    #[expect(deprecated, reason = "ring is small, and quick to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let build = || {
        let http = reqwest::Client::builder()
            .connect_timeout(CONNECT_LIMIT)
            // A redirect would carry headers such as `x-api-key` to another server.
            .redirect(reqwest::redirect::Policy::none())
            .build()?;
        anyhow::Ok(genai::Client::builder().with_reqwest(http).build()?)
    };
    build().map_err(|error| {
        let fix = "Install the system's CA certificates, then restart Kite.";
        Failure::new(FailureKind::BadConfig, format!("HTTPS cannot be set up ({error:#}). {fix}"))
    })
}

fn retry_after(error: &genai::Error) -> Option<Duration> {
    let seconds = error.headers()?.get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    Duration::try_from_secs_f64(seconds).ok()
}

fn to_completion(
    target: &Target,
    asked: &Complete,
    response: ChatResponse,
) -> Result<Completion, Failure> {
    let count = |tokens: Option<i32>| tokens.and_then(|n| n.try_into().ok()).unwrap_or(0);
    let usage = Usage {
        input_tokens: count(response.usage.prompt_tokens),
        output_tokens: count(response.usage.completion_tokens),
    };
    let speech = dialogue::speech(&response, &asked.tools, &target.identity());
    if speech.content.is_empty() && speech.tool_calls.is_empty() {
        let kind = match response.stop_reason {
            Some(StopReason::ContentFilter(_)) => FailureKind::Filtered,
            _ => FailureKind::EmptyAnswer,
        };
        let reason = response.stop_reason.as_ref().map_or("none", StopReason::raw);
        let failure = fault::explain(target, kind, &format!("stop reason: {reason}"));
        return Err(Failure { usage, ..failure });
    }
    Ok(Completion { speech, model: response.provider_model_iden.model_name.to_string(), usage })
}
