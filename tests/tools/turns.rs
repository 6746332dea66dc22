//! The agent's tool loop.

use kite_harness::{Channel, Provider, assert_has};
use kite_standins::model::Reply;
use serde_json::{Map, Value, json};

use crate::rig::Rig;
use crate::script::{calling, script};

#[tokio::test]
async fn calls_run_in_rounds_and_the_next_turn_remembers_them() {
    let rig = Rig::start().await;
    let write = |path| json!(["write", { "path": path, "content": format!("in {path}") }]);
    let read = |path| json!(["read", { "path": path }]);
    let work = script(json!([[write("a"), write("b")], [read("a"), read("b")], [["raed", {}]]]));
    let answer = rig.sms.ask("1", &work).await;
    assert_has(&answer, "in a\nin b\nError: there is no tool `raed`; did you mean `read`?");
    assert_eq!(rig.kite.read("workspace/main/people/alice/b"), "in b");

    rig.sms.ask("1", "and now?").await;
    let calls = rig.last_request().messages.iter().filter(|it| !it.calls.is_empty()).count();
    assert_eq!(calls, 2 + 4);
}

#[tokio::test]
async fn the_calls_of_a_round_run_side_by_side() {
    let rig = Rig::start().await;
    let meet = |me, other| {
        let command =
            format!("touch {me}; until [ -e {other} ]; do sleep 0.01; done; echo met {other}");
        json!(["exec", { "command": command, "yieldMs": 60_000 }])
    };
    let answer = rig.sms.ask("1", &script(json!([[meet("a", "b"), meet("b", "a")]]))).await;
    assert_eq!(answer, "met b\n[Exit code 0]\nmet a\n[Exit code 0]");
}

#[tokio::test]
async fn endless_calls_meet_the_bound_or_the_days_limit() {
    let rig = Rig::start().await;
    rig.kite.model.answer_with(|_| Reply::calls([("ls", json!({}))]));
    assert_has(&rig.sms.ask("1", "go").await, "after 25 rounds");
    assert_eq!(rig.kite.model.requests().len(), 25);

    let mut settings: Value = json!({ "limits": { "each": { "tokens_per_day": 40 } } });
    settings["models"] = rig.models();
    rig.kite.write("kite.json", settings);
    assert_has(&rig.sms.ask("2", "go").await, "limit for today");
    assert_eq!(rig.kite.model.requests().len(), 25 + 3);
}

#[tokio::test]
async fn a_call_that_a_crash_or_a_stop_cuts_off_is_reported_and_never_repeated() {
    let mut rig = Rig::start().await;
    let offer = json!({ "tools": { "hang": {} } });
    let slow = Provider::open(&rig.kite, "slow", offer, |_, _| None).await;
    let count = json!(["exec", { "command": "echo once >> count; echo counted" }]);
    let work = script(json!([[count], [["hang", {}], ["hang", {}]]]));

    rig.sms.say("1", &work).await;
    slow.calls.at_least(2).await;
    rig.sms.ask("1", "/stop").await;
    rig.sms.ask("1", "what happened?").await;
    assert_eq!(rig.last_request().raw.matches("was interrupted").count(), 2);

    let asked = rig.sms.say("1", &work).await;
    slow.calls.at_least(4).await;
    rig.kite.crash().await;
    rig.kite.start().await;
    let answer = Channel::open(&rig.kite, "sms").await.answer_to(&asked).await;
    assert!(
        answer.starts_with("counted") && answer.matches("was interrupted").count() == 2,
        "{answer}"
    );
    assert_eq!(rig.kite.read("workspace/main/people/alice/count"), "once\nonce\n");
    assert!(rig.kite.model.requests().all().iter().all(|request| request.refusal.is_none()));
}

