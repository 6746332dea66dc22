//! Several bots on a platform, and the true state of each.

use std::time::Duration;

use kite_harness::{BRIDGE_CONFIG, assert_has};
use kite_plugin_host::Dialect;
use kite_standins::Fault;
use serde_json::json;

use crate::chat::Bot;
use crate::stage::{Stage, on_both_hosts};

/// Waits for the state, and returns its cause. The terminal and `kite status` must give it too.
async fn cause_of(stage: &Stage, channel: &str, account: &str, state: &str) -> String {
    let entry = stage.kite.wait_for_account(channel, account, state).await;
    let cause = entry["detail"].as_str().unwrap().to_owned();
    stage.kite.wait_for_output(&cause).await;
    assert_has(&stage.kite.run(&["status"]).await, &cause);
    cause
}

#[tokio::test]
async fn each_bot_answers_its_own_messages_as_its_own_agent() {
    let mut stage = Stage::new().await;
    let telegram = stage.telegram.add_bot("work_bot");
    let discords = ["work", "shop", "club"].map(|name| (name, stage.discord.add_bot(name)));
    let mut channels = stage.both_channels();
    channels["telegram"]["accounts"]["work"] =
        json!({ "botToken": telegram.token(), "kite": { "agent": "clerk" } });
    for (name, bot) in &discords {
        channels["discord"]["accounts"][name] =
            json!({ "token": bot.token(), "kite": { "agent": "clerk" } });
    }
    stage.kite.write("agents/clerk/profile.md", "You keep the books.");
    stage.configure(channels);
    stage.start().await;

    let identified = discords.iter().map(|(_, bot)| bot.identified_at().unwrap());
    let spread = identified.clone().max().unwrap() - identified.min().unwrap();
    assert!(spread < Duration::from_secs(8), "the bots took turns to connect, over {spread:?}");

    let others = [Bot::Telegram(telegram), Bot::Discord(discords[0].1.clone())];
    for (first, second) in stage.bots().iter().zip(&others) {
        let alice = stage.person(first, "member").await;
        let (home, work) =
            (format!("{} home", first.channel()), format!("{} work", first.channel()));
        let (at_home, at_work) = (first.private(&alice), second.private(&alice));
        tokio::join!(at_home.expect_echo(&alice, &home), at_work.expect_echo(&alice, &work));
        second.new_group().expect_echo(&alice, "@bot in a group").await;
        assert_has(&stage.request_for(&work).system, "You keep the books.");
        assert!(!stage.request_for(&home).system.contains("books"));
        assert_eq!((at_home.transcript().len(), at_work.transcript().len()), (1, 1));
    }
}

on_both_hosts!(what_keeps_a_bot_from_hearing_is_named_with_its_fix);
async fn what_keeps_a_bot_from_hearing_is_named_with_its_fix(host: Dialect) {
    let mut stage = Stage::on(host).await;
    stage.telegram_bot.set_privacy_mode(true);
    stage.discord_bot.set_message_content(false);
    let lost = stage.telegram.add_bot("lost_bot");
    let mut channels = stage.both_channels();
    channels["telegram"]["accounts"] = json!({
        "typo": { "botToken": "7000000009:AAWrongWrongWrongWrongWrongWrongWro" },
        "lost": { "botToken": lost.token(), "kite": { "agent": "mian" } },
    });
    channels["discord"]["accounts"] =
        json!({ "typo": { "token": "MTIzNDU2Nzg5MDEyMzQ1Njc4.wrong.token" } });
    stage.configure(channels);
    stage.kite.start().await;

    let config = stage.kite.path(BRIDGE_CONFIG).display().to_string();
    for channel in ["telegram", "discord"] {
        let cause = cause_of(&stage, channel, "typo", "failed").await;
        assert!(cause.contains("token was refused") && cause.ends_with(&config), "{cause}");
    }

    stage.kite.wait_for_account("telegram", "default", "connected").await;
    assert_has(&stage.kite.wait_for_output("Privacy mode is on").await, "/setprivacy");
    assert_has(&stage.kite.run(&["status"]).await, "Privacy mode is on");

    assert_has(&cause_of(&stage, "discord", "default", "failed").await, "Message Content Intent");
    stage.discord_bot.set_message_content(true);
    stage.kite.wait_for_account("discord", "default", "connected").await;

    let line =
        1 + stage.kite.read(BRIDGE_CONFIG).lines().position(|it| it.contains("mian")).unwrap();
    let expected = format!("{config}:{line}: there is no agent `mian`; did you mean `main`?");
    assert_has(&cause_of(&stage, "telegram", "lost", "failed").await, &expected);
    stage.kite.write("agents/mian/profile.md", "You exist after all.");
    stage.kite.wait_for_account("telegram", "lost", "connected").await;

    let said = stage.kite.output() + &stage.kite.run(&["logs", "-n", "1000"]).await;
    assert!(!said.contains("AAWrong") && !said.contains("wrong.token"), "{said}");
}

on_both_hosts!(a_bot_that_loses_its_platform_says_so_and_comes_back);
async fn a_bot_that_loses_its_platform_says_so_and_comes_back(host: Dialect) {
    let stage = Stage::running_on(host).await;
    let [telegram, discord] = stage.bots();
    let alice = stage.person(&telegram, "member").await;
    let bob = stage.person(&discord, "member").await;

    for (status, cause) in [(409, "another program is polling"), (502, "Kite keeps trying")] {
        stage.telegram_bot.wait_until_polling().await;
        stage.telegram_bot.fail(Fault::status(status).on("getUpdates").always());
        // The message ends the open poll, and the next one meets the fault.
        telegram.private(&alice).expect_echo(&alice, "before").await;
        let entry = stage.kite.wait_for_account("telegram", "default", "degraded").await;
        assert_has(entry["detail"].as_str().unwrap(), cause);
        stage.telegram_bot.clear_faults();
        stage.wait_until_connected().await;
    }

    stage.discord_bot.drop_connections();
    discord.private(&bob).expect_echo(&bob, "while it was away").await;
    stage.wait_until_connected().await;

    a_revoked_token_is_replaced_by_a_save(&stage).await;
}

async fn a_revoked_token_is_replaced_by_a_save(stage: &Stage) {
    stage.telegram_bot.revoke();
    stage.discord_bot.revoke();
    for channel in ["telegram", "discord"] {
        let cause = cause_of(stage, channel, "default", "failed").await;
        assert_has(&cause, "token was refused");
        assert!(cause.contains("config.json, or run: ") && cause.ends_with(" setup"), "{cause}");
    }

    let (telegram, discord) = (stage.telegram.add_bot("new_bot"), stage.discord.add_bot("new"));
    let mut channels = stage.both_channels();
    channels["telegram"]["botToken"] = telegram.token().into();
    channels["discord"]["token"] = discord.token().into();
    stage.configure(channels);
    stage.wait_until_connected().await;
    // A new bot numbers its updates as the old one did, and they are no repeats.
    for bot in [Bot::Telegram(telegram), Bot::Discord(discord)] {
        let carol = stage.person(&bot, "member").await;
        bot.private(&carol).expect_echo(&carol, "hello, new bot").await;
    }
}
