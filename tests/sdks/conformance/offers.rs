//! What the fixture offers: tools, hooks, a channel, its health and its settings.

use std::fs;

use kite_harness::assert_has;
use kite_protocol::ErrorCode;
use serde_json::{Value, json};

use super::rig::{Language, Rig, get};

fn for_peer(peer: &str, args: Value) -> Value {
    json!({ "args": args, "context": { "peer_identity": peer }, "call_id": "c1" })
}

pub async fn are_registered(rig: &Rig) {
    let registration = rig.registration().await;
    for (path, expected) in [
        ("/graceful_shutdown", json!(true)),
        ("/version", json!("1.2.3")),
        ("/channels", json!(["fixture"])),
        ("/tools/mirror/description", json!("A fixture.")),
        ("/tools/add/description", json!("Adds.")),
        ("/tools/rpc/echo/method", json!("echo")),
        ("/tools/rpc/echo/description", json!("Returns its params.")),
        ("/tools/rpc/module/health/method", json!("health_check")),
        ("/tools/rpc/module/config/get/method", json!("get_settings")),
        ("/tools/rpc/module/config/update/method", json!("update_settings")),
        ("/tools/rpc/module/config/reset/method", json!("reset_settings")),
        ("/hooks/before_message_send/priority", json!(7)),
        ("/hooks/before_llm_call/priority", json!(5)),
        ("/events_subscribe/probe.all.>", json!({})),
    ] {
        assert_eq!(registration.pointer(path), Some(&expected), "{path} in {registration:#}");
    }
    assert_eq!(registration.pointer("/tools/rpc/relay"), None);
}

pub async fn tools_are_checked_and_run(rig: &Rig) {
    rig.call("identity.add", json!({ "account": "fixture:1", "id": "ada", "role": "owner" })).await;
    rig.call("identity.add", json!({ "account": "fixture:2", "id": "bob" })).await;
    rig.kite.write("peers/bob/switches.json", json!({ "allow": ["mirror"] }));
    let mirror = |peer, check| for_peer(peer, json!({ "check": check }));
    let refusal = async |tool, params| rig.fail(tool, params, ErrorCode::FORBIDDEN).await.message;

    let expected =
        json!({ "args": { "check": "none" }, "peer": "bob", "call_id": "c1", "settings": {} });
    assert_eq!(rig.call("fixture.mirror", mirror("bob", "none")).await, expected);
    assert_has(&refusal("fixture.mirror", mirror("ada", "refuse")).await, "not today");
    assert_eq!(rig.call("fixture.mirror", mirror("ada", "owner")).await["peer"], "ada");
    assert_has(&refusal("fixture.mirror", mirror("bob", "owner")).await, "owners only");
    let broken = refusal("fixture.mirror", mirror("ada", "throw")).await;
    assert_has(&broken, &format!("the check broke ({})", rig.place("mirror", "Fails here")));

    let sum = for_peer("ada", json!({ "a": 2, "b": 3 }));
    assert_eq!(rig.call("fixture.add", sum.clone()).await, 5);
    let closed = json!({ "settings": { "closed": true } });
    rig.kite.write("extensions/services/fixture/permissions/add.json", closed);
    assert_has(&refusal("fixture.add", sum).await, "closed");
}

pub async fn errors_name_the_file_and_line(rig: &Rig) {
    let failure =
        async |tool, args| rig.fail(tool, for_peer("ada", args), ErrorCode::FAILED).await.message;
    let expected = format!("Error: the string snapped ({})", rig.place("faulty", "Fails here"));
    assert_has(&failure("fixture.faulty", json!({})).await, &expected);

    let mut unloadable = format!("tools/unloadable/handler.{}", rig.language.ending());
    if rig.language == Language::Rust {
        let expected = format!("the index is 9 ({})", rig.place("faulty", "Panics here"));
        assert_has(&failure("fixture.faulty", json!({ "index": 9 })).await, &expected);
    } else {
        // In Rust it is the compiler that names the line.
        unloadable += ":2";
    }
    assert_has(&failure("fixture.unloadable", json!({})).await, &unloadable);
    rig.kite.wait_for_output(&unloadable).await;
}

