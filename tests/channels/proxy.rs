//! `HTTPS_PROXY` and `NO_PROXY` hold for polls, sends, sockets, media and models.
//!
//! Slack's and LINE's own tests also run behind the proxy.

use std::collections::BTreeSet;
use std::fs;

use kite_harness::{assert_has, host_of};
use kite_plugin_host::Dialect;
use kite_standins::model::{Provider, Reply};
use kite_standins::{Discord, Telegram, discord, png, telegram};
use serde_json::json;

use crate::stage::Stage;

const CLIENTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/channels/fixtures/clients");
const SKILLS_CONFIG: &str = "extensions/services/clawdbot-skills/config.json";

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

#[tokio::test]
async fn each_kind_of_client_obeys_on_both_hosts() {
    for host in Dialect::ALL {
        host_of(host).await;
        let mut stage = Stage::new().await;
        let discord = Discord::start().await;
        stage.proxy.serve("served.test", &discord.api_url());
        stage.kite.env.insert("NO_PROXY".into(), "direct.test".into());
        let plugin = json!({ "kite": { "host": host, "env": stage.fence() } });
        stage.kite.run(&["add", CLIENTS]).await;
        stage.kite.write(SKILLS_CONFIG, json!({ "plugins": { "clients": plugin } }));
        stage.kite.start().await;
        stage.kite.wait_for_status(|status| status["plugins"][0]["state"] == "running").await;

        for (name, outcome) in [("served.test", "reached"), ("direct.test", "outside the test")] {
            let arguments = json!({ "host": name }).to_string();
            let report = stage.kite.run(&["tool", "reach", &arguments]).await;
            assert_eq!(report.matches(outcome).count(), 6, "on {host}: {report}");
        }
    }
}

struct Bots(telegram::Bot, discord::Bot);

impl Bots {
    async fn exchange_pictures(&self, stage: &Stage) {
        let Self(telegram, discord) = self;
        let (alice, bob) = (telegram::User::new(1001, "Alice"), discord::User::new("bob"));
        stage.kite.add_peer("telegram:1001", "alice", "owner").await;
        stage.kite.add_peer(&format!("discord:{}", bob.id), "bob", "owner").await;

        telegram.receive(telegram::Incoming::private(&alice, "look").with_photo(png(3, 1)));
        let message = discord::Incoming::new(&discord.dm(&bob), &bob, "look");
        discord.receive(message.with_file("dots.png", png(4, 1)));
        assert_has(&telegram.sent().next().await.text, "look");
        assert_has(&discord.sent().next().await.text, "look");
        stage.wait_for_picture(3, 1).await;
        stage.wait_for_picture(4, 1).await;

        let send_chart = |peer: &str| {
            let workspace = stage.kite.path(&format!("workspace/main/people/{peer}"));
            fs::write(workspace.join("chart.png"), png(5, 1)).unwrap();
            stage
                .kite
                .model
                .answer_next(Reply::calls([("message", json!({ "media": "chart.png" }))]));
        };
        send_chart("alice");
        telegram.receive(telegram::Incoming::private(&alice, "and yours?"));
        telegram.sent().find(|sent| !sent.uploads.is_empty()).await;
        stage.kite.wait_until_idle().await;
        send_chart("bob");
        discord.receive(discord::Incoming::new(&discord.dm(&bob), &bob, "and yours?"));
        discord.sent().find(|sent| !sent.uploads.is_empty()).await;
    }
}
