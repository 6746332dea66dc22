//! `kite add` with a real channel plugin. This needs the npm registry.

use kite_harness::{BRIDGE_CONFIG, Kite, Output, Terminal, assert_has};
use serde_json::Value;

use crate::servers::Server;

#[tokio::test]
async fn a_channel_is_added_and_set_up_in_the_terminal_while_the_rest_runs_on() {
    let (kite, server) = tokio::join!(Kite::running(), Server::ngircd());
    let pids = async || -> Vec<Value> {
        let status = kite.status().await;
        status["modules"].as_array().unwrap().iter().map(|module| module["pid"].clone()).collect()
    };
    let before = pids().await;

    // The test's own environment names the registry.
    let online = |arguments: &[&str]| {
        let mut command = kite.command(arguments);
        command.envs(std::env::vars_os().filter(|it| !it.0.to_string_lossy().starts_with("KITE_")));
        command
    };
    let mut terminal = Terminal::run(online(&["add", "@openclaw/irc@2026.9.5"]));
    let answers = [
        ("host:", "127.0.0.1"),
        ("port:", "70000"),
        ("maximum", &server.port.to_string()),
        ("tls:", "jj"),
        ("nick:", "kite"),
        ("username:", ""),
        ("realname:", "${PLAIN}"),
        ("channels:", "#general, #help"),
        ("password:", "open sesame"),
    ];
    for (question, keys) in answers {
        terminal.answer(question, keys).await;
    }
    let shown = terminal.sees("is connected").await;
    terminal.succeeds().await;

    let config = kite.read(BRIDGE_CONFIG);
    for part in ["// Each block", r#""tls": false"#, "#help", "$${PLAIN}", "${IRC_PASSWORD}"] {
        assert_has(&config, part);
    }
    assert_has(&kite.read(".env"), "IRC_PASSWORD='open sesame'");
    assert!(!shown.contains("sesame") && !shown.contains("Policy"), "{shown}");
    assert_eq!(pids().await, before);

    Output::of(online(&["remove", "irc"]), "").await.success();
    kite.wait_for_account("irc", "default", "stopped").await;
    assert_has(&kite.read(BRIDGE_CONFIG), "#help");
}
