use std::time::Duration;

use kite_protocol::model::{Failure, FailureKind};
use kite_protocol::{ErrorCode, RpcError};

use crate::rig::{Rig, as_owner, in_group, says};

fn failure(kind: FailureKind) -> Failure {
    Failure::new(kind, "Check http://internal and /etc/kite.json")
}

#[tokio::test]
async fn only_an_owner_in_private_gets_the_details() {
    let mut rig = Rig::new();
    for (turn, is_told) in [
        (as_owner(says("ann", "hi")), true),
        (in_group(as_owner(says("ann", "hi"))), false),
        (says("bob", "hi"), false),
    ] {
        let notice = rig.fail(&turn, failure(FailureKind::BadKey)).await.unwrap().unwrap();
        assert_eq!(notice.contains('/'), is_told, "{notice}");
    }
}

#[tokio::test]
async fn a_notice_is_repeated_for_its_turn_but_is_no_part_of_the_history() {
    let mut rig = Rig::new();
    let turn = says("ann", "one");
    let notice = rig.fail(&turn, failure(FailureKind::NoModel)).await.unwrap();
    assert!(notice.as_ref().unwrap().contains("add a model"));
    assert_eq!(rig.unasked(&turn).await, notice);
    assert_eq!(rig.talk(&says("ann", "two"), "2").await, ["one\n\ntwo"]);
}

#[tokio::test]
async fn a_restarting_model_module_fails_the_turn_and_an_absent_one_is_reported() {
    let mut rig = Rig::new();
    let away = || RpcError::unavailable("not connected");
    let turn = as_owner(says("ann", "one"));
    assert_eq!(rig.fail(&turn, away()).await.unwrap_err().code, ErrorCode::UNAVAILABLE);

    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(31)).await;
    tokio::time::resume();
    assert!(rig.fail(&turn, away()).await.unwrap().unwrap().contains("restart model"));

    rig.talk(&says("ann", "two"), "2").await;
    assert!(rig.fail(&says("ann", "three"), away()).await.is_err());
}

#[tokio::test]
async fn a_model_with_a_small_context_gets_less_history() {
    let mut rig = Rig::new();
    rig.talk(&says("ann", &"long ".repeat(2_000)), "ok").await;

    let reply = rig.give(&says("ann", "short"));
    rig.call().await.outcome.send(Err(failure(FailureKind::TooLong).into())).unwrap();
    assert_eq!(rig.call().await.answer("fits", 1), ["short"]);
    assert_eq!(reply.await.unwrap().unwrap().unwrap(), "fits");

    let notice = rig.fail(&says("bob", "hi"), failure(FailureKind::TooLong)).await.unwrap();
    assert!(notice.unwrap().contains("too long"));
}

#[tokio::test]
async fn a_broken_profile_is_shown_to_the_owner_with_its_line() {
    let rig = Rig::new();
    rig.write("agents/main/profile.md", "---\nmodle: cheap\n---\nHi");
    let mut rig = rig.restart();
    let notice = rig.unasked(&as_owner(says("ann", "hi"))).await.unwrap();
    assert!(notice.contains("profile.md:2"), "{notice}");
    assert!(!rig.unasked(&says("bob", "hi")).await.unwrap().contains("profile"));
}
