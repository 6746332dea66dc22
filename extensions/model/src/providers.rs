//! What Kite knows of each provider.

use kite_home::Provider;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ProviderInfo {
    pub provider: Provider,
    /// As `kite.json` writes it.
    pub name: &'static str,
    pub label: &'static str,
    /// Where people usually keep their key, most usual first.
    pub key_variables: &'static [&'static str],
    pub base_url_variable: &'static str,
    pub default_base_url: &'static str,
    pub default_model: &'static str,
    /// Whether the default address wants a key. Another address may do without.
    pub needs_key: bool,
}

pub const PROVIDERS: [ProviderInfo; 4] = [
    ProviderInfo::of(Provider::Openai),
    ProviderInfo::of(Provider::Anthropic),
    ProviderInfo::of(Provider::Gemini),
    ProviderInfo::of(Provider::Ollama),
];

impl ProviderInfo {
    pub const fn of(provider: Provider) -> Self {
        match provider {
            Provider::Openai => Self {
                provider,
                name: "openai",
                label: "OpenAI, or a compatible server",
                key_variables: &["OPENAI_API_KEY"],
                base_url_variable: "OPENAI_BASE_URL",
                default_base_url: "https://api.openai.com/v1",
                default_model: "gpt-6-astra",
                needs_key: true,
            },
            Provider::Anthropic => Self {
                provider,
                name: "anthropic",
                label: "Anthropic",
                key_variables: &["ANTHROPIC_API_KEY"],
                base_url_variable: "ANTHROPIC_BASE_URL",
                default_base_url: "https://api.anthropic.com/v1",
                default_model: "claude-opus-5",
                needs_key: true,
            },
            Provider::Gemini => Self {
                provider,
                name: "gemini",
                label: "Google Gemini",
                key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
                base_url_variable: "GOOGLE_GEMINI_BASE_URL",
                default_base_url: "https://generativelanguage.googleapis.com/v1beta",
                default_model: "gemini-3.1-pro-preview",
                needs_key: true,
            },
            Provider::Ollama => Self {
                provider,
                name: "ollama",
                label: "Ollama",
                key_variables: &[],
                base_url_variable: "OLLAMA_HOST",
                default_base_url: "http://localhost:11434",
                default_model: "gemma4",
                needs_key: false,
            },
        }
    }
}
