//! Calls that wait for an owner.

use kite_harness::{Channel, assert_has};
use serde_json::json;

use crate::rig::{Rig, acting_for, assert_refused};

async fn rig() -> Rig {
    let rig = Rig::start().await;
    rig.kite.write("peers/bob/switches.json", r#"{"allow":["order"],"ask":["*"]}"#);
    rig
}

/// The id in the next question that is put to this chat.
async fn next_question(sms: &Channel, chat: &str) -> String {
    let question =
        sms.sent.next_where(|it| it.to.as_str() == chat && it.content.contains("/yes")).await;
    assert_has(&question.content, "`shop/order` for bob");
    assert_has(&question.content, r#""item": "tea""#);
    question.content.split_whitespace().last().unwrap().to_owned()
}

#[tokio::test]
async fn only_an_owners_yes_lets_the_call_run_and_only_once() {
    let rig = rig().await;
    let (outcome, ()) = tokio::join!(rig.order(acting_for("bob")), async {
        let yes = format!("/yes {}", next_question(&rig.sms, "1").await);
        assert_has(&rig.sms.ask("2", &yes).await, "No call waits");
        assert!(rig.shop.calls.is_empty());
        assert_has(&rig.sms.ask("1", &yes.to_lowercase()).await, "Allowed");
        assert_has(&rig.sms.ask("1", &yes).await, "No call waits");
    });
    assert_eq!(outcome.unwrap()["args"], json!({ "item": "tea" }));
    assert_eq!(rig.shop.calls.len(), 1);
    assert_has(&rig.kite.run(&["audit", "--json"]).await, r#""answered_by":"alice""#);
}

#[tokio::test]
async fn the_terminal_and_an_agents_own_owners_can_answer() {
    let rig = rig().await;
    let (outcome, ()) = tokio::join!(rig.order(acting_for("bob")), async {
        let line = rig.kite.wait_for_output("approvals yes").await;
        let id = line.split_whitespace().last().unwrap();
        assert_has(&rig.kite.run(&["approvals"]).await, id);
        rig.kite.run(&["approvals", "no", id]).await;
    });
    assert_refused(outcome, "an owner said no");

    rig.kite.add_peer("sms:3", "carol", "member").await;
    rig.kite.write("agents/main/profile.md", "---\nowners: [carol]\n---");
    let (outcome, ()) = tokio::join!(rig.order(acting_for("bob")), async {
        rig.sms.say("3", &format!("/yes {}", next_question(&rig.sms, "3").await)).await;
    });
    outcome.unwrap();
}

#[tokio::test]
async fn no_answer_means_no_and_so_does_a_deny_that_came_meanwhile() {
    let rig = rig().await;
    let (outcome, ()) = tokio::join!(rig.order(acting_for("bob")), async {
        let id = next_question(&rig.sms, "1").await;
        rig.kite.write("channels/rpc/switches.json", r#"{"deny":["order"]}"#);
        rig.sms.say("1", &format!("/yes {id}")).await;
    });
    assert_refused(outcome, "not allowed");

    rig.kite.write("kite.json", r#"{"approvals":{"timeout_seconds":1}}"#);
    assert_has(
        &rig.kite.fail(&["tool", "order", r#"{"item":"tea"}"#, "--as", "bob"]).await,
        "none came",
    );
    let late = format!("/yes {}", next_question(&rig.sms, "1").await);
    assert_has(&rig.sms.ask("1", &late).await, "No call waits");
    assert!(rig.shop.calls.is_empty());
}

#[tokio::test]
async fn an_ask_grants_nothing_and_one_person_cannot_flood_the_owners() {
    let rig = rig().await;
    assert_has(&rig.kite.fail(&["tool", "refund", "--as", "bob"]).await, "not allowed");
    let calls = (0..11).map(|_| Box::pin(rig.order(acting_for("bob"))));
    assert_refused(futures_util::future::select_all(calls).await.0, "too many calls wait");
}
