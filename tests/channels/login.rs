//! `kite login`.

use std::process::Stdio;

use kite_harness::{Kite, assert_has, host_of};
use kite_plugin_host::Dialect;
use kite_standins::{Log, Weixin};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::parrot::FIXTURES;
use crate::stage::Stage;

/// Starts a command, and follows its lines.
fn follow(command: &mut Command) -> (Child, Log<String>) {
    let mut child = command.stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let (mut lines, log) =
        (BufReader::new(child.stdout.take().unwrap()).lines(), Log::new("its lines"));
    let printed = log.clone();
    tokio::spawn(async move {
        while let Ok(Some(line)) = lines.next_line().await {
            printed.push(line);
        }
    });
    (child, log)
}

async fn wait_for_qr_code(terminal: &Log<String>) {
    // The top of a finder pattern, in half blocks.
    terminal.find(|line| line.contains("█ ▄▄▄▄▄ █")).await;
}

async fn expect_advice_to_log_in(kite: &Kite, channel: &str) {
    let failed = kite.wait_for_account(channel, "default", "failed").await;
    assert!(failed["detail"].as_str().unwrap().ends_with(&format!(" login {channel}")), "{failed}");
}

#[tokio::test]
async fn weixin_works_once_its_code_is_scanned() {
    let mut stage = Stage::new().await;
    let weixin = Weixin::start(&stage.proxy).await;
    stage.kite.install(&["@tencent-weixin/openclaw-weixin@2.4.9"]).await;
    stage.configure(json!({ "openclaw-weixin": {} }));
    stage.kite.add_peer(&format!("openclaw-weixin:{}", Weixin::USER), "alice", "owner").await;
    stage.kite.start().await;
    let kite = &stage.kite;
    expect_advice_to_log_in(kite, "openclaw-weixin").await;
    assert_has(&kite.fail(&["login", "openclaw-wiexin"]).await, "did you mean `openclaw-weixin/");

    let (mut login, terminal) = follow(&mut kite.command(&["login", "openclaw-weixin"]));
    wait_for_qr_code(&terminal).await;
    weixin.scan();
    terminal.find(|line| line == "openclaw-weixin/default is logged in, and connects now.").await;
    assert!(login.wait().await.unwrap().success());

    kite.wait_until_connected().await;
    weixin.receive("你好");
    assert_eq!(weixin.sent().next().await, "echo: 你好");
    kite.run(&[
        "call",
        "channel.send",
        &json!({ "channel": "openclaw-weixin", "to": Weixin::USER, "content": "later" })
            .to_string(),
    ])
    .await;
    assert_eq!(weixin.sent().next().await, "later");
    assert_has(&kite.fail(&["login", "openclaw-weixin"]).await, "is connected");
    stage.assert_nothing_escaped();
}

/// Clawdbot's plugin takes any server for WhatsApp's. OpenClaw's takes only the real one.
#[tokio::test]
async fn whatsapp_shows_its_code_or_says_why_it_cannot() {
    let (mut stage, host) = (Stage::new().await, host_of(Dialect::Clawdbot).await);
    let mut door = Command::new(host.node());
    let (_door, said) =
        follow(door.arg(format!("{FIXTURES}/whatsapp-door.mjs")).arg(host.package()));
    stage.proxy.serve("web.whatsapp.com", &format!("http://127.0.0.1:{}", said.next().await));

    stage.configure(json!({ "whatsapp": {} }));
    let (login, terminal) = follow(&mut stage.kite.command(&["login", "whatsapp"]));
    wait_for_qr_code(&terminal).await;
    drop(login);

    stage.kite.install(&["@openclaw/whatsapp@2026.9.6"]).await;
    stage.kite.start().await;
    expect_advice_to_log_in(&stage.kite, "whatsapp").await;
    let refusal = stage.kite.fail(&["login", "whatsapp"]).await;
    assert!(refusal.contains("the log-in failed") && refusal.contains("certificate"), "{refusal}");
}
