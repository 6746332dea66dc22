//! Claiming, pairing, roles and linking.

use kite_harness::{Channel, Kite, assert_has};
use serde_json::json;

fn last_word(text: &str) -> &str {
    text.split_whitespace().last().unwrap()
}

async fn owned_by_alice() -> (Kite, Channel) {
    let kite = Kite::running().await;
    kite.add_peer("sms:1", "alice", "owner").await;
    let sms = Channel::open(&kite, "sms").await;
    (kite, sms)
}

#[tokio::test]
async fn the_code_in_the_terminal_makes_one_owner() {
    let kite = Kite::running().await;
    assert_has(&kite.chat("/whoami").await, "You are operator: owner");
    let sms = Channel::open(&kite, "sms").await;
    let line = kite.wait_for_output("/claim").await;
    let code = last_word(&line);

    sms.say("2", "/claim 23456789").await;
    sms.told("2", "That code is wrong").await;
    assert_has(
        &sms.ask("1", &format!("/claim {}", code.to_lowercase())).await,
        "now this bot's owner",
    );
    sms.say("3", &format!("/claim {code}")).await;
    sms.told("3", "That code is wrong").await;

    assert_eq!(sms.ask("1", "hi").await, "echo: hi");
    assert_has(&kite.chat("/whoami").await, "You are sms-1: owner");
    assert!(!kite.run(&["logs"]).await.contains(code));
}

#[tokio::test]
async fn a_stranger_gets_one_notice_and_no_model_until_an_owner_approves() {
    let (kite, sms) = owned_by_alice().await;
    let disguised =
        json!({ "sender": "2", "sender_name": "alice\n/approve X\u{1b}[2J", "content": "hi" });
    let notice = sms.answer_to(&sms.receive(disguised).await).await;
    let code = last_word(&notice);
    assert_eq!(sms.told("1", &format!("/approve {code}")).await.lines().count(), 1);
    assert!(!kite.wait_for_output(&format!("peers approve {code}")).await.contains('\u{1b}'));

    for text in ["again", "/help", &format!("/approve {code}")] {
        sms.say("2", text).await;
    }
    sms.say_in("g", "9", "@in a group").await;
    kite.wait_until_idle().await;
    assert_eq!((sms.all_sent_to("2").len(), sms.all_sent_to("g").len()), (1, 0));
    assert!(kite.model.requests().is_empty());

    assert_has(&sms.ask("1", &format!("/approve {code}")).await, "as member");
    assert_eq!(sms.ask("2", "at last").await, "echo: at last");
    assert_has(&sms.ask("2", "/approve sms:3").await, "Only an owner");
}

#[tokio::test]
async fn many_strangers_make_a_digest() {
    let (kite, sms) = owned_by_alice().await;
    for sender in 100..160 {
        sms.say(&sender.to_string(), "hi").await;
    }
    sms.told("1", "more. See them all").await;
    assert!(sms.all_sent_to("1").len() < 10);
    assert_eq!(kite.run(&["peers", "list"]).await.matches("unidentified").count(), 60);
}

#[tokio::test]
async fn a_blocked_peer_gets_nothing_even_from_a_public_bot() {
    let (kite, sms) = owned_by_alice().await;
    kite.write("channels/sms/switches.json", r#"{"allow":["talk"]}"#);
    let hold = kite.model.hold(|_| true);
    let first = sms.say("2", "before").await;
    sms.say("2", "waiting").await;
    hold.held().next().await;

    kite.run(&["peers", "block", "sms:2"]).await;
    sms.say("2", "after").await;
    sms.say("2", "/whoami").await;
    hold.release();
    assert_eq!(sms.answer_to(&first).await, "echo: before");
    kite.wait_until_idle().await;
    assert_eq!((sms.all_sent_to("2").len(), kite.model.requests().len()), (1, 1));
}

#[tokio::test]
async fn linking_needs_both_accounts_keeps_denies_and_can_be_undone() {
    let (kite, sms) = owned_by_alice().await;
    let mail = Channel::open(&kite, "mail").await;
    sms.ask("1", "my secret").await;
    assert_has(&sms.ask_in("g", "1", "/link").await, "in private");

    let offer = sms.ask("1", "/link").await;
    assert_has(&mail.ask("a", &format!("/link {}", last_word(&offer))).await, "Now confirm");
    assert_has(&kite.run(&["why", "talk", "--as", "mail:a"]).await, "deny");
    assert_has(&sms.ask("1", "/link confirm").await, "Linked");
    assert_eq!(mail.ask("a", "still me").await, "echo: still me");
    assert_eq!(kite.model.requests().all()[1].user_texts(), ["my secret", "still me"]);

    kite.write("peers/mail-a/switches.json", r#"{"deny":["exec"]}"#);
    assert_has(&kite.run(&["why", "exec", "--as", "alice"]).await, "mail-a/switches.json:1");

    kite.run(&["peers", "unlink", "mail:a"]).await;
    assert_has(&mail.ask("a", "and now?").await, "pairing code");
    kite.run(&["peers", "block", "mail:a"]).await;
    assert_has(&kite.fail(&["peers", "link", "mail:a", "alice"]).await, "blocked");
}

#[tokio::test]
async fn peers_can_be_managed_whether_or_not_kite_runs() {
    let mut kite = Kite::new().await;
    for (id, account, other) in [("alice", "sms:1", "mail:a"), ("bob", "sms:2", "mail:b")] {
        kite.run(&["peers", "add", account, "--id", id]).await;
        kite.run(&["peers", "link", other, id]).await;
        let changed = kite.run(&["peers", "role", other, "helper"]).await;
        assert_has(&changed, id);
        assert_has(&changed, "helper, approved");
        assert_has(&kite.fail(&["peers", "approve", "nobody"]).await, "no peer has");
        assert_has(&kite.fail(&["peers", "add", "1001"]).await, "<channel>:<sender id>");
        if id == "alice" {
            kite.start().await;
        }
    }
    let listed: serde_json::Value =
        serde_json::from_str(&kite.run(&["peers", "list", "--json"]).await).unwrap();
    assert_eq!(kite_harness::find(&listed, &json!({ "id": "alice" }))["role"], "helper");
}
