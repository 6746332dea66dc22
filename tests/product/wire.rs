//! The kernel's protocol, as a client with no SDK meets it.

use kite_harness::{Kite, assert_has};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;

use crate::socket::Kernel;

async fn kernel() -> (Kite, Kernel) {
    let kite = Kite::without_home().await;
    let kernel = Kernel::start(&kite).await;
    (kite, kernel)
}

#[tokio::test]
async fn the_kernel_is_alone_on_its_home_and_exits_when_stdin_closes() {
    let (kite, mut kernel) = kernel().await;
    assert_has(&kite.fail(&["kernel"]).await, "already runs");
    drop(kernel.process.stdin.take());
    assert!(kernel.process.wait().await.unwrap().success());
}

#[tokio::test]
async fn a_token_is_good_for_its_own_id_and_only_the_launcher_mints() {
    let (kite, mut kernel) = kernel().await;
    let (token, _) = (kernel.token("a").await, kernel.token("b").await);
    let operator: Value = serde_json::from_str(&kite.read("run/operator.json")).unwrap();
    let operator = operator["token"].as_str().unwrap();
    for (token, id) in
        [(&*token, "b"), (&token, "launcher"), ("", "a"), (operator, "a"), (operator, "launcher")]
    {
        assert_has(&kernel.connect(token, id).await.err().unwrap().to_string(), "401");
    }
    for (token, id) in [(&*token, "a"), (operator, "operator")] {
        let mut client = kernel.connect(token, id).await.unwrap();
        let minting = client.refusal("kernel.generate_tokens", json!({ "modules": ["b"] })).await;
        assert_has(&minting, "only the launcher");
        assert_has(
            &client.refusal("registry.register", json!({ "module_id": "b" })).await,
            "cannot speak",
        );
    }
}

#[tokio::test]
async fn an_event_reaches_each_matching_subscriber_once_with_its_true_source() {
    let (_kite, mut kernel) = kernel().await;
    let (mut a, mut b) = (kernel.module("a").await, kernel.module("b").await);
    b.call("event.subscribe", json!({ "events": ["x.*.z", "x.y.*", "last.>"] })).await;

    let forged =
        json!({ "event_id": "1", "event": "x.y.z", "source": "kernel", "data": { "n": 1 } });
    a.call("event.publish", forged).await;
    assert_eq!(a.publish("1", "x.y.z", json!({ "n": 2 })).await["duplicate"], true);
    a.publish("2", "x.q.q.z", json!({})).await;
    b.publish("1", "x.y.deep.er", json!({})).await;
    b.call("event.unsubscribe", json!({ "events": ["x.y.*"] })).await;
    a.publish("3", "x.y.w", json!({})).await;
    a.publish("4", "last.one", json!({})).await;

    let first = b.next().await;
    assert!(first["params"]["timestamp"].as_i64().unwrap() > 0);
    let params = json!({
        "event_id": "1", "event": "x.y.z", "source": "a", "data": { "n": 1 },
        "timestamp": first["params"]["timestamp"],
    });
    assert_eq!(first, json!({ "jsonrpc": "2.0", "method": "event", "params": params }));
    assert_eq!(b.next().await["params"]["event"], "x.y.deep.er");
    assert_eq!(b.next().await["params"]["event"], "last.one");
}

