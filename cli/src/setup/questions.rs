//! Set-up's side of a conversation in the terminal.

use anyhow::{Context, Result};
use cliclack::{confirm, input, log, password, select, spinner};
use kite_home::{Home, Settings, Variables};
use kite_launcher::News;
use kite_model::{PROVIDERS, ProviderInfo};
use kite_protocol::ChannelId;
use kite_protocol::channel::AccountState;
use kite_protocol::model::Complete;

use super::choices::{Choices, ModelChoice, PLATFORMS, Platform};
use crate::output::plain;

pub async fn ask(home: &Home, variables: &Variables) -> Result<Choices> {
    let configured = kite_clawdbot_channels::configured_channels(home)?;
    let has_model = Settings::load(home)?.models.contains_key(Complete::DEFAULT_MODEL);
    let asking = async {
        cliclack::intro("Set up Kite")?;
        let bots = ask_for_bot(&configured, variables)?.into_iter().collect();
        let model = if has_model { None } else { ask_for_working_model(variables).await? };
        anyhow::Ok(Choices { bots, model })
    };
    asking.await.context("set-up did not finish, and changed nothing")
}

/// Asks the platforms about each bot, to name what would keep it from hearing.
pub async fn check_bots(home: &Home) -> Result<()> {
    if !kite_clawdbot_channels::configured_channels(home)?.is_empty() {
        let checking = spinner();
        checking.start("Checking the bots");
        let accounts = kite_clawdbot_channels::check(home).await;
        checking.clear();
        for account in accounts? {
            let show =
                if account.state == AccountState::Connected { log::success } else { log::warning };
            show(plain(News::Account(account)))?;
        }
    }
    Ok(cliclack::outro("Done")?)
}

fn ask_for_bot(
    configured: &[ChannelId],
    variables: &Variables,
) -> Result<Option<(Platform, String)>> {
    let is_set = |platform: Platform| configured.iter().any(|id| id.as_str() == platform.channel);
    let question = PLATFORMS.into_iter().fold(select("Add a bot?"), |question, platform| {
        let change = if is_set(platform) { " (change its token)" } else { "" };
        question.item(Some(platform), format!("{}{change}", platform.label), "")
    });
    let Some(platform) = question.item(None, "Not now", "").interact()? else { return Ok(None) };
    // The environment would win over a token that is typed here.
    let Platform { token_variable, token_source, .. } = platform;
    let is_exported = std::env::var(token_variable).is_ok();
    let token = match variables.get(token_variable).filter(|_| is_exported || !is_set(platform)) {
        Some(token) => log::step(format!("Using {token_variable}")).map(|()| token)?,
        None => password(format!("The bot's token ({token_source})")).interact()?,
    };
    Ok(Some((platform, token)))
}

async fn ask_for_working_model(variables: &Variables) -> Result<Option<ModelChoice>> {
    loop {
        let question =
            PROVIDERS.iter().fold(select("Which model answers?"), |question, &provider| {
                question.item(Some(provider), provider.label, "")
            });
        let Some(provider) = question.item(None, "Not now", "").interact()? else {
            return Ok(None);
        };
        let model = ask_for_model(provider, variables)?;

        let checking = spinner();
        checking.start(format!("Trying {}", model.name));
        match kite_model::check(&model.settings()).await {
            Ok(()) => checking.stop(format!("{} answers", model.name)),
            Err(failure) => {
                checking.error(plain(failure));
                if confirm("Try other settings?").initial_value(true).interact()? {
                    continue;
                }
            }
        }
        return Ok(Some(model));
    }
}

fn ask_for_model(provider: ProviderInfo, variables: &Variables) -> Result<ModelChoice> {
    let usual = ModelChoice::from_environment(provider, variables);
    let text = |question, default| -> Result<String> {
        Ok(input(question).default_input(default).interact::<String>()?.trim().to_owned())
    };
    let address =
        text("Its address", usual.base_url.as_deref().unwrap_or(provider.default_base_url))?;
    let base_url = Some(address).filter(|address| address != provider.default_base_url);

    let key = match (usual.key, provider.key_variables.first()) {
        // The key in the environment is for the address in the environment, and no other.
        (Some((variable, key)), _) if base_url == usual.base_url => {
            log::step(format!("Using {variable}"))?;
            Some((variable, key))
        }
        (in_use, Some(&usual_variable)) => {
            let variable = if in_use.is_some() { "KITE_MODEL_API_KEY" } else { usual_variable };
            let mut question = match base_url {
                None => password("Its API key"),
                Some(_) => password("Its API key, if it takes one").allow_empty(),
            };
            let key = question.interact()?.trim().to_owned();
            (!key.is_empty()).then_some((variable, key))
        }
        (_, None) => None,
    };
    Ok(ModelChoice { provider, name: text("The model's name", &usual.name)?, base_url, key })
}
