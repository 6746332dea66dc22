//! Calls and events, in both directions.

use futures_util::future::join_all;
use kite_harness::{assert_has, eventually};
use kite_protocol::ErrorCode;
use kite_protocol::rpc::MAX_FRAME_BYTES;
use serde_json::{Value, json};

use super::rig::Rig;

pub fn relay(method: &str, params: &Value) -> Value {
    json!({ "method": method, "params": params })
}

pub async fn go_both_ways(rig: &Rig) {
    let params = json!({ "text": "风筝 \"🪁\"\n\u{2028}\0", "list": [1, -2.5, null, true, {}] });
    let expected = json!({ "params": params, "caller": { "id": "tester", "kind": "operator" } });
    assert_eq!(rig.call("fixture.echo", params.clone()).await, expected);
    let expected = json!({ "params": params, "caller": { "id": "fixture", "kind": "module" } });
    assert_eq!(rig.call("fixture.relay", relay("tester.echo", &params)).await, expected);

    let many = (0..200).map(async |n| {
        let answer = rig.call("fixture.relay", relay("fixture.echo", &json!({ "n": n }))).await;
        assert_eq!(answer["params"]["n"], n);
    });
    join_all(many).await;

    let refused = relay("tester.refuse", &params);
    let error = rig.fail("fixture.relay", refused, ErrorCode::NOT_FOUND).await;
    assert_eq!((&*error.message, error.data::<Value>()), ("no such kite", Some(params.clone())));
    rig.fail("fixture.relay", relay("nobody.echo", &params), ErrorCode::UNAVAILABLE).await;
    let error = rig.fail("fixture.ecko", json!({}), ErrorCode::METHOD_NOT_FOUND).await;
    assert_has(&error.message, "ecko");
}

pub async fn are_cancelled_and_time_out_both_ways(rig: &Rig) {
    let (holds, hold) = (&rig.tester.holds, relay("tester.hold", &json!({})));
    tokio::select! {
        answer = rig.try_call("fixture.relay", hold) => panic!("it ended: {answer:?}"),
        _ = holds.next() => {}
    }
    assert_eq!(holds.next().await, "ended");

    let hasty = json!({ "method": "tester.ignore", "params": {}, "timeout_ms": 50 });
    let error = rig.fail("fixture.relay", hasty, ErrorCode::TIMEOUT).await;
    assert_has(&error.message, "tester did not answer within 50ms");
}

pub async fn over_the_limit_fail_alone(rig: &Rig) {
    let fill = |bytes| json!({ "bytes": bytes });
    rig.fail("fixture.fill", fill(MAX_FRAME_BYTES), ErrorCode::OVER_LIMIT).await;
    assert_eq!(rig.call("fixture.fill", fill(1 << 20)).await.as_str().unwrap().len(), 1 << 20);
}

pub async fn events_are_heard_in_order(rig: &Rig) {
    let events = [
        ("probe.all.first", json!("call")),
        ("probe.all.second", json!("throw")),
        ("probe.all.one", json!({ "for": "both" })),
        ("probe.other.one.more", json!("for neither")),
        ("probe.all", json!("for neither")),
        ("probe.other.one", json!(5)),
        ("probe.all.one.more", json!([6])),
    ];
    for (id, (event, data)) in events.iter().enumerate() {
        rig.publish(&id.to_string(), event, data.clone()).await;
    }
    let noted = |ids: &[usize]| {
        let note = |&id: &usize| {
            let (event, data) = &events[id];
            json!({ "event_id": id.to_string(), "event": event, "source": "tester", "data": data })
        };
        ids.iter().map(note).collect::<Vec<_>>()
    };

    // While one listener waits for its call, the other goes on.
    assert_eq!(rig.tester.holds.next().await, "began");
    assert_eq!(rig.notes("fixture", "one", 2).await, noted(&[2, 5]));
    assert_eq!(rig.notes("fixture", "all", 0).await, noted(&[]));
    rig.tester.release.notify_one();
    assert_eq!(rig.notes("fixture", "all", 3).await, noted(&[0, 2, 6]));
    eventually(async || {
        let log = rig.kite.run(&["logs", "fixture", "-n", "1000"]).await;
        log.find("the listener broke").ok_or(log)
    })
    .await;
}

pub async fn events_are_published_once(rig: &Rig) {
    let first = json!({ "event": "fixture.said", "data": { "n": 1 }, "event_id": "only" });
    assert_ne!(rig.call("fixture.publish", first.clone()).await["duplicate"], true);
    assert_eq!(rig.call("fixture.publish", first).await["duplicate"], true);
    let misnamed = json!({ "event": "fixture..said", "data": {} });
    let error = rig.fail("fixture.publish", misnamed, ErrorCode::INVALID_PARAMS).await;
    assert_has(&error.message, "empty segment");
    rig.call("fixture.publish", json!({ "event": "fixture.said", "data": { "n": 2 } })).await;

    let (first, second) = (rig.tester.events.next().await, rig.tester.events.next().await);
    assert_eq!([&first["event_id"], &first["source"]], ["only", "fixture"]);
    assert_eq!([&first["data"]["n"], &second["data"]["n"]], [1, 2]);
}
