//! What set-up can add to a home, and adding it.

use std::path::PathBuf;

use anyhow::Result;
use kite_clawdbot_channels::{FIRST_CONFIG, discord_invite_url};
use kite_home::{FIRST_SETTINGS, Home, ModelSettings, Secret, Variables, edit_json, read_text};
use kite_model::{PROVIDERS, ProviderInfo};
use kite_protocol::model::Complete;

const MODEL_VARIABLE: &str = "KITE_MODEL";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Platform {
    pub channel: &'static str,
    pub label: &'static str,
    pub token_variable: &'static str,
    pub token_source: &'static str,
    token_key: &'static str,
    /// The key and the variable that name another server than the platform's own.
    server: Option<(&'static str, &'static str)>,
}

const TELEGRAM: Platform = Platform {
    channel: "telegram",
    label: "Telegram",
    token_variable: "TELEGRAM_BOT_TOKEN",
    token_source: "send /newbot to @BotFather",
    token_key: "botToken",
    server: Some(("apiRoot", "TELEGRAM_API_ROOT")),
};

const DISCORD: Platform = Platform {
    channel: "discord",
    label: "Discord",
    token_variable: "DISCORD_BOT_TOKEN",
    token_source: "the Bot page in the developer portal; switch on Message Content Intent there",
    token_key: "token",
    server: None,
};

pub const PLATFORMS: [Platform; 2] = [TELEGRAM, DISCORD];

#[derive(Default)]
pub struct Choices {
    /// Each with its token.
    pub bots: Vec<(Platform, String)>,
    pub model: Option<ModelChoice>,
}

pub struct ModelChoice {
    pub provider: ProviderInfo,
    pub name: String,
    pub base_url: Option<String>,
    /// The variable that holds the key, and its value.
    pub key: Option<(&'static str, String)>,
}

impl ModelChoice {
    /// A provider's defaults, and whatever its usual variables say.
    pub fn from_environment(provider: ProviderInfo, variables: &Variables) -> Self {
        Self {
            provider,
            name: variables.get(MODEL_VARIABLE).unwrap_or_else(|| provider.default_model.into()),
            base_url: variables.get(provider.base_url_variable),
            key: provider.key_variables.iter().find_map(|&name| Some((name, variables.get(name)?))),
        }
    }

    pub fn settings(&self) -> ModelSettings {
        ModelSettings {
            provider: self.provider.provider,
            model: self.name.clone(),
            base_url: self.base_url.clone(),
            api_key: self.key.clone().map(|(_, key)| Secret(key)),
            max_tokens: None,
        }
    }
}

impl Choices {
    /// With nobody to ask, a file that has been edited is left alone.
    pub fn from_environment(home: &Home, variables: &Variables) -> Result<Self> {
        let is_untouched =
            |path: PathBuf, first| read_text(&path).map(|it| it.is_none_or(|text| text == first));
        let mut choices = Self::default();
        if is_untouched(home.channel_config(), FIRST_CONFIG)? {
            let bots = PLATFORMS
                .into_iter()
                .filter_map(|it| Some((it, variables.get(it.token_variable)?)));
            choices.bots = bots.collect();
        }
        if is_untouched(home.settings_file(), FIRST_SETTINGS)? {
            let models =
                PROVIDERS.map(|provider| ModelChoice::from_environment(provider, variables));
            let offered = models.into_iter().filter(|it| it.key.is_some() || it.base_url.is_some());
            choices.model = offered.min_by_key(|model| model.key.is_none());
        }
        Ok(choices)
    }

    pub fn invites(&self) -> impl Iterator<Item = String> {
        let tokens = self.bots.iter().filter(|(platform, _)| *platform == DISCORD);
        tokens.filter_map(|(_, token)| discord_invite_url(token))
    }

    /// Secrets go into `.env`, and the JSON files refer to them.
    pub fn write(&self, home: &Home) -> Result<()> {
        let variables = Variables::load(home)?;
        let refer = |name, secret: &str| {
            Variables::save(home, name, secret.trim()).map(|()| format!("${{{name}}}"))
        };

        kite_clawdbot_channels::create_folder(home)?;
        kite_clawdbot_skills::create_folder(home)?;
        for (platform, token) in &self.bots {
            let token = refer(platform.token_variable, token)?;
            edit_json(&home.channel_config(), |root| {
                let block = root.object("channels").object(platform.channel);
                block.set(platform.token_key, token.into());
                if let Some((key, variable)) = platform.server
                    && let Some(server) = variables.get(variable)
                {
                    block.set(key, server.into());
                }
            })?;
        }

        home.write_first_files()?;
        if let Some(ModelChoice { provider, name, base_url, key }) = &self.model {
            let key = key.as_ref().map(|(variable, key)| refer(variable, key)).transpose()?;
            let members = [
                ("provider", Some(provider.name)),
                ("model", Some(name)),
                ("base_url", base_url.as_deref()),
                ("api_key", key.as_deref()),
            ];
            edit_json(&home.settings_file(), |root| {
                let block = root.object("models").object(Complete::DEFAULT_MODEL);
                for (key, value) in members {
                    value.into_iter().for_each(|value| block.set(key, value.into()));
                }
            })?;
        }
        Ok(())
    }
}