pub async fn hooks_change_data(rig: &Rig) {
    let run = async |point, data, context| {
        rig.call("hook.run", json!({ "point": point, "data": data, "context": context })).await
    };
    let (message, ada) = (json!({ "content": "hi" }), json!({ "peer_identity": "ada" }));
    let sent = run("before_message_send", message.clone(), ada.clone()).await;
    assert_eq!(sent, json!({ "content": "hi for ada" }));
    let sent = run("before_message_send", message, Value::Null).await;
    assert_eq!(sent, json!({ "content": "hi for nobody" }));

    let round = |number| json!({ "round": number });
    assert_eq!(run("before_llm_call", round(0), ada.clone()).await, round(0));
    assert_eq!(run("before_llm_call", round(1), ada).await["model_override"], "small");
}

pub async fn a_channel_carries_a_conversation(rig: &Rig) {
    let outcome_of = async |content| {
        let message = json!({ "channel": "fixture", "sender": "1", "content": content });
        rig.call("fixture.receive", message).await;
        let mut event = rig.tester.events.next_where(|it| it["source"] == "kernel").await;
        (event["event"].take(), event["data"].take())
    };
    let (event, data) = outcome_of("never").await;
    assert_eq!(event, "channel.message.failed");
    assert_has(data["error"].as_str().unwrap(), "the platform said no");
    let (event, data) = outcome_of("after").await;
    assert_eq!([&event, &data["message_id"]], ["channel.message.sent", "sent-1"]);

    let sends = rig.notes("fixture", "send", 3).await;
    let contents: Vec<_> = sends.iter().map(|send| &send["content"]).collect();
    assert_eq!(contents, ["echo: never for ada", "echo: after for ada", "echo: after for ada"]);
    assert_eq!(sends[1], sends[2]);
    assert_eq!(
        rig.call("channel.abilities", json!({ "channel": "fixture" })).await["buttons"],
        true
    );
}

pub async fn health_follows_the_check(rig: &Rig) {
    let (url, ok) = (rig.registration().await["base_url"].take(), json!({ "status": "ok" }));
    assert_has(url.as_str().unwrap(), "http://127.0.0.1:");
    assert_eq!(rig.call("fixture.health_check", json!({})).await, ok);
    assert_eq!(get(&url, "/tools").await.0, 404);

    let ill = rig.data("fixture").join("ill");
    fs::write(&ill, "").unwrap();
    assert_eq!(get(&url, "/health").await, (503, json!({ "status": "unavailable" })));
    fs::remove_file(ill).unwrap();
    assert_eq!(get(&url, "/health").await, (200, ok));
}

pub async fn settings_change(rig: &Rig) {
    let (usual, changed) = (json!({ "greeting": "hello" }), json!({ "greeting": "ahoy" }));
    let seen = async || rig.call("fixture.settings", json!({})).await;
    assert_eq!(seen().await, usual);

    assert_eq!(rig.call("fixture.update_settings", changed.clone()).await["values"], changed);
    assert_eq!(seen().await, changed);
    assert!(rig.try_call("fixture.update_settings", json!({ "greeting": [1] })).await.is_err());
    rig.fail("fixture.apply_settings", json!({ "values": usual }), ErrorCode::FORBIDDEN).await;
    assert_eq!(rig.call("fixture.get_settings", json!({})).await["values"], changed);
    assert_eq!(seen().await, changed);

    assert_eq!(rig.call("fixture.reset_settings", json!({})).await["values"], usual);
    assert_eq!(seen().await, usual);
    assert_eq!(rig.notes("fixture", "settings", 2).await, [changed, usual]);
}
