//! What is particular to channels on Clawdbot. The scenarios that both hosts pass are elsewhere.

use kite_harness::{BRIDGE_CONFIG, Kite, host_of};
use kite_plugin_host::{Dialect, clawdbot};
use kite_protocol::COMMANDS;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Map, json};

use crate::stage::Stage;

#[tokio::test]
async fn every_bundled_channel_loads() {
    let (mut kite, _) = tokio::join!(Kite::new(), host_of(Dialect::Clawdbot));
    // Only a plugin that has loaded has told Kite its keys.
    let block = json!({ "kite": { "host": "clawdbot" }, "noSuchKey": true });
    let blocks =
        Map::from_iter(clawdbot::CHANNELS.iter().map(|id| (id.to_string(), block.clone())));
    kite.write(BRIDGE_CONFIG, format!("{:#}", json!({ "channels": blocks })));
    kite.start().await;
    for id in clawdbot::CHANNELS {
        let account = kite.wait_for_account(id, "default", "failed").await;
        kite_harness::assert_has(account["detail"].as_str().unwrap(), "unknown key `noSuchKey`");
    }
}

#[tokio::test]
async fn telegram_is_told_of_a_message_only_once_the_kernel_has_it() {
    let mut stage = Stage::running_telegram_on(Dialect::Clawdbot).await;
    let menu = stage.telegram_bot.wait_for_command("help").await;
    assert_eq!(menu, COMMANDS.map(|it| it.name));
    let [bot, _] = stage.bots();
    let alice = stage.person(&bot, "member").await;
    let chat = bot.private(&alice);
    chat.expect_echo(&alice, "warm").await;
    stage.kite.wait_until_idle().await;

    let kernel = stage.kite.module("kernel").await["pid"].as_i64().unwrap();
    stage.telegram_bot.wait_until_polling().await;
    kill(Pid::from_raw(kernel.try_into().unwrap()), Signal::SIGSTOP).unwrap();
    chat.say(&alice, "in between");
    stage.telegram_bot.wait_until_not_polling().await;
    stage.kite.crash().await;

    stage.start().await;
    assert_eq!(chat.next().await.text, "echo: in between");
    chat.expect_echo(&alice, "after").await;
}
