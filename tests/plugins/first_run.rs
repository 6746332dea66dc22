//! From an empty machine to a first answer.

use kite_harness::{Kite, Output, assert_has};
use kite_protocol::COMMANDS;
use kite_standins::Model;
use kite_standins::model::Provider;

use crate::chat::{Bot, Person};
use crate::stage::{Stage, last_word};

/// Returns what set-up printed. Only set-up gets the secrets, so the start must find them saved.
async fn set_up(stage: &Stage, variables: &[(&str, String)]) -> String {
    let mut setup = stage.kite.command(&["setup", "--yes"]);
    setup.env("OPENAI_BASE_URL", stage.kite.model.base_url(Provider::OpenAi));
    setup.env("OPENAI_API_KEY", Model::KEY).env("KITE_MODEL", Model::NAME);
    setup.envs(variables.iter().cloned());
    Output::of(setup, "").await.success()
}

async fn start_claim_and_talk(stage: &mut Stage, bot: &Bot) {
    stage.kite.spawn();
    let code = last_word(&stage.kite.wait_for_output("/claim").await).to_owned();
    stage.kite.wait_for_output("is connected").await;

    let (operator, latecomer) = (Person::new("Olga"), Person::new("Lars"));
    let chat = bot.private(&operator);
    assert_has(&chat.ask(&operator, &format!("/claim {code}")).await, "now this bot's owner");
    chat.expect_echo(&operator, "hello").await;
    let refusal = bot.private(&latecomer).ask(&latecomer, &format!("/claim {code}")).await;
    assert_has(&refusal, "This bot is private");
    stage.kite.stop().await;
}

#[tokio::test]
async fn a_telegram_token_and_a_model_key_are_all_it_takes() {
    let mut stage = Stage::around(Kite::without_home().await).await;
    let token = stage.telegram_bot.token();
    let root = stage.telegram.url();
    set_up(&stage, &[("TELEGRAM_BOT_TOKEN", token), ("TELEGRAM_API_ROOT", root)]).await;

    let [bot, _] = stage.bots();
    start_claim_and_talk(&mut stage, &bot).await;
    assert_eq!(stage.telegram_bot.commands(), COMMANDS.map(|it| it.name));
    assert_eq!(
        stage.telegram.unknown_calls().len(),
        0,
        "{:?}",
        stage.telegram.unknown_calls().all()
    );
}

#[tokio::test]
async fn a_discord_token_and_a_model_key_are_all_it_takes() {
    let mut stage = Stage::around(Kite::without_home().await).await;
    let printed = set_up(&stage, &[("DISCORD_BOT_TOKEN", stage.discord_bot.token())]).await;
    let invite =
        format!("https://discord.com/oauth2/authorize?client_id={}&", stage.discord_bot.id());
    assert_has(&printed, &invite);

    let [_, bot] = stage.bots();
    start_claim_and_talk(&mut stage, &bot).await;
    assert_has(&stage.kite.output(), &invite);
    assert_eq!(stage.discord_bot.commands(), COMMANDS.map(|it| it.name));
    assert_eq!(stage.discord.unknown_calls().len(), 0, "{:?}", stage.discord.unknown_calls().all());
}
