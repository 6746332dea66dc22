//! `kite import`, from another home to an answered message.

use std::fs;
use std::path::Path;

use kite_harness::{Kite, assert_has};
use kite_standins::Model;
use kite_standins::model::Provider;
use serde_json::json;

use crate::chat::Person;
use crate::stage::Stage;

#[tokio::test]
async fn after_an_import_the_listed_sender_is_answered_and_a_stranger_is_not() {
    let mut stage = Stage::around(Kite::without_home().await).await;
    let (alice, stranger) = (Person::new("alice"), Person::new("stranger"));
    let config = json!({
        "agents": { "defaults": { "model": { "primary": format!("lab/{}", Model::NAME) } } },
        "models": { "providers": { "lab": {
            "api": "openai-completions", "apiKey": Model::KEY,
            "baseUrl": stage.kite.model.base_url(Provider::OpenAi),
        } } },
        "tools": { "profile": "coding", "deny": ["group:runtime"] },
        "channels": { "telegram": {
            "botToken": stage.telegram_bot.token(), "apiRoot": stage.telegram.url(),
            "dmPolicy": "allowlist", "allowFrom": [alice.telegram.id],
            "groups": { "*": { "requireMention": true } }, "streamMode": "partial",
        } },
    });
    let source = Path::new(&stage.kite.env["HOME"]).join(".openclaw/openclaw.json");
    kite_home::replace(&source, &config.to_string()).unwrap();

    let plan = stage.kite.run(&["import"]).await;
    assert_has(&plan, "Nothing has been changed");
    assert!(!stage.kite.home().root().exists());
    let said = stage.kite.run(&["import", "--yes"]).await;
    assert_has(&said, "streamMode: the plugin does not take it");
    assert!(!said.contains(&stage.telegram_bot.token()) && !said.contains(Model::KEY), "{said}");
    assert_eq!(fs::read_to_string(&source).unwrap(), config.to_string());
    assert_eq!(fs::read_dir(source.parent().unwrap()).unwrap().count(), 1);

    stage.start().await;
    let [bot, _] = stage.bots();
    bot.private(&stranger).say(&stranger, "let me in");
    bot.private(&alice).expect_echo(&alice, "hello").await;
    stage.kite.wait_for_output(&bot.account_of(&stranger)).await;
    assert!(stage.requests_with("let me in").is_empty());
    let request = stage.request_for("hello").raw;
    assert!(request.contains(r#""name":"read""#) && !request.contains(r#""name":"exec""#));

    assert_eq!(stage.kite.status().await["problems"], json!([]));
    assert_has(&stage.kite.run(&["import", "--yes"]).await, "nothing more to import");
}
