//! The session tools, and `message`.

use kite_harness::{Channel, assert_has};
use serde_json::{Value, json};

use super::{Caller, Stage};

/// The person, in the session that was begun last.
pub async fn in_newest<'a>(stage: &'a Stage, peer: &str) -> Caller<'a> {
    let id = &stage.kite.call("session.list", json!({})).await["sessions"][0]["id"];
    Caller { stage, context: json!({ "peer_identity": peer, "session": { "id": id } }) }
}

fn key(caller: &Caller) -> Value {
    json!({ "sessionKey": caller.context["session"]["id"] })
}

fn words_for(caller: &Caller, message: &str) -> Value {
    json!({ "sessionKey": caller.context["session"]["id"], "message": message })
}

#[tokio::test]
async fn only_an_owner_in_private_reaches_the_sessions_of_others() {
    let stage = Stage::start().await;
    let sms = Channel::open(&stage.kite, "sms").await;
    sms.ask("1", "alice's secret").await;
    let alice = in_newest(&stage, "alice").await;
    sms.ask("2", "bob's secret").await;
    let bob = in_newest(&stage, "bob").await;
    sms.ask_in("club", "1", "@hello all").await;
    let group = in_newest(&stage, "alice").await;

    for (caller, other) in [(&bob, &alice), (&bob, &group), (&group, &alice), (&group, &bob)] {
        caller.is_refused("sessions_history", key(other), "no such session").await;
        caller.is_refused("session_status", key(other), "no such session").await;
        caller.is_refused("sessions_send", words_for(other, "psst"), "no such session").await;
    }
    for (caller, count) in [(&alice, 3), (&bob, 1), (&group, 1)] {
        let list = caller.text("sessions_list", json!({})).await;
        assert!(list.lines().count() == count && list.contains("current"), "{list}");
    }
    assert_has(&bob.text("session_status", json!({})).await, "For: bob (member) on sms");
    assert_has(&group.text("sessions_history", key(&group)).await, "hello all");
    assert_has(&alice.text("sessions_history", key(&bob)).await, "user: bob's secret");

    let sent = alice.text("sessions_send", words_for(&bob, "dinner is at six")).await;
    assert_eq!(sent, "Queued for delivery.");
    sms.told("2", "dinner is at six").await;
    assert_has(&bob.text("sessions_history", key(&bob)).await, "dinner is at six");

    stage.kite.write("agents/other/profile.md", "---\nowners: [bob]\n---\n");
    let context = json!({ "peer_identity": "bob", "agent_identity": "other" });
    let other_owner = Caller { stage: &stage, context };
    other_owner.is_refused("sessions_history", key(&alice), "no such session").await;
}

#[tokio::test]
async fn a_message_goes_to_this_chat_and_only_an_owners_to_another() {
    let stage = Stage::start().await;
    let sms = Channel::open(&stage.kite, "sms").await;
    sms.ask_in("club", "2", "@hello").await;
    let (alice, bob) = (stage.person("alice"), in_newest(&stage, "bob").await);

    let call = json!({ "name": "message", "args": { "message": "once" }, "context": bob.context, "call_id": "1" });
    for _ in 0..2 {
        stage.kite.call("tool.call", call.clone()).await;
    }
    bob.text("message", json!({ "action": "send", "to": "group:club", "message": "last" })).await;
    sms.told("club", "last").await;
    assert_eq!(sms.all_sent_to("club")[1..], ["once", "last"]);

    for elsewhere in ["target", "channel", "threadId", "accountId"] {
        bob.is_refused("message", json!({ elsewhere: "1", "message": "x" }), "only an owner").await;
    }
    let to = |channel| json!({ "channel": channel, "target": "2", "message": "from alice" });
    alice.is_refused("message", to("smss"), "no channel `smss`").await;
    alice.is_refused("message", json!({ "message": "where?" }), "`target`").await;
    alice.text("message", to("sms")).await;
    sms.told("2", "from alice").await;
}

#[tokio::test]
async fn a_spawned_task_is_answered_in_the_chat_that_asked() {
    let stage = Stage::start().await;
    let sms = Channel::open(&stage.kite, "sms").await;
    let hold = stage.kite.model.hold(|request| request.last_user_text().contains("busy"));
    sms.say("2", "keep busy").await;
    hold.held().next().await;

    let bob = in_newest(&stage, "bob").await;
    assert_has(&bob.text("sessions_spawn", json!({ "task": "count kites" })).await, "Started");
    sms.told("2", "count kites").await;
    assert_has(&bob.text("sessions_list", json!({})).await, "spawned");
}
