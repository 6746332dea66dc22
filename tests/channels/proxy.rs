//! `HTTPS_PROXY` and `NO_PROXY` hold for polls, sends, sockets, media and models.
//!
//! Slack's and LINE's own tests also run behind the proxy.

use std::collections::BTreeSet;

use kite_harness::assert_has;
use kite_standins::model::Provider;
use kite_standins::{Discord, Telegram, discord, telegram};
use serde_json::json;

use crate::stage::Stage;

#[tokio::test]
async fn all_but_the_kernel_link_goes_through_the_proxy() {
    let mut stage = Stage::new().await;
    let (telegram, discord) = tokio::join!(Telegram::start(), Discord::start());
    let bots = Bots(telegram.add_bot("kite_bot"), discord.add_bot_behind(&stage.proxy, "kite"));
    stage.proxy.serve("api.telegram.org", &telegram.url());
    let model = stage.kite.model.base_url(Provider::OpenAi);
    stage.proxy.serve("api.openai.com", &model);
    let settings = stage.kite.read("kite.json").replace(&model, "https://api.openai.com/v1");
    stage.kite.write("kite.json", settings);
    // As people also write them: in the home's file, and with no scheme.
    let address = stage.kite.env.remove("HTTPS_PROXY").unwrap().replace("http://", "");
    let variables = format!("HTTPS_PROXY={address}\nHTTP_PROXY={address}\n");
    stage.kite.write(".env", stage.kite.read(".env") + &variables);
    stage.configure(json!({
        "telegram": { "botToken": bots.0.token() },
        "discord": { "token": bots.1.token() },
    }));
    stage.start().await;

    bots.exchange_pictures(&stage).await;
    stage.assert_nothing_escaped();
    let hosts: BTreeSet<_> = stage.proxy.passages().all().into_iter().map(|it| it.host).collect();
    let expected = [
        "api.openai.com",
        "api.telegram.org",
        "cdn.discordapp.com",
        "discord.com",
        "gateway.discord.gg",
    ];
    assert_eq!(Vec::from_iter(hosts), expected);
}

#[tokio::test]
async fn what_no_proxy_names_is_reached_directly() {
    let mut stage = Stage::new().await;
    let (telegram, discord) = tokio::join!(Telegram::start(), Discord::start());
    let bots = Bots(telegram.add_bot("kite_bot"), discord.add_bot("kite"));
    stage.kite.env.extend([
        ("HTTP_PROXY".into(), stage.proxy.url()),
        ("NO_PROXY".into(), "example.org,127.0.0.1".into()),
        ("DISCORD_API_URL".into(), discord.api_url()),
    ]);
    stage.configure(json!({
        "telegram": { "botToken": bots.0.token(), "apiRoot": telegram.url() },
        "discord": { "token": bots.1.token() },
    }));
    stage.start().await;

    bots.exchange_pictures(&stage).await;
    assert!(stage.proxy.passages().is_empty(), "{}", stage.proxy.passages().latest());
}

#[tokio::test]
async fn a_proxy_that_cannot_be_used_is_named_without_its_password() {
    let mut stage = Stage::new().await;
    stage.kite.env.insert("HTTPS_PROXY".into(), "socks5://me:hunter2@127.0.0.1:1".into());
    stage.configure(json!({ "telegram": { "botToken": "1:unused" } }));
    stage.kite.start().await;
    let status = stage.kite.wait_for_status(|it| it.to_string().contains("HTTPS_PROXY")).await;
    assert_has(&status.to_string(), "HTTPS_PROXY must name an HTTP proxy");
    assert!(!format!("{status}{}", stage.kite.run(&["logs"]).await).contains("hunter2"));
}

struct Bots(telegram::Bot, discord::Bot);

impl Bots {
    async fn exchange_pictures(&self, stage: &Stage) {
        let Self(telegram, discord) = self;
        let (alice, bob) = (telegram::User::new(1001, "Alice"), discord::User::new("bob"));
        stage.kite.add_peer("telegram:1001", "alice", "owner").await;
        stage.kite.add_peer(&format!("discord:{}", bob.id), "bob", "owner").await;

        telegram.receive(telegram::Incoming::private(&alice, "look").with_photo(PICTURE));
        let message = discord::Incoming::new(&discord.dm(&bob), &bob, "look");
        discord.receive(message.with_file("dot.png", PICTURE));
        assert_has(&telegram.sent().next().await.text, "look");
        assert_has(&discord.sent().next().await.text, "look");
    }
}

const PICTURE: &[u8] = b"\x89PNG\r\n\x1a\n";
