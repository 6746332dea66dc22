//! `exec` and `process`.

use std::fs;

use kite_harness::{Kite, assert_has, eventually};
use serde_json::{Value, json};

use super::{CONFIG, Caller, SKILL_KEY, Stage};

/// Leaves one process in the shell's group and one outside it, and notes their ids.
const LITTER: &str =
    "sleep 600 & one=$!; setsid sleep 600 & echo $one $! > ids.new; mv ids.new ids";

async fn in_background(caller: &Caller<'_>, command: &str) -> Value {
    let started = caller.call("exec", json!({ "command": command, "background": true })).await;
    started.unwrap()["details"]["sessionId"].clone()
}

async fn littered(stage: &Stage) -> String {
    let file = stage.workspace("bob").join("ids");
    let ids = eventually(async || fs::read_to_string(&file)).await;
    fs::remove_file(file).unwrap();
    ids
}

async fn wait_until_gone(ids: String) {
    let is_alive =
        |id: &&str| fs::read(format!("/proc/{id}/cmdline")).is_ok_and(|it| !it.is_empty());
    eventually(async || ids.split_whitespace().find(is_alive).map_or(Ok(()), Err)).await;
}

#[tokio::test]
async fn a_command_gets_only_the_variables_that_are_meant_for_it() {
    let mut kite = Kite::new().await;
    kite.env.insert("OPERATORS_KEY".into(), "of-the-operator".into());
    kite.write(CONFIG, r#"{"exec":{"env":{"FOR_ALL":"shared"}}}"#);
    let stage = Stage::of(kite).await;
    let (bob, library) = (stage.person("bob"), stage.offer_skills().await);

    let args = json!({ "command": "env; echo oops >&2; exit 3", "env": { "GIVEN": "$(id) 风" } });
    let output = bob.text("exec", args).await;
    for part in ["GIVEN=$(id) 风\n", "FOR_ALL=shared", "bob/.home\n", "oops\n[Exit code 3]"] {
        assert_has(&output, part);
    }
    assert!(!output.contains("KEY") && !output.contains("TOKEN"), "{output}");

    let with = |skill| json!({ "command": "echo $KEY; echo $KEY > key", "skill": skill });
    bob.is_refused("exec", with("closed"), "not allowed").await;
    assert!(library.calls.is_empty());
    assert_eq!(bob.text("exec", with("open")).await, "[hidden]\n[Exit code 0]");
    assert_eq!(fs::read_to_string(stage.workspace("bob").join("key")).unwrap().trim(), SKILL_KEY);

    bob.is_refused("exec", json!({ "command": "true", "elevated": true }), "unknown field").await;
    for name in ["-i", "KITE_COMMAND"] {
        bob.is_refused("exec", json!({ "command": "true", "env": { name: "" } }), "cannot set")
            .await;
    }
}

#[tokio::test]
async fn no_process_outlives_its_command() {
    let mut stage = Stage::start().await;
    let (bob, endless) = (stage.person("bob"), format!("{LITTER}; sleep 600"));
    assert_eq!(bob.sh(LITTER).await, "[Exit code 0]");
    wait_until_gone(littered(&stage).await).await;

    let args = json!({ "command": endless, "timeout": 2, "yieldMs": 60_000 });
    assert_has(&bob.text("exec", args).await, "time limit of 2s");
    wait_until_gone(littered(&stage).await).await;

    let of_cancelled = tokio::select! {
        output = bob.sh(&endless) => panic!("{output}"),
        ids = littered(&stage) => ids,
    };
    wait_until_gone(of_cancelled).await;

    let flood = bob.sh("yes 风筝🪁").await;
    assert!(flood.len() < 25_000 && flood.contains("Killed after printing"), "{}", flood.len());

    in_background(&bob, &endless).await;
    let of_crashed = littered(&stage).await;
    let pid = stage.kite.module("tools").await["pid"].clone();
    stage.kite.kill_module("tools").await;
    wait_until_gone(of_crashed).await;

    stage.kite.wait_for_module("tools", |it| it["state"] == "running" && it["pid"] != pid).await;
    in_background(&bob, &endless).await;
    stage.kite.stop().await;
}

#[tokio::test]
async fn background_commands_belong_to_their_workspace_and_are_few() {
    let stage = Stage::start().await;
    let (alice, bob) = (stage.person("alice"), stage.person("bob"));
    let id = in_background(&bob, "read name; echo hi $name; cat").await;
    let on = |action| json!({ "action": action, "sessionId": id, "timeout": 30_000 });
    assert_has(&alice.text("process", on("list")).await, "no commands");
    alice.is_refused("process", on("kill"), "`list`").await;

    bob.text("process", json!({ "action": "submit", "sessionId": id, "data": "风" })).await;
    assert_has(&bob.text("process", on("poll")).await, "hi 风\n[Still running");
    bob.is_refused("process", on("clear"), "still running").await;
    bob.text("process", json!({ "action": "write", "sessionId": id, "eof": true })).await;
    assert_eq!(bob.text("process", on("poll")).await, "[Exit code 0]");
    assert_has(&bob.text("process", on("log")).await, "hi 风");
    bob.text("process", on("clear")).await;
    assert_has(&bob.text("process", on("list")).await, "no commands");

    let slow = json!({ "command": "sleep 600", "yieldMs": 1 });
    let first = bob.call("exec", slow.clone()).await.unwrap()["details"]["sessionId"].clone();
    for _ in 1..8 {
        in_background(&bob, "sleep 600").await;
    }
    bob.is_refused("exec", slow, "8 commands are running").await;
    assert_eq!(alice.sh("cat").await, "[Exit code 0]");
    let kill = json!({ "action": "kill", "sessionId": first });
    assert_eq!(bob.text("process", kill).await, "[Killed]");

    stage.kite.write("peers/bob/switches.json", r#"{"deny":["process"]}"#);
    bob.is_refused("exec", json!({ "command": "true", "background": true }), "`process`").await;
    assert_eq!(bob.text("exec", json!({ "command": "true", "yieldMs": 0 })).await, "[Exit code 0]");
}
