//! Models, and their keys.

use kite_plugin_host::Dialect;
use kite_protocol::model::Complete;
use serde_json::{Value, json};

use crate::Source;
use crate::plan::Draft;
use crate::source::{Block, items, members, texts};

/// A provider that the hosts know without being told.
struct Known {
    id: &'static str,
    /// Kite's name for its API.
    provider: &'static str,
    base_url: Option<&'static str>,
    key_variable: &'static str,
}

const KNOWN: [Known; 12] = [
    Known::native("anthropic", "anthropic", "ANTHROPIC_API_KEY"),
    Known::native("google", "gemini", "GEMINI_API_KEY"),
    Known::native("ollama", "ollama", "OLLAMA_API_KEY"),
    Known::native("openai", "openai", "OPENAI_API_KEY"),
    Known::compatible("cerebras", "https://api.cerebras.ai/v1", "CEREBRAS_API_KEY"),
    Known::compatible("deepseek", "https://api.deepseek.com", "DEEPSEEK_API_KEY"),
    Known::compatible("groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY"),
    Known::compatible("mistral", "https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
    Known::compatible("moonshot", "https://api.moonshot.ai/v1", "MOONSHOT_API_KEY"),
    Known::compatible("openrouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    Known::compatible("together", "https://api.together.xyz/v1", "TOGETHER_API_KEY"),
    Known::compatible("xai", "https://api.x.ai/v1", "XAI_API_KEY"),
];
const CLAWDBOTS_DEFAULT: &str = "anthropic/claude-opus-4-5";

impl Known {
    const fn native(id: &'static str, provider: &'static str, key_variable: &'static str) -> Self {
        Self { id, provider, base_url: None, key_variable }
    }

    const fn compatible(id: &'static str, url: &'static str, key_variable: &'static str) -> Self {
        Self { id, provider: "openai", base_url: Some(url), key_variable }
    }
}

/// As the source names it: `<provider>/<id>`.
pub struct Model {
    pub provider: String,
    pub id: String,
}

impl Source {
    pub(crate) fn model_of(&self, agent: &Value) -> Option<Model> {
        let defaults = self.at("/agents/defaults");
        let mut choices = [&agent["model"], &defaults["model"]].into_iter();
        let named = choices.find_map(|model| model.as_str().or(model["primary"].as_str()));
        let named =
            named.or((self.dialect == Dialect::Clawdbot).then_some(CLAWDBOTS_DEFAULT))?.trim();
        let has_alias = |entry: &Value| {
            entry["alias"].as_str().is_some_and(|it| it.eq_ignore_ascii_case(named))
        };
        let aliased = members(&defaults["models"]).find(|(_, entry)| has_alias(entry));
        let full = aliased.map_or(named, |(full, _)| full);
        let (provider, id) = full.split_once('/').unwrap_or(("anthropic", full));
        Some(Model { provider: provider.to_lowercase(), id: id.into() })
    }

    /// From the provider's settings, the auth profiles in their order, or the usual variable.
    fn key_for(&self, provider: &str, known: Option<&Known>, agent: &str) -> Option<&str> {
        let written = self.at("/models/providers")[provider]["apiKey"].as_str();
        // Clawdbot also takes a variable's bare name there.
        let written = written.map(|key| self.references.variable(key).unwrap_or(key));

        let order: Vec<_> = texts(&self.at("/auth/order")[provider]).collect();
        let stores = [agent, "", "main"].into_iter().filter_map(|it| self.state.profiles.get(it));
        let profiles = stores.flat_map(|store| members(&store["profiles"]));
        let keys = profiles.filter(|(_, it)| it["provider"] == provider && it["type"] == "api_key");
        let keys = keys.filter_map(|(id, profile)| {
            let rank = order.iter().position(|it| it == id).or(order.is_empty().then_some(0))?;
            Some((rank, profile["keyRef"].as_str().or(profile["key"].as_str())?))
        });
        let stored = keys.min_by_key(|(rank, _)| *rank).map(|(_, key)| key);

        let usual = known.and_then(|known| self.references.variable(known.key_variable));
        [written, stored, usual]
            .into_iter()
            .flatten()
            .find(|key| self.references.lacks(key).is_none())
    }
}

impl Draft<'_> {
    /// Returns the model's name in `kite.json`, unless it cannot be brought over.
    pub fn add_model(&mut self, Model { provider, id }: &Model, agent: &str) -> Option<String> {
        let (source, full) = (self.source, format!("{provider}/{id}"));
        let own = &source.at("/models/providers")[provider];
        let known = KNOWN.iter().find(|known| known.id == provider);
        let listed = items(&own["models"]).find(|model| model["id"] == **id);
        let api = match listed.and_then(|it| it["api"].as_str()).or(own["api"].as_str()) {
            Some("openai-completions" | "openai-responses") => Some("openai"),
            Some("anthropic-messages") => Some("anthropic"),
            Some("google-generative-ai") => Some("gemini"),
            Some("ollama") => Some("ollama"),
            Some(_) => None,
            None => known.map(|it| it.provider).or(own["baseUrl"].as_str().map(|_| "openai")),
        };
        let base_url = own["baseUrl"].as_str().or(known.and_then(|known| known.base_url));
        // Without an address of its own, the key would go to the API's maker.
        let has_address = match base_url {
            Some(url) => source.references.lacks(url).is_none(),
            None => known.is_some_and(|known| Some(known.provider) == api),
        };
        let Some(api) = api.filter(|_| has_address) else {
            let file = self.existing.home.settings_file();
            let why =
                format!("Kite does not know how to reach it; add a model to {}", file.display());
            self.leave(format!("The model {full}"), why);
            return None;
        };

        let is_it = |entry: &Value| {
            entry["provider"] == api
                && entry["model"] == **id
                && entry["base_url"].is_null() == base_url.is_none()
        };
        let mut present = self.existing.models.iter().chain(&self.plan.models);
        if let Some((name, _)) = present.clone().find(|(name, entry)| {
            **name == full || (is_it(entry) && *name == Complete::DEFAULT_MODEL)
        }) {
            return Some(name.clone());
        }
        let has_default = present.any(|(name, _)| name == Complete::DEFAULT_MODEL);
        let name = if has_default { full.clone() } else { Complete::DEFAULT_MODEL.into() };

        let key = source.key_for(provider, known, agent);
        if key.is_none() && api != "ollama" && own["baseUrl"].is_null() {
            let file = self.existing.home.settings_file();
            let why = format!(
                "it has no API key, and Kite takes no sign-in; set `api_key` in {}",
                file.display()
            );
            self.leave(format!("Access to {full}"), why);
        }
        self.leave_keys(
            &format!("models.providers.{provider}."),
            own,
            &["api", "apiKey", "baseUrl", "models"],
        );
        let settings = [("base_url", base_url), ("api_key", key)].into_iter();
        let settings: Block =
            settings.filter_map(|(key, it)| Some((key.into(), it?.into()))).collect();
        let mut entry = self.conceal(&[provider], &settings.into());
        (entry["provider"], entry["model"]) = (json!(api), json!(id));
        self.plan.models.insert(name.clone(), entry);
        Some(name)
    }
}
