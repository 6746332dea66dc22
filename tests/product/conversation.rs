//! From a channel to the model and back.

use kite_harness::{Channel, Kite, assert_has};
use kite_standins::Model;
use kite_standins::model::{Provider, Reply};
use serde_json::json;

async fn with_people() -> (Kite, Channel) {
    let kite = Kite::running().await;
    for (account, id, role) in
        [("sms:1", "alice", "owner"), ("sms:2", "bob", "member"), ("sms:3", "carol", "member")]
    {
        kite.add_peer(account, id, role).await;
    }
    let sms = Channel::open(&kite, "sms").await;
    (kite, sms)
}

#[tokio::test]
async fn each_provider_answers_as_soon_as_it_is_saved() {
    let kite = Kite::running().await;
    for (name, provider) in [
        ("anthropic", Provider::Anthropic),
        ("gemini", Provider::Gemini),
        ("ollama", Provider::Ollama),
        ("openai", Provider::OpenAi),
    ] {
        let base_url = kite.model.base_url(provider);
        let model = json!({ "provider": name, "model": Model::NAME, "base_url": base_url, "api_key": Model::KEY });
        kite.write("kite.json", json!({ "models": { "default": model } }));
        assert_eq!(kite.chat(name).await, format!("echo: {name}\n"));
        assert_eq!(kite.model.requests().next().await.provider, provider);
    }
}

#[tokio::test]
async fn a_model_failure_tells_an_owner_the_cause_and_others_less() {
    let (kite, sms) = with_people().await;
    kite.model.answer_with(|_| Reply::Error(401));
    assert_has(&sms.ask("1", "hi").await, "api_key");
    assert!(!sms.ask("2", "hi").await.contains("api_key"));
    assert!(!kite.run(&["logs"]).await.contains(Model::KEY));
}

#[tokio::test]
async fn commands_overtake_a_turn_and_stop_cancels_its_model_call() {
    let (kite, sms) = with_people().await;
    let hold = kite.model.hold(|request| request.last_user_text().ends_with("slow"));
    sms.say("2", "slow").await;
    hold.held().next().await;
    assert_has(&sms.ask("2", "/whoami").await, "You are bob");
    assert_eq!(sms.ask("2", "/stop").await, "Stopped.");
    hold.abandoned().next().await;

    assert_has(&sms.ask("2", "/new").await, "new conversation");
    assert_eq!(sms.ask("2", "fresh").await, "echo: fresh");
    assert_eq!(kite.model.requests().all()[1].user_texts(), ["fresh"]);
}

#[tokio::test]
async fn in_a_group_only_those_who_may_talk_are_heard_and_nothing_private_is() {
    let (kite, sms) = with_people().await;
    sms.ask("2", "bob's secret").await;
    sms.say_in("g", "3", "carol's aside").await;
    sms.say_in("g", "9", "a stranger's aside").await;
    let hold = kite.model.hold(|_| true);
    sms.say_in("g", "2", "@a question").await;

    let request = hold.held().next().await.raw;
    assert_has(&request, "carol's aside");
    assert!(!request.contains("stranger's aside") && !request.contains("secret"), "{request}");
    assert_has(&sms.ask_in("g", "3", "/stop").await, "Only an owner");
    assert_has(&sms.ask_in("g", "2", "/new").await, "Only an owner");
    assert_eq!(sms.ask_in("g", "2", "/stop").await, "Stopped.");
}

#[tokio::test]
async fn everyone_but_owners_has_a_rate_limit_by_default() {
    let (kite, sms) = with_people().await;
    for number in 0..45 {
        sms.say("1", &format!("alice {number}")).await;
        sms.say("2", &format!("bob {number}")).await;
    }
    kite.wait_until_idle().await;
    let answers = |chat| sms.all_sent_to(chat).iter().filter(|it| it.starts_with("echo")).count();
    assert_eq!(answers("1"), 45);
    assert!((20..45).contains(&answers("2")));
    assert!(sms.all_sent_to("2").len() > answers("2"), "bob is told of the limit");
}

#[tokio::test]
async fn messages_wait_for_an_agent_that_is_stopped() {
    let (kite, sms) = with_people().await;
    kite.run(&["stop", "conversation"]).await;
    let message = sms.say("2", "anyone?").await;
    kite.wait_for_status(|it| {
        it["problems"].to_string().contains("wait for the module conversation")
    })
    .await;
    kite.run(&["restart", "conversation"]).await;
    assert_eq!(sms.answer_to(&message).await, "echo: anyone?");
}
