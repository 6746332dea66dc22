//! Kite, set up as an operator would.

use std::path::Path;

use anyhow::{Result, ensure};
use kite_standins::model::{Model, Provider};
use serde_json::json;
use tokio::process::Command;

use crate::stage::{GREETER, PEOPLE, Stage};

/// Sets up the home, and returns the command that starts Kite.
pub async fn install(stage: &Stage, cache: &Path) -> Result<Command> {
    let kite = |args: &[&str]| -> Result<Command> {
        let mut command = stage.command(env!("CARGO_BIN_EXE_kite"))?;
        command.args(args).env("KITE_HOME", stage.path(".kite")).env("KITE_CACHE", cache);
        Ok(command)
    };
    let run = async |args: &[&str]| {
        let status = kite(args)?.status().await?;
        ensure!(status.success(), "`kite {}` failed; {}", args.join(" "), stage.last_words());
        Ok(())
    };

    run(&["setup", "--yes"]).await?;
    let model = json!({
        "provider": "openai",
        "model": Model::NAME,
        "base_url": stage.model.base_url(Provider::OpenAi),
        "api_key": Model::KEY,
    });
    stage.write_json(".kite/kite.json", &json!({"models": {"default": model}}))?;
    let telegram = json!({"botToken": stage.bot.token(), "apiRoot": stage.telegram.url()});
    stage.write_json(
        ".kite/extensions/channels/clawdbot-bridge/config.json",
        &json!({"channels": {"telegram": telegram}}),
    )?;
    // Owners, because everyone else has a rate limit.
    for id in PEOPLE.chain([GREETER]) {
        let (account, peer) = (format!("telegram:{id}"), format!("person-{id}"));
        run(&["peers", "add", &account, "--id", &peer, "--role", "owner"]).await?;
    }
    kite(&["start"])
}
