//! One model's settings, checked and put into genai's terms.

use genai::adapter::AdapterKind;
use genai::chat::{ChatOptions, ReasoningEffort};
use genai::resolver::{AuthData, Endpoint};
use genai::{Headers, ModelIden, ServiceTarget};
use kite_home::{ModelSettings, Provider};
use kite_protocol::model::{Failure, FailureKind};
use url::Url;

use crate::{ProviderInfo, address};

const LONGEST_QUOTE: usize = 300;

pub struct Target {
    pub provider: Provider,
    pub model: String,
    base_url: Url,
    key: Option<String>,
    max_tokens: Option<u32>,
}

impl Target {
    pub fn new(settings: &ModelSettings) -> Result<Self, Failure> {
        let provider = settings.provider;
        let info = ProviderInfo::of(provider);
        let bad_config = |message| Failure::new(FailureKind::BadConfig, message);

        let model = match (provider, settings.model.trim()) {
            (_, "") => return Err(bad_config("`model` is empty. Name a model in kite.json.")),
            // Google's own listings write names this way.
            (Provider::Gemini, name) => name.trim_start_matches("models/"),
            (_, name) => name,
        };
        let typed_url = settings.base_url.as_deref().filter(|url| !url.trim().is_empty());
        let base_url = address::base_url(provider, typed_url.unwrap_or(info.default_base_url))
            .ok_or_else(|| {
                bad_config("`base_url` in kite.json is not valid. Write it as https://host/path.")
            })?;
        let key = settings.api_key.as_ref().map(|key| key.0.trim()).filter(|key| !key.is_empty());
        if key.is_none() && typed_url.is_none() && info.needs_key {
            let message = format!("{} needs a key. Add `api_key` in kite.json.", info.name);
            return Err(Failure::new(FailureKind::BadKey, message));
        }
        if key.is_some_and(|key| key.chars().any(|c| c != ' ' && !c.is_ascii_graphic())) {
            let message = "`api_key` in kite.json holds a character that no key has. Copy it anew.";
            return Err(Failure::new(FailureKind::BadKey, message));
        }
        let (model, key) = (model.to_owned(), key.map(str::to_owned));
        Ok(Self { provider, model, base_url, key, max_tokens: settings.max_tokens })
    }

    pub fn has_key(&self) -> bool {
        self.key.is_some()
    }

    /// Tells this model from any other.
    pub fn identity(&self) -> String {
        format!("{} {} {}", ProviderInfo::of(self.provider).name, self.origin(), self.model)
    }

    /// The scheme, host and port. The rest of the address may hold a secret.
    pub fn origin(&self) -> String {
        self.base_url.origin().ascii_serialization()
    }

    /// What a server said, on one short line and without any secret that it echoed.
    pub fn quote(&self, said: &str) -> String {
        let secrets = [self.key.as_deref(), self.base_url.password(), self.base_url.query()];
        let masked = (secrets.into_iter().flatten().filter(|secret| !secret.is_empty()))
            .fold(said.to_owned(), |text, secret| text.replace(secret, "***"));
        let line = masked.split_whitespace().collect::<Vec<_>>().join(" ");
        line.trim_end_matches('.').chars().take(LONGEST_QUOTE).collect()
    }

    /// Leaves genai nothing to infer, so that it never reads a key from the environment.
    pub fn service(&self) -> ServiceTarget {
        let adapter = match self.provider {
            Provider::Openai => AdapterKind::OpenAI,
            Provider::Anthropic => AdapterKind::Anthropic,
            Provider::Gemini => AdapterKind::Gemini,
            Provider::Ollama => AdapterKind::Ollama,
        };
        let auth = match (self.provider, &self.key) {
            // Some local servers refuse the empty bearer token that genai would send.
            (Provider::Openai, None) => {
                let mut url = self.base_url.clone();
                url.set_path(&format!("{}chat/completions", self.base_url.path()));
                AuthData::RequestOverride { url: url.into(), headers: Headers::default() }
            }
            (_, key) => AuthData::Key(key.clone().unwrap_or_default()),
        };
        let endpoint = Endpoint::from_owned(self.base_url.as_str());
        ServiceTarget { endpoint, auth, model: ModelIden::new(adapter, self.model.as_str()) }
    }

    pub fn options(&self) -> ChatOptions {
        let options = ChatOptions { max_tokens: self.max_tokens, ..ChatOptions::default() };
        let options = options.with_capture_raw_body(true);
        match (self.provider, &self.key) {
            // A budget is not sent in this dialect, and stops genai from taking the end of a name
            // such as `qwen-max` for a reasoning effort.
            (Provider::Openai, _) => options.with_reasoning_effort(ReasoningEffort::Budget(0)),
            (Provider::Ollama, Some(key)) => {
                options.with_extra_headers(("Authorization", format!("Bearer {key}")))
            }
            _ => options,
        }
    }
}

#[cfg(test)]
mod tests {
    use kite_home::Secret;

    use super::*;

    fn refusal(provider: Provider, key: Option<&str>) -> Option<FailureKind> {
        let (model, api_key) = ("m".into(), key.map(|key| Secret(key.into())));
        let settings = ModelSettings { provider, model, base_url: None, api_key, max_tokens: None };
        Target::new(&settings).err().map(|failure| failure.kind)
    }

    #[test]
    fn a_hosted_provider_needs_a_usable_key() {
        assert_eq!(refusal(Provider::Openai, None), Some(FailureKind::BadKey));
        assert_eq!(refusal(Provider::Gemini, Some(" ")), Some(FailureKind::BadKey));
        assert_eq!(refusal(Provider::Anthropic, Some("sk-…")), Some(FailureKind::BadKey));
        assert_eq!(refusal(Provider::Anthropic, Some("sk-1\n")), None);
        assert_eq!(refusal(Provider::Ollama, None), None);
    }
}
