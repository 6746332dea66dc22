//! What the kernel checks and fills in, whichever way a call comes.

use kite_harness::{Channel, Provider, assert_has};
use serde_json::{Value, json};

use crate::rig::{Rig, acting_for, assert_refused};

const BOB_MAY_ORDER: &str = r#"{"allow":["order"]}"#;

#[tokio::test]
async fn the_kernel_fills_in_the_context_and_ignores_what_was_claimed() {
    let rig = Rig::start().await;
    rig.kite.write("peers/bob/switches.json", BOB_MAY_ORDER);
    let claim =
        json!({ "peer_identity": "sms:2", "is_owner": true, "role": "owner", "workspace": "/" });
    let context = &rig.order(claim).await.unwrap()["context"];
    let workspace = rig.kite.path("workspace/main/people/bob");
    let expected = json!({
        "peer_identity": "bob", "agent_identity": "main", "role": "member", "is_owner": false,
        "channel": "rpc", "account": null, "chat": null, "session": null, "sender": null,
        "workspace": workspace,
    });
    assert_eq!(*context, expected);
    assert!(workspace.is_dir());
}

#[tokio::test]
async fn a_call_that_is_denied_malformed_or_for_nobody_never_reaches_the_provider() {
    let rig = Rig::start().await;
    assert_refused(rig.order(json!({})).await, "for nobody");
    assert_refused(rig.order(acting_for("mallory")).await, "no peer has");
    assert_refused(rig.order(acting_for("bob")).await, "`shop/order` is not allowed for bob");
    assert_refused(
        rig.order(json!({ "peer_identity": "alice", "agent_identity": "ghost" })).await,
        "not allowed",
    );
    assert_has(
        &rig.kite.fail(&["tool", "order", r#"{"item":5}"#]).await,
        r#"`item` is not of type "string""#,
    );
    assert_has(&rig.kite.fail(&["tool", "ordre"]).await, "did you mean `order`?");
    assert!(!rig.kite.fail(&["tool", "ordre", "--as", "bob"]).await.contains("did you mean"));
    assert_has(
        &rig.kite.fail(&["tool", "order", "--as", "bob"]).await,
        "why order --as bob --channel cli",
    );
    assert!(rig.shop.calls.is_empty());

    rig.kite.run(&["tool", "order", r#"{"item":"tea"}"#]).await;
    let trail: Value = serde_json::from_str(&rig.kite.run(&["audit", "--json"]).await).unwrap();
    let outcomes: Vec<_> =
        trail.as_array().unwrap().iter().map(|it| it["outcome"].as_str().unwrap()).collect();
    assert_eq!(outcomes, ["denied", "denied", "invalid", "denied", "succeeded"]);
    assert_has(trail[4]["ground"].as_str().unwrap(), "switches.json:8");
}

#[tokio::test]
async fn a_session_must_be_the_peers_and_decides_the_channel_chat_and_workspace() {
    let rig = Rig::start().await;
    let within = |peer, session: &Value| json!({ "peer_identity": peer, "channel": "other", "session": { "id": session } });
    rig.kite.write("peers/bob/switches.json", BOB_MAY_ORDER);
    rig.sms.ask("1", "hi").await;
    let private = rig.newest_session().await;
    rig.sms.ask_in("g", "2", "@hi").await;
    let group = rig.newest_session().await;

    assert_refused(rig.order(within("bob", &private)).await, "not one of bob's sessions");
    assert_refused(rig.order(within("alice", &group)).await, "not one of alice's sessions");
    let context = &rig.order(within("bob", &group)).await.unwrap()["context"];
    assert_eq!((&context["channel"], &context["chat"]["id"]), (&json!("sms"), &json!("g")));
    assert_has(context["workspace"].as_str().unwrap(), "workspace/main/groups/sms-");

    rig.kite
        .write("channels/sms/switches.json", r#"{"rules":[{"chat":"group:*","deny":["order"]}]}"#);
    assert_refused(rig.order(within("bob", &group)).await, "not allowed");
}

#[tokio::test]
async fn a_running_turn_keeps_its_channels_switches_when_a_linked_account_writes() {
    let rig = Rig::start().await;
    rig.kite.run(&["peers", "link", "mail:b", "bob"]).await;
    rig.kite.write("channels/mail/switches.json", BOB_MAY_ORDER);
    let (mail, hold) = (Channel::open(&rig.kite, "mail").await, rig.kite.model.hold(|_| true));
    rig.sms.say("2", "by sms").await;
    hold.held().next().await;
    mail.say("b", "by mail").await;
    let context =
        json!({ "peer_identity": "bob", "session": { "id": rig.newest_session().await } });
    assert_refused(rig.order(context).await, "not allowed");
}

#[tokio::test]
async fn a_list_holds_what_may_be_called_under_names_that_are_unambiguous() {
    let rig = Rig::start().await;
    let tools = json!({ "order": { "plugin": "cafe" }, "x": { "name": "a.b", "plugin": "cafe", "optional": true } });
    let _cafe = Provider::echo(&rig.kite, "bridge", json!({ "tools": tools })).await;
    rig.kite.write(
        "peers/bob/switches.json",
        r#"{"allow":["order","shop/*","plugin:cafe","rpc:*"],"ask":["refund"]}"#,
    );

    let listed = rig.rpc("tool.list", json!({ "context": acting_for("bob") })).await.unwrap();
    let names: Vec<_> = listed["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| (it["name"].as_str().unwrap(), it["ask"] == true))
        .collect();
    let expected = [
        ("a.b", false),
        ("cafe/order", false),
        ("rpc:shop.stock", false),
        ("shop/order", false),
        ("refund", true),
    ];
    assert_eq!(names, expected);
    assert_eq!(listed["tools"][3]["parameters"]["required"], json!(["item"]));

    assert_has(&rig.kite.fail(&["tool", "order"]).await, "write cafe/order or shop/order");
    assert_has(&rig.kite.run(&["status"]).await, "`order` grants nothing");
    assert_has(&rig.kite.fail(&["tool", "a.b"]).await, "not allowed for alice");
    rig.rpc("bridge.a.b", json!({ "context": acting_for("bob") })).await.unwrap();
    assert_eq!(
        rig.kite.run(&["tool", "rpc:shop.stock", r#"{"n":1}"#, "--as", "bob"]).await,
        "{\"n\":1}\n"
    );
}

#[tokio::test]
async fn a_permissions_file_can_only_refuse_and_its_settings_reach_the_provider() {
    let rig = Rig::start().await;
    let (file, kite) = ("extensions/services/shop/permissions/order.json", &rig.kite);
    kite.write("peers/bob/switches.json", BOB_MAY_ORDER);
    kite.write(file, "{\n\"rules\": [{\"role\": \"member\", \"allow\": [\"*\"]}] }");
    assert_refused(rig.order(acting_for("alice")).await, "not allowed");
    assert_has(&kite.run(&["status"]).await, "order.json:2: this file can only refuse");

    kite.write(file, r#"{"rules":[{"role":"member","deny":["*"]}],"settings":{"max":3}}"#);
    assert_eq!(rig.order(acting_for("alice")).await.unwrap()["settings"], json!({ "max": 3 }));
    assert_refused(rig.order(acting_for("bob")).await, "not allowed");
    assert_has(&kite.run(&["why", "order", "--as", "bob"]).await, "permissions/order.json:1");

    kite.write("extensions/services/shop/permissions/refnud.json", "{}");
    assert_has(&kite.run(&["status"]).await, "offers no `refnud`; did you mean `refund`?");
}

#[tokio::test]
async fn a_call_ends_at_its_tools_time_limit_and_the_trail_outlasts_kite() {
    let mut rig = Rig::start().await;
    let tools = json!({ "tools": { "stall": { "timeout_ms": 50 } } });
    let _slow = Provider::open(&rig.kite, "slow", tools, |_, _| None).await;
    assert_has(&rig.kite.fail(&["tool", "stall"]).await, "did not answer");
    rig.kite.stop().await;
    assert_has(&rig.kite.run(&["audit"]).await, "slow/stall  failed");
}

#[tokio::test]
async fn a_spawned_session_answers_in_the_chat_and_stops_with_it() {
    let rig = Rig::start().await;
    let hold = rig.kite.model.hold(|request| request.last_user_text().starts_with("slow"));
    rig.sms.say("2", "slow question").await;
    hold.held().next().await;
    let context =
        json!({ "peer_identity": "bob", "session": { "id": rig.newest_session().await } });
    let spawn = async |context: &Value, task| {
        rig.rpc("session.spawn", json!({ "context": context, "task": task })).await
    };

    spawn(&context, "quick task").await.unwrap();
    rig.sms.told("2", "echo: quick task").await;
    let child = spawn(&context, "slow task").await.unwrap();
    assert_eq!(hold.held().next().await.user_texts(), ["slow task"]);
    let in_child = json!({ "peer_identity": "bob", "session": { "id": child["id"] } });
    assert_refused(spawn(&in_child, "more").await, "cannot spawn another");
    assert_refused(spawn(&acting_for("bob"), "more").await, "only during a turn");

    assert_eq!(rig.sms.ask("2", "/stop").await, "Stopped.");
    hold.abandoned().at_least(2).await;
}
