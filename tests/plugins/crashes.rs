//! A power cut at each point between a message and its answer.

use kite_plugin_host::Dialect;
use kite_standins::Fault;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::stage::{Stage, on_both_hosts, question};

on_both_hosts!(updates_that_telegram_offers_again_are_not_answered_again);
async fn updates_that_telegram_offers_again_are_not_answered_again(host: Dialect) {
    let mut stage = Stage::running_telegram_on(host).await;
    let [bot, _] = stage.bots();
    let alice = stage.person(&bot, "member").await;
    let chat = bot.private(&alice);
    for text in ["one", "two", "three"] {
        chat.expect_echo(&alice, text).await;
    }
    stage.kite.wait_until_idle().await;
    stage.kite.crash().await;

    stage.telegram_bot.wait_until_not_polling().await;
    stage.telegram_bot.offer_again();
    chat.say(&alice, "four");
    stage.start().await;
    assert_eq!(chat.next().await.text, "echo: four");
    let asked: Vec<_> = stage.kite.model.requests().all().iter().map(question).collect();
    assert_eq!(asked, ["one", "two", "three", "four"]);
}

#[tokio::test]
async fn a_crash_at_any_point_still_ends_in_one_answer_in_the_right_thread() {
    let mut stage = Stage::running().await;
    let hold = stage.kite.model.hold(|request| question(request).starts_with("thinking"));
    let mut owed = Vec::new();
    let mut ask = async |stage: &Stage, point: &str, fault: Option<Fault>| {
        for bot in stage.bots() {
            let (alice, thread) =
                (stage.person(&bot, "member").await, bot.new_group().new_thread());
            let text = format!("{point} on {}", bot.channel());
            fault.iter().for_each(|fault| thread.fail(fault.clone()));
            thread.say(&alice, &format!("@bot {text}"));
            owed.push((thread, text));
        }
    };

    ask(&stage, "stored", Some(Fault::hang().always())).await;
    stage.kite.wait_for_status(|status| status["inbox"] == 0 && status["outbox"] == 2).await;
    ask(&stage, "thinking", None).await;
    hold.held().at_least(2).await;

    // Telegram has been told that this one arrived, and the kernel has never seen it.
    let [bot, _] = stage.bots();
    let (bob, thread) = (stage.person(&bot, "member").await, bot.new_group().new_thread());
    let kernel = stage.kite.module("kernel").await["pid"].as_i64().unwrap();
    kill(Pid::from_raw(kernel.try_into().unwrap()), Signal::SIGSTOP).unwrap();
    thread.say(&bob, "@bot received");
    owed.push((thread, "received".into()));
    stage.telegram_bot.wait_until_confirmed().await;
    stage.kite.crash().await;

    hold.release();
    stage.telegram_bot.clear_faults();
    stage.discord_bot.clear_faults();
    stage.start().await;
    for (thread, text) in &owed {
        assert_eq!(thread.next().await.text, format!("echo: {text}"));
    }
    stage.kite.wait_until_idle().await;
    assert!(owed.iter().all(|(thread, _)| thread.transcript().len() == 1));
    assert_eq!(stage.requests_with("stored on").len(), 2, "a stored answer needs no new call");
    let retried = stage.requests_with("thinking on");
    assert!(retried.iter().all(|it| it.raw.matches("thinking on").count() == 1), "{retried:#?}");
}
