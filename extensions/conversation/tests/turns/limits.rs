use std::pin::pin;

use futures_util::future::join_all;
use serde_json::json;

use crate::rig::{Rig, after, as_owner, says, stopped};

#[tokio::test]
async fn a_fast_writer_is_told_once_and_when_to_try_again() {
    let mut rig = Rig::with_limits(json!({"each": {"messages_per_minute": 2}}));
    rig.talk(&says("ann", "a"), "1").await;
    rig.talk(&after(10, says("ann", "b")), "2").await;

    let refused = after(20, says("ann", "c"));
    let notice = rig.unasked(&refused).await;
    assert!(notice.as_ref().unwrap().contains("in 40 seconds"), "{notice:?}");
    let mut rig = rig.restart();
    assert_eq!(rig.unasked(&refused).await, notice);
    assert_eq!(rig.unasked(&after(30, says("ann", "d"))).await, None);

    rig.talk(&after(30, says("bob", "hi")), "ok").await;
    assert_eq!(rig.talk(&after(60, says("ann", "e")), "3").await, ["a", "> 1", "b", "> 2", "e"]);
    assert_eq!(rig.unasked(&after(61, says("ann", "f"))).await, None);
}

#[tokio::test]
async fn the_total_rate_covers_everyone_but_owners() {
    let mut rig = Rig::with_limits(json!({"total": {"messages_per_minute": 1}}));
    rig.talk(&as_owner(says("boss", "hi")), "ok").await;
    rig.talk(&says("ann", "hi"), "ok").await;
    assert!(rig.unasked(&says("bob", "hi")).await.unwrap().starts_with("I have reached"));
    rig.talk(&as_owner(says("boss", "hi")), "ok").await;
}

#[tokio::test]
async fn daily_tokens_survive_a_restart_count_a_turn_once_and_return_at_midnight() {
    let mut rig = Rig::with_limits(json!({"each": {"tokens_per_day": 30}}));
    let first = says("ann", "a");
    let _lost = (rig.give(&first), rig.call().await);
    let mut rig = rig.restart();
    rig.talk(&first, "1").await;
    rig.unasked(&first).await;
    rig.talk(&says("ann", "b"), "2").await;

    let mut rig = rig.restart();
    assert!(rig.unasked(&says("ann", "c")).await.unwrap().contains("in 12 hours"));
    assert_eq!(rig.unasked(&after(3_600, says("ann", "d"))).await, None);
    rig.talk(&after(12 * 3_600, says("ann", "e")), "3").await;
}

#[tokio::test]
async fn a_raised_limit_applies_at_once_and_is_announced_when_reached() {
    let mut rig = Rig::with_limits(json!({"each": {"tokens_per_day": 0}}));
    assert!(rig.unasked(&says("ann", "a")).await.unwrap().contains("only answering my owners"));
    rig.write("kite.json", r#"{"limits": {"each": {"tokens_per_day": 10}}}"#);
    rig.talk(&says("ann", "b"), "1").await;
    assert!(rig.unasked(&says("ann", "c")).await.unwrap().contains("today"));
}

#[tokio::test]
async fn neither_stopping_nor_a_server_without_counts_is_free() {
    let mut rig = Rig::with_limits(json!({"each": {"tokens_per_day": 10}}));
    let turn = says("ann", "a");
    let (reply, _call) = (rig.give(&turn), rig.call().await);
    reply.abort();
    rig.unasked(&stopped(&turn)).await;
    assert!(rig.unasked(&says("ann", "b")).await.is_some());

    let reply = rig.give(&says("bob", "a"));
    rig.call().await.answer("uncounted", 0);
    reply.await.unwrap().unwrap();
    assert!(rig.unasked(&says("bob", "b")).await.is_some());
}

/// How many of 50 people who write at once are answered, if each answer costs this much.
async fn answered_of_a_crowd(tokens: u64) -> usize {
    let mut rig = Rig::with_limits(json!({"total": {"tokens_per_day": 20_000}}));
    let mut replies = pin!(join_all((0..50).map(|n| rig.give(&says(&format!("p{n}"), "hi")))));
    loop {
        tokio::select! {
            Some(call) = rig.calls.recv() => drop(call.answer("ok", tokens)),
            replies = &mut replies => {
                let replies = replies.into_iter().map(|reply| reply.unwrap().unwrap().unwrap());
                return replies.filter(|reply| reply == "ok").count();
            }
        }
    }
}

#[tokio::test]
async fn a_crowd_cannot_overshoot_the_total() {
    assert_eq!(answered_of_a_crowd(4_000).await, 5);
}

#[tokio::test]
async fn a_crowd_that_fits_the_total_is_all_answered() {
    assert_eq!(answered_of_a_crowd(100).await, 50);
}
