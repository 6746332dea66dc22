//! Tools over HTTP, and one deny on every route.

use kite_harness::{assert_has, eventually, find};
use serde_json::{Value, json};

use crate::rig::{Rig, acting_for, assert_refused};
use crate::script::calling;

#[tokio::test]
async fn http_answers_with_the_usual_statuses() {
    let rig = Rig::with_plugins(&["modern"], json!({})).await;
    rig.kite.write("peers/bob/switches.json", r#"{"allow":["shout"]}"#);
    let operator = rig.kite.run(&["token"]).await;
    let bob = rig.kite.run(&["token", "--peer", "bob"]).await;
    let hi = json!({ "args": { "text": "hi" } });
    let as_alice = json!({ "args": { "text": "hi" }, "context": acting_for("alice") });

    let (status, result) = rig.http("/tools/shout", &bob, Some(hi.to_string())).await;
    assert_eq!((status, &result["details"]), (200, &json!("HI")));
    for (path, token, body, expected) in [
        ("/tools/modern/shout", &*operator, as_alice.to_string(), 200),
        ("/tools/shout", &bob, "{".into(), 400),
        ("/tools/shout", &bob, json!({ "args": { "text": 1 } }).to_string(), 400),
        ("/tools/shout", "", hi.to_string(), 401),
        ("/tools/shout", "wrong", as_alice.to_string(), 401),
        ("/tools/shout", &operator, hi.to_string(), 403),
        ("/tools/shout", &bob, as_alice.to_string(), 403),
        ("/tools/heard", &bob, String::new(), 403),
        ("/tools/absent", &bob, hi.to_string(), 404),
    ] {
        let (status, answer) = rig.http(path, token, Some(body)).await;
        assert_eq!(status, expected, "{path}: {answer}");
    }
    let (_, listed) = rig.http("/tools", &bob, None).await;
    assert_eq!(listed["tools"].as_array().unwrap().len(), 1, "{listed}");
    let found = rig.rpc("registry.lookup", json!({ "field": "tools.shout" })).await.unwrap();
    assert_eq!(found["results"][0]["value"]["endpoint"], "/tools/shout");
}

#[tokio::test]
async fn one_deny_holds_on_every_route() {
    let rig = Rig::with_plugins(&["unruly"], json!({})).await;
    let skill = "---\ndescription: Acts.\ncommand-dispatch: tool\ncommand-tool: misbehave\n---\n";
    rig.kite.write("extensions/services/clawdbot-skills/skills/act/SKILL.md", skill);
    eventually(async || rig.tool("alice", "skill:act", json!({})).await).await;
    rig.kite.write("agents/main/switches.json", r#"{"deny":["misbehave"]}"#);

    let (args, denied) = (json!({ "how": "behave" }), "`unruly/misbehave` is not allowed");
    let call = json!({ "args": args, "context": acting_for("alice") });
    let token = rig.kite.run(&["token"]).await;
    assert_has(&rig.sms.ask("1", &calling("misbehave", args.clone())).await, denied);
    assert_has(&rig.sms.ask("1", "/act now").await, denied);
    assert_has(&rig.kite.fail(&["tool", "misbehave", &args.to_string()]).await, denied);
    assert_refused(rig.rpc("clawdbot-skills.misbehave", call.clone()).await, denied);
    assert_has(
        &rig.http("/tools/misbehave", &token, Some(call.to_string())).await.1.to_string(),
        denied,
    );

    eventually(async || {
        let trail: Value = rig.rpc("tool.audit", json!({})).await.unwrap();
        let denials =
            trail.as_array().unwrap().iter().filter(|it| it["outcome"] == "denied").count();
        let ran = find(&trail, &json!({ "tool": "unruly/misbehave", "outcome": "succeeded" }));
        (denials == 5 && ran.is_null()).then_some(()).ok_or(trail.clone())
    })
    .await;
}
