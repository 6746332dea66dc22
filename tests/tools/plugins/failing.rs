//! One bad plugin fails alone.

use kite_harness::assert_has;
use serde_json::{Value, json};

use crate::rig::{Rig, SKILLS_CONFIG, assert_refused};

impl Rig {
    pub(super) async fn await_problem(&self, part: &str) {
        self.kite.wait_for_status(|status| status["problems"].to_string().contains(part)).await;
    }

    async fn misbehave(&self, how: &str) -> Result<Value, kite_protocol::RpcError> {
        self.tool("alice", "misbehave", json!({ "how": how })).await
    }
}

#[tokio::test]
async fn a_plugin_that_does_not_load_throws_or_exits_leaves_the_others_running() {
    let rig = Rig::with_plugins(&["broken", "modern", "unruly"], json!({})).await;
    rig.await_problem("a-package-that-is-not-there").await;
    assert_refused(rig.misbehave("exit").await, "process.exit(3)");
    assert_eq!(rig.misbehave("throwLater").await.unwrap(), "soon");
    rig.await_problem("plugin unruly had an error outside any call: from a timer").await;
    assert_eq!(rig.details("alice", "heard").await["service"], "started");
    assert_eq!(rig.node_processes(), 1);
}

#[tokio::test]
async fn a_plugin_that_ends_or_freezes_the_process_gets_one_of_its_own() {
    for how in ["kill", "spin"] {
        let entries = json!({ "unruly": { "kite": { "timeout": 2 } } });
        let rig = Rig::with_plugins(&["modern", "unruly"], entries).await;
        rig.misbehave(how).await.unwrap_err();
        kite_harness::eventually(async || (rig.node_processes() == 2).then_some(()).ok_or(how))
            .await;
        assert_eq!(rig.misbehave("behave").await.unwrap(), "fine");

        rig.misbehave(how).await.unwrap_err();
        assert_eq!(rig.details("alice", "heard").await["service"], "started");
    }
}

#[tokio::test]
async fn a_slip_in_the_settings_is_named_and_the_last_ones_hold() {
    let rig = Rig::with_plugins(&["modern"], json!({})).await;
    let save = |entries: Value| {
        rig.kite.write(SKILLS_CONFIG, format!("{:#}", json!({ "plugins": entries })))
    };
    save(json!({ "modern": { "config": { "greting": "hi" } } }));
    rig.await_problem("config.json:5: unknown key `greting`; did you mean `greeting`?").await;
    assert_eq!(rig.details("alice", "whoami").await["config"]["greeting"], "hello");
    save(json!({ "memory-cor": { "enabled": true } }));
    rig.await_problem("did you mean `memory-core`?").await;

    rig.kite.write(SKILLS_CONFIG, "{ broken");
    rig.await_problem("config.json:1").await;
    assert_has(&rig.kite.run(&["tool", "shout", r#"{"text":"on"}"#]).await, "ON");
}
