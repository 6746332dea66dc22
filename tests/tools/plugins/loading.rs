//! What a plugin may register, and what it is told.

use kite_harness::{assert_has, eventually};
use kite_standins::Model;
use serde_json::json;

use crate::rig::{Rig, SKILLS_CONFIG, assert_refused};
use crate::script::calling;

#[tokio::test]
async fn plugins_of_each_generation_load_and_learn_only_their_own_settings() {
    let entries = json!({ "modern": { "config": { "apiKey": "key-of-modern" } } });
    let rig = Rig::with_plugins(&["modern", "old"], entries).await;
    rig.kite.write("switches.json", r#"{"allow":["talk","*"]}"#);
    assert_eq!(rig.node_processes(), 1);

    assert_refused(rig.tool("bob", "whoami", json!({})).await, "modern/whoami or old/whoami");
    let (modern, old) =
        (rig.details("bob", "modern/whoami").await, rig.details("bob", "old/whoami").await);
    assert_eq!(modern["config"], json!({ "apiKey": "key-of-modern", "greeting": "hello" }));
    assert_eq!(old["imported"], json!(["function", "function", "function"]));
    assert!(!old.to_string().contains("modern"), "{old}");
    assert!(!modern.to_string().contains(Model::KEY) && modern["env"]["KITE_TOKEN"].is_null());
    assert_has(modern["context"]["sessionKey"].as_str().unwrap(), ":direct:bob-");
    assert_has(old["context"]["sessionKey"].as_str().unwrap(), ":dm:bob-");
    let alices = rig.details("alice", "modern/whoami").await;
    for key in ["agentId", "agentDir", "sessionKey", "workspaceDir", "senderIsOwner"] {
        assert_ne!(alices["context"][key], modern["context"][key], "{key}");
    }

    assert_eq!(rig.details("bob", "heard").await["service"], "started");
    assert_refused(rig.tool("bob", "leak", json!({})).await, "bad key ***");
    assert_refused(rig.tool("bob", "rare", json!({})).await, "not allowed");
    rig.kite.write("peers/bob/switches.json", r#"{"allow":["plugin:modern"]}"#);
    assert_eq!(rig.details("bob", "rare").await, "rare");

    let unserved = rig.plugin("modern", "running").await["unserved"].take();
    assert_eq!(unserved, json!(["hook gateway_start", "registerCli"]));
    assert_has(&rig.kite.run(&["status"]).await, "modern: hook gateway_start, registerCli");
}

#[tokio::test]
async fn a_plugins_hooks_run_only_in_turns_that_are_allowed_it() {
    let rig = Rig::with_plugins(&["modern"], json!({})).await;
    assert_eq!(rig.sms.ask("2", "hi").await, "echo: hi");
    assert!(!rig.sms.ask_in("club", "1", "@hi").await.contains("modern"));
    assert_eq!(rig.sms.ask("1", "hi").await, "echo: [recalled for hi]\n\nhi -- modern");
    eventually(async || {
        let heard = rig.details("alice", "heard").await["heard"].take();
        (heard == json!(["ended with assistant"])).then_some(()).ok_or(heard)
    })
    .await;

    let shout = async |text| rig.sms.ask("1", &calling("shout", json!({ "text": text }))).await;
    assert_has(&shout("swap").await, "SWAPPED");
    assert_has(&shout("forbidden").await, "not that word");
}

#[tokio::test]
async fn a_stop_and_a_time_limit_abort_the_tools_signal() {
    let rig = Rig::with_plugins(&["modern"], json!({})).await;
    let has_heard = async |word: &str| {
        eventually(async || {
            let heard = rig.details("alice", "heard").await.to_string();
            heard.contains(word).then_some(()).ok_or(heard)
        })
        .await;
    };
    rig.sms.say("1", &calling("wait", json!({}))).await;
    has_heard("waiting").await;
    rig.sms.ask("1", "/stop").await;
    has_heard("aborted").await;

    let entry = json!({ "config": { "greeting": "saved" }, "kite": { "timeout": 1 } });
    rig.kite.write(SKILLS_CONFIG, json!({ "plugins": { "modern": entry } }));
    eventually(async || {
        let seen = rig.tool("alice", "whoami", json!({})).await;
        seen.as_ref()
            .is_ok_and(|it| it["details"]["config"]["greeting"] == "saved")
            .then_some(())
            .ok_or(seen)
    })
    .await;
    assert_refused(rig.tool("alice", "wait", json!({})).await, "1s");
    has_heard("aborted").await;
}
