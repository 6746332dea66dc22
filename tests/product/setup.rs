//! A first run.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use kite_harness::{BRIDGE_CONFIG, Kite, assert_has};
use kite_home::Variables;

#[tokio::test]
async fn with_nothing_set_kite_runs_and_says_what_to_add() {
    let mut kite = Kite::without_home().await;
    kite.start().await;
    kite.wait_for_output("No model is set").await;
    kite.wait_for_output("kite chat").await;
    assert_has(&kite.chat("hi").await, "No model is set");
    assert_eq!(kite.status().await["problems"], serde_json::json!([]));
    kite.stop().await;
}

#[tokio::test]
async fn secrets_go_into_a_private_env_file_and_nowhere_else() {
    let mut kite = Kite::without_home().await;
    let secrets = [
        ("TELEGRAM_BOT_TOKEN", "1:t"),
        ("DISCORD_BOT_TOKEN", "d.d.d"),
        ("ANTHROPIC_API_KEY", "it's $a #key\\"),
    ];
    kite.env.extend(secrets.map(|(name, value)| (name.into(), value.into())));
    let printed =
        kite.run(&["setup", "--yes"]).await + &kite.read("kite.json") + &kite.read(BRIDGE_CONFIG);

    let saved = Variables::load(&kite.home()).unwrap();
    for (name, value) in secrets {
        assert_eq!(saved.in_file(name), Some(value));
        assert!(!printed.contains(value));
    }
    assert_has(&printed, r#""api_key": "${ANTHROPIC_API_KEY}""#);
    let mode = |name| fs::metadata(kite.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(""), mode(".env")), (0o700, 0o600));
}

#[tokio::test]
async fn a_second_setup_overwrites_nothing() {
    let mut kite = Kite::new().await;
    let files = ["kite.json", "switches.json", BRIDGE_CONFIG, "agents/main/profile.md"];
    files.iter().for_each(|name| kite.write(name, "{ /* mine */ }"));
    let env_file = kite.read(".env");
    kite.env
        .extend(["TELEGRAM_BOT_TOKEN", "OPENAI_API_KEY"].map(|name| (name.into(), "other".into())));
    kite.run(&["setup"]).await;
    files.iter().for_each(|name| assert_eq!(kite.read(name), "{ /* mine */ }"));
    assert_eq!(kite.read(".env"), env_file);
}

#[tokio::test]
async fn a_stopped_home_can_be_moved() {
    let mut kite = Kite::running().await;
    kite.chat("before the move").await;
    kite.stop().await;
    let new_place = kite.path("").with_file_name("搬家");
    fs::rename(kite.path(""), &new_place).unwrap();
    kite.env.insert("KITE_HOME".into(), new_place.to_str().unwrap().into());
    kite.start().await;
    kite.chat("after").await;
    assert_eq!(kite.model.requests().all()[1].user_texts(), ["before the move", "after"]);
}
