//! What the commands print, and how they fail.

use std::process::Stdio;

use kite_harness::{Kite, Output, assert_has};
use kite_standins::model::Reply;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

#[tokio::test]
async fn a_suggested_command_works_as_printed() {
    let kite = Kite::new().await;
    for arguments in [&["status"][..], &["chat"], &["restart"], &["call", "a.b"], &["watch", ">"]] {
        assert_has(&kite.fail(arguments).await, "Kite is not running; start it with: ");
    }
    assert_eq!(kite.run(&["stop"]).await, "Kite is not running.\n");

    kite.add_peer("sms:1", "alice", "owner").await;
    let error = kite.fail(&["peers", "block", "bob"]).await;
    let mut shell = Command::new("/bin/sh");
    shell.env_clear().args(["-c", error.split_once("see: ").unwrap().1]);
    assert_has(&Output::of(shell, "").await.success(), "alice");
}

#[tokio::test]
async fn status_has_the_documented_shape() {
    let kite = Kite::running().await;
    let status = kite.status().await;
    assert_eq!((&status["channels"], status.get("console_url")), (&json!([]), Some(&Value::Null)));
    for id in ["kernel", "model", "conversation", "clawdbot-bridge"] {
        let module = kite.module(id).await;
        assert!(module["state"] == "running" && module["pid"].is_u64(), "{module}");
    }
    assert_has(&kite.fail(&["restart", "modle"]).await, "did you mean `model`?");
    assert_has(&kite.fail(&["logs", "modle"]).await, "model");
}

#[tokio::test]
async fn watch_prints_what_call_publishes_with_every_digit() {
    let kite = Kite::running().await;
    let mut watch = kite.command(&["watch", "demo.*"]);
    let mut watch = watch.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(watch.stderr.as_mut().unwrap()).lines().next_line().await.unwrap();

    let event = "{\"event\": \"demo.id\", \"data\": {\n\"id\":12345678901234567890123}}";
    Output::of(kite.command(&["call", "event.publish", "-"]), event).await.success();
    let line = BufReader::new(watch.stdout.as_mut().unwrap()).lines().next_line().await.unwrap();
    assert_has(&line.unwrap(), r#""id":12345678901234567890123}}"#);

    assert_has(&kite.fail(&["call", "event.publish", "{event: 1}"]).await, "not JSON");
    assert_has(&kite.fail(&["call", "model.nothing"]).await, "there are: complete");
    assert_has(&kite.fail(&["watch", "a.>.b"]).await, "a.>.b");
}

#[tokio::test]
async fn chat_prints_each_answer_once_and_lets_none_steer_the_terminal() {
    let kite = Kite::running().await;
    assert_eq!(kite.chat("one\r\n\n你好 🪁\n").await, "echo: one\necho: 你好 🪁\n");
    kite.model.answer_next(Reply::text("\u{1b}]0;title\u{7}two\nlines"));
    let output = Output::of(kite.command(&["chat"]), "three").await;
    assert_eq!((&*output.stdout, &*output.stderr), ("]0;titletwo\nlines\n", ""));
    assert_has(&kite.fail(&["chat", "--agent", "nobody"]).await, "there is no agent `nobody`");
}