#[tokio::test]
async fn a_call_is_routed_untouched_and_fails_when_its_target_goes() {
    let (_kite, mut kernel) = kernel().await;
    let (mut a, mut b) = (kernel.module("a").await, kernel.module("b").await);
    let params = r#"{"z": 123456789012345678901234567890,"a":1.10}"#;
    let forged = r#""caller":{"id":"kernel","kind":"kernel"}"#;
    a.send(format!(r#"{{"jsonrpc":"2.0","id":7,"method":"b.do.it","params":{params},{forged}}}"#))
        .await;

    let frame = b.frame().await.into_text().unwrap();
    assert_has(&frame, params);
    let request: Value = serde_json::from_str(&frame).unwrap();
    assert_eq!(request["method"], "do.it");
    assert_eq!(request["caller"], json!({ "id": "a", "kind": "module" }));
    b.answer(&request, json!([true])).await;
    assert_eq!(a.next().await, json!({ "jsonrpc": "2.0", "id": 7, "result": [true] }));

    a.send(json!({ "jsonrpc": "2.0", "id": 8, "method": "b.slow", "timeout_ms": 1 })).await;
    assert_has(&a.next().await["error"].to_string(), "did not answer");
    let (refusal, ()) = tokio::join!(a.refusal("b.never", json!({})), async move {
        while b.next().await["method"] != "never" {}
    });
    assert_has(&refusal, "closed");
    assert_has(&a.refusal("nobody.x", json!({})).await, "no module `nobody`");
}

#[tokio::test]
async fn batches_notifications_and_nonsense_follow_json_rpc() {
    let (_kite, mut kernel) = kernel().await;
    let mut a = kernel.module("a").await;
    a.send(json!({ "jsonrpc": "2.0", "method": "no.such" })).await;
    a.send(json!([
        { "jsonrpc": "2.0", "method": "registry.register", "params": {} },
        { "jsonrpc": "2.0", "id": 1, "method": "registry.list_modules" },
        { "jsonrpc": "2.0", "id": 2, "method": "event.nothing" },
        { "jsonrpc": "2.0", "id": 3, "method": "event.subscribe", "params": { "events": 5 } },
        17,
    ]))
    .await;
    let responses = a.next().await;
    assert_eq!(responses[0]["result"]["modules"]["a"]["module_id"], "a");
    let codes: Vec<_> =
        responses.as_array().unwrap().iter().map(|it| it["error"]["code"].as_i64()).collect();
    assert_eq!(codes, [None, Some(-32601), Some(-32602), Some(-32600)]);

    for (text, code) in [("{", -32700), ("[]", -32600), (&"[".repeat(100_000), -32700)] {
        a.send(text).await;
        assert_eq!(a.next().await["error"]["code"], code);
    }
}

#[tokio::test]
async fn the_registry_finds_by_path_and_forgets_a_module_that_goes() {
    let (_kite, mut kernel) = kernel().await;
    let (mut a, mut b) = (kernel.module("a").await, kernel.module("b").await);
    let refusal = a.refusal("registry.register", json!({ "tools": { "rpc.config": {} } })).await;
    assert_has(&refusal, r#"{"rpc":{"config":{}}}"#);

    let tools = json!({ "rpc": { "config": { "method": "get_config" } } });
    a.call("registry.register", json!({ "tools": tools, "events_publish": { "a.done": {} } }))
        .await;
    let lookup = json!({ "field": "tools.*.config" });
    let entry =
        json!({ "module": "a", "field": "tools.rpc.config", "value": { "method": "get_config" } });
    assert_eq!(b.call("registry.lookup", lookup.clone()).await, json!({ "results": [entry] }));
    let by_event = b.call("registry.lookup", json!({ "field": "events_publish.a.done" })).await;
    assert_eq!(by_event["results"][0]["module"], "a");

    a.call("registry.deregister", json!({ "module_id": "a" })).await;
    assert_eq!(b.call("registry.lookup", lookup).await, json!({ "results": [] }));
}

#[tokio::test]
async fn a_subscriber_that_never_reads_is_closed_and_holds_up_nobody_for_long() {
    let (_kite, mut kernel) = kernel().await;
    let (mut publisher, mut idle) = (kernel.module("a").await, kernel.module("idle").await);
    idle.call("event.subscribe", json!({ "events": [">"] })).await;
    let payload = json!("x".repeat(1 << 20));
    for number in 0..32 {
        publisher.publish(&number.to_string(), "flood", payload.clone()).await;
    }
    let close = loop {
        if let Message::Close(close) = idle.frame().await {
            break close.unwrap();
        }
    };
    assert_has(&close.reason, "slow consumer");
}