#[tokio::test]
async fn in_a_group_each_turn_has_only_its_senders_rights() {
    let rig = Rig::start().await;
    rig.kite.write("channels/sms/switches.json", r#"{"allow":["talk","session_status"]}"#);
    let order = |item| calling("order", json!({ "item": item }));
    let hold = rig.kite.model.hold(|_| true);
    let (owners, guests) = (order("for-the-owner"), order("for-the-guest"));
    let first = rig.sms.say_in("club", "1", &format!("@{owners}")).await;
    hold.held().next().await;
    // These wait together, and the guest has taken the owner's id for a name.
    let (chat, name) = (json!({ "id": "club", "type": "group" }), "alice");
    let message = json!({ "sender": "9", "sender_name": name, "chat": chat, "content": guests, "mentioned": true });
    let second = rig.sms.receive(message).await;
    let third = rig.sms.say_in("club", "1", "@thanks").await;
    rig.kite.model.answer_next(Reply::calls([("order", json!({ "item": "for-the-owner" }))]));
    rig.kite.model.answer_next(Reply::text("ordered"));
    hold.release();

    assert_eq!(rig.sms.answer_to(&first).await, "ordered");
    assert_has(&rig.sms.answer_to(&second).await, "`shop/order` is not allowed");
    rig.sms.answer_to(&third).await;
    assert_eq!(rig.shop.calls.len(), 1);
    let requests = rig.kite.model.requests().all();
    assert_eq!(requests[2].tool_names(), ["session_status"]);
    assert!(
        !requests[2].raw.contains("for-the-owner") && requests[4].raw.contains("for-the-owner")
    );
}

#[tokio::test]
async fn a_turn_waits_for_an_owners_yes() {
    let rig = Rig::start().await;
    rig.sms.ask("1", "hello").await;
    let work = calling("exec", json!({ "command": "echo ran" }));
    let asked = rig.sms.say_in("club", "1", &format!("@{work}")).await;
    let question = rig.sms.told("1", "echo ran").await;
    rig.sms.ask("1", &format!("/yes {}", question.split_whitespace().last().unwrap())).await;
    assert_eq!(rig.sms.answer_to(&asked).await, "ran\n[Exit code 0]");
}

#[tokio::test]
async fn each_of_five_hundred_tools_of_any_name_can_be_called() {
    let rig = Rig::start().await;
    let names = ["a.b".into(), "a_b".into(), "查天气".into(), "long".repeat(25), "skill".into()];
    let names = names.into_iter().chain((0..495).map(|n| format!("z{n:03}")));
    let offer = |(key, name): (usize, String)| {
        (format!("t{key}"), json!({ "name": name, "description": name }))
    };
    let tools: Map<_, _> = names.enumerate().map(offer).collect();
    let answer = |key: &str, _: &Value| Some(Ok(json!(key)));
    let _many = Provider::open(&rig.kite, "many", json!({ "tools": tools }), answer).await;

    rig.sms.ask("1", "hello").await;
    let defined = rig.last_request().tools;
    let call =
        |name: &str| json!([defined.iter().find(|it| it.description == name).unwrap().name, {}]);
    let odd = ["a.b", "a_b", &"long".repeat(25), "skill"].map(call);
    assert_eq!(rig.sms.ask("1", &script(json!([odd]))).await, "t0\nt1\nt3\nt4");

    let more = |args| json!([["more_tools", args]]);
    let work =
        script(json!([more(json!({ "search": "天气" })), more(json!({ "name": "查天气" }))]));
    let answer = rig.sms.ask("1", &work).await;
    assert!(answer.contains(r#""name":"查天气""#) && answer.ends_with("\nt2"), "{answer}");
}

#[tokio::test]
async fn hooks_open_a_session_change_a_request_and_hear_the_end() {
    let rig = Rig::start().await;
    let hooks = json!({ "hooks": { "session_start": {}, "before_llm_call": {}, "turn_end": {} } });
    let watcher = Provider::open(&rig.kite, "watcher", hooks, |point, call| {
        let mut messages = call["data"]["messages"].as_array().unwrap().clone();
        let last = messages.last().map(|it| it["content"].clone()).unwrap_or_default();
        messages.insert(0, json!({ "role": "system", "content": format!("from {point}") }));
        Some(Ok(match last.as_str() {
            Some("rude") => json!({ "block": true, "reason": "mind your words" }),
            Some(text) if text.ends_with("hard") => json!({ "model_override": "wise" }),
            _ => json!({ "messages": messages }),
        }))
    })
    .await;

    for text in ["one", "two"] {
        rig.sms.ask("2", text).await;
        let system = rig.last_request().system;
        assert!(system.starts_with("from hooks.before_llm_call"), "{system}");
        assert_eq!(system.matches("from hooks.session_start").count(), 1);
        let (_, ended) = watcher.calls.next_where(|(point, _)| point == "hooks.turn_end").await;
        let messages = ended["data"]["messages"].as_array().unwrap();
        assert_eq!(messages.last().unwrap()["content"], format!("echo: {text}"));
    }
    assert_eq!(watcher.calls.all().iter().filter(|it| it.0 == "hooks.session_start").count(), 1);
    assert_has(&rig.sms.ask("1", "rude").await, "mind your words");
    assert_has(&rig.sms.ask("1", "hard").await, "No model is named `wise`");
}

#[tokio::test]
async fn a_model_that_takes_no_tools_still_answers() {
    let rig = Rig::start().await;
    rig.kite.model.answer_with(|request| match request.tools.len() {
        0 => Reply::echo(request),
        _ => Reply::Refusal(400, "stand-in does not support tools".into()),
    });
    assert_eq!(rig.sms.ask("1", "hi").await, "echo: hi");
    assert!(!rig.last_request().system.contains("skill"));
}
