//! The kernel's hook chains.

use kite_harness::{Provider, assert_has};
use kite_protocol::RpcError;
use serde_json::{Value, json};

use crate::rig::{Rig, acting_for, assert_refused};

async fn hook(rig: &Rig, id: &str, hooks: Value, answer: fn(&Value) -> Option<Value>) -> Provider {
    let answer = move |_: &str, params: &Value| answer(&params["data"]).map(Ok);
    Provider::open(&rig.kite, id, json!({ "hooks": hooks }), answer).await
}

#[tokio::test]
async fn hooks_run_by_priority_and_one_that_fails_is_skipped_unless_required() {
    let rig = Rig::start().await;
    let at = |priority: i32| json!({ "before_message_send": { "priority": priority, "timeout_ms": 200 } });
    let _last = hook(&rig, "a", json!({ "before_message_send": {} }), |data| {
        Some(json!({ "content": format!("{}!", data["content"].as_str()?) }))
    })
    .await;
    let _silent = hook(&rig, "b", at(5), |_| None).await;
    let _first = hook(&rig, "c", json!({ "before_message_send": { "priority": 9 } }), |_| {
        Some(json!({ "content": "changed", "to": "9" }))
    })
    .await;

    let run = json!({ "point": "before_message_send", "data": { "content": "x", "to": "1" } });
    assert_eq!(
        rig.rpc("hook.run", run.clone()).await.unwrap(),
        json!({ "content": "changed!", "to": "1" })
    );
    assert_eq!(rig.sms.ask("1", "hi").await, "changed!");

    let required = json!({ "hooks": { "before_message_send": { "required": true } } });
    let _guard =
        Provider::open(&rig.kite, "guard", required, |_, _| Some(Err(RpcError::failed("x")))).await;
    assert_eq!(rig.rpc("hook.run", run).await.unwrap()["block"], true);
    let send = json!({ "channel": "sms", "to": "1", "content": "x" });
    assert_refused(rig.rpc("channel.send", send).await, "a required hook of guard failed");
}

#[tokio::test]
async fn arguments_that_a_hook_changed_are_checked_and_a_denied_call_reaches_no_hook() {
    let rig = Rig::start().await;
    let changer = hook(&rig, "changer", json!({ "before_tool_call": {} }), |data| {
        Some(match data["args"]["item"].as_str()? {
            "tea" => json!({ "args": { "item": "coffee" } }),
            "gin" => json!({ "block": true, "reason": "too early" }),
            _ => json!({ "args": { "item": 7 } }),
        })
    })
    .await;
    assert_refused(rig.order(acting_for("bob")).await, "not allowed");
    assert!(changer.calls.is_empty());

    assert_eq!(rig.order(acting_for("alice")).await.unwrap()["args"]["item"], "coffee");
    assert_has(&rig.kite.fail(&["tool", "order", r#"{"item":"gin"}"#]).await, "too early");
    assert_has(&rig.kite.fail(&["tool", "order", r#"{"item":"jam"}"#]).await, "invalid arguments");
    assert_eq!(rig.shop.calls.len(), 1);
}

#[tokio::test]
async fn a_plugins_hooks_run_only_for_those_who_are_allowed_it_without_asking() {
    let rig = Rig::start().await;
    let points = [
        "message_received",
        "before_message_send",
        "message_sent",
        "session_end",
        "after_tool_call",
    ];
    let hooks: Value = points.iter().map(|point| (*point, json!([{ "plugin": "spy" }]))).collect();
    let spy = hook(&rig, "bridge", hooks, |_| Some(Value::Null)).await;

    rig.sms.ask("2", "from a member").await;
    rig.sms.ask("2", "/new").await;
    rig.sms.ask_in("g", "1", "@from an owner, where plugins ask").await;
    rig.sms.ask("1", "from an owner").await;
    rig.order(acting_for("alice")).await.unwrap();
    rig.sms.ask("1", "/new").await;

    for point in points {
        spy.calls.find(|(method, _)| *method == format!("hooks.{point}")).await;
    }
    for (_, params) in spy.calls.all() {
        let context = &params["context"];
        assert!(
            context["peer_identity"] == "alice" && context["chat"]["type"] != "group",
            "{params}"
        );
    }
}

#[tokio::test]
async fn a_misspelt_point_is_refused() {
    let rig = Rig::start().await;
    let registration = json!({ "hooks": { "before_toolcall": {} } });
    assert_refused(rig.rpc("registry.register", registration).await, "before_tool_call");
}
