//! Bearer tokens.

use kite_harness::assert_has;
use kite_protocol::ErrorCode;
use kite_sdk::Router;
use serde_json::{Value, json};

use crate::rig::{Rig, acting_for, assert_refused, order};

#[tokio::test]
async fn a_peers_token_lists_and_calls_tools_as_that_peer_until_it_is_revoked() {
    let rig = Rig::start().await;
    rig.kite.write("peers/bob/switches.json", r#"{"allow":["order"]}"#);
    let token = rig.kite.run(&["token", "--peer", "bob"]).await;
    let (bob, _link) = rig.kite.connect_as("shop", Some(&token), Router::new()).await;
    let call = async |method, params: Value| bob.call_method::<Value>(method, &params).await;

    assert_eq!(order(&bob, json!({})).await.unwrap()["context"]["peer_identity"], "bob");
    assert_eq!(call("tool.list", json!({})).await.unwrap()["tools"].as_array().unwrap().len(), 1);
    assert_refused(order(&bob, acting_for("alice")).await, "only as bob");
    assert_refused(order(&bob, json!({ "channel": "cli" })).await, "no channel but `rpc`");
    for method in [
        "shop.stock",
        "identity.token",
        "event.subscribe",
        "tool.answer",
        "hook.run",
        "launcher.stop",
    ] {
        assert_refused(call(method, json!({})).await, "can only list and call tools");
    }

    rig.kite.run(&["token", "--revoke", "bob"]).await;
    assert_eq!(order(&bob, json!({})).await.unwrap_err().code, ErrorCode::UNAUTHENTICATED);
}

#[tokio::test]
async fn tokens_outlast_a_restart_and_a_peers_is_not_stored() {
    let mut kite = kite_harness::Kite::new().await;
    kite.add_peer("sms:2", "bob", "member").await;
    let (operators, bobs) =
        (kite.run(&["token"]).await, kite.run(&["token", "--peer", "bob"]).await);
    kite.start().await;
    assert_eq!(kite.run(&["token"]).await, operators);
    assert_has(&kite.run(&["token", "--list"]).await, "bob");

    for (token, context) in [(&operators, acting_for("bob")), (&bobs, json!({}))] {
        let bearer = json!({ "token": token.trim(), "route": "http" });
        assert_eq!(
            kite.call("tool.list", json!({ "bearer": bearer, "context": context })).await["tools"],
            json!([])
        );
    }
    for file in
        std::fs::read_dir(kite.path("data")).unwrap().flatten().filter(|it| it.path().is_file())
    {
        assert!(
            !String::from_utf8_lossy(&std::fs::read(file.path()).unwrap()).contains(bobs.trim())
        );
    }
}
