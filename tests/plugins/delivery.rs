//! Messages and replies under strain: bursts, slow turns, refusals and great length.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use kite_harness::assert_has;
use kite_home::edit_json;
use kite_plugin_host::Dialect;
use kite_standins::model::Reply;
use kite_standins::{Fault, telegram};
use serde_json::json;

use crate::chat::{Bot, Chat, Person};
use crate::stage::{Stage, on_both_hosts, question};

const FAMILY: &str = "👨‍👩‍👧‍👦";

on_both_hosts!(replies_arrive_once_whole_and_in_order);
async fn replies_arrive_once_whole_and_in_order(host: Dialect) {
    let stage = Stage::running_on(host).await;
    stage.kite.model.answer_with(|request| match question(request).as_str() {
        "tell me all" => Reply::text(long_reply()),
        other => Reply::text(format!("echo: {other}")),
    });
    tokio::join!(
        stage.on_both(messages_wait_in_order_behind_a_slow_turn),
        stage.on_both(a_rate_limit_is_waited_out),
        stage.on_both(a_refusal_is_final_and_holds_nothing_up),
        stage.on_both(a_long_reply_comes_in_parts_with_closed_fences),
    );
    stage.kite.wait_until_idle().await;
}

async fn messages_wait_in_order_behind_a_slow_turn(stage: &Stage, bot: &Bot) {
    let (alice, bob) = (stage.person(bot, "member").await, stage.person(bot, "member").await);
    let texts: Vec<_> = (0..=10).map(|n| format!("{} note {n}", bot.channel())).collect();
    let (chat, slow) = (bot.private(&alice), texts[0].clone());
    let hold = stage.kite.model.hold(move |request| question(request) == slow);
    chat.say(&alice, &texts[0]);
    hold.held().next().await;
    for text in &texts[1..] {
        chat.say(&alice, text);
    }
    bot.private(&bob).expect_echo(&bob, "am I kept waiting?").await;

    hold.release();
    for text in &texts {
        assert_eq!(chat.next().await.text, format!("echo: {text}"));
    }
    assert_eq!(stage.request_for(&texts[10]).user_texts(), texts);
}

async fn a_rate_limit_is_waited_out(stage: &Stage, bot: &Bot) {
    let alice = stage.person(bot, "member").await;
    let (chat, began) = (bot.private(&alice), Instant::now());
    // More often than Telegram's plugin tries by itself.
    chat.fail(Fault::rate_limit(2).times(4));
    chat.say(&alice, "patience");
    assert!(chat.next().await.at - began >= 4 * Duration::from_secs(2));
    chat.expect_echo(&alice, "next").await;
    assert_eq!(chat.transcript(), ["echo: patience", "echo: next"]);
}

async fn a_refusal_is_final_and_holds_nothing_up(stage: &Stage, bot: &Bot) {
    let alice = stage.person(bot, "member").await;
    let chat = bot.private(&alice);
    // A second try would get through, and show in the transcript.
    chat.fail(Fault::status(403));
    chat.say(&alice, "refused");
    chat.expect_echo(&alice, "next").await;
    assert_eq!(chat.transcript(), ["echo: next"]);

    let status = stage.kite.run(&["status"]).await;
    let line = status.lines().find(|line| line.contains(&bot.account_of(&alice)));
    let why = if matches!(bot, Bot::Telegram(_)) { "blocked by the user" } else { "ermission" };
    assert_has(line.unwrap_or(&status), why);
}

/// Over 10,000 characters. The cuts fall in the emoji and in the code.
fn long_reply() -> String {
    let code: String = (0..260).map(|n| format!("let item_{n} = a < b && c;\n")).collect();
    format!("Start.\n{}\n```rust\n{code}```\nThe end.", FAMILY.repeat(500))
}

async fn a_long_reply_comes_in_parts_with_closed_fences(stage: &Stage, bot: &Bot) {
    let alice = stage.person(bot, "member").await;
    let chat = bot.private(&alice);
    // The parts before the fault must not be sent again.
    chat.fail(Fault::status(502).after(2));
    chat.say(&alice, "tell me all");
    while !chat.next().await.text.ends_with("The end.") {}

    let parts = chat.transcript();
    let bare = |text: &str| text.replace("```rust", "").replace(['`', '\n'], "");
    assert_eq!(bare(&parts.concat()), bare(&long_reply()));
    assert!(parts.iter().all(|part| !part.replace(FAMILY, "").contains(['\u{200d}', '👨', '👦'])));
    let is_closed_code = |part: &str| match bot {
        Bot::Telegram(_) => part.contains("<pre>") && !part.contains("```"),
        Bot::Discord(_) => part.contains("```rust\n") && part.matches("```").count() == 2,
    };
    let markup = match &chat {
        Chat::Telegram { bot, id, .. } => {
            let sent = bot.sent_to(*id).all();
            sent.iter().map(|it| it.params["text"].as_str().unwrap().to_owned()).collect()
        }
        Chat::Discord { .. } => parts,
    };
    let code: Vec<_> = markup.iter().filter(|part| part.contains("let item_")).collect();
    assert!(code.len() > 1 && code.iter().all(|part| is_closed_code(part)), "{code:#?}");
}

on_both_hosts!(a_burst_over_many_chats_loses_nothing);
async fn a_burst_over_many_chats_loses_nothing(host: Dialect) {
    let stage = Stage::running_on(host).await;
    stage.kite.write("switches.json", json!({ "allow": ["talk"] }));
    edit_json(&stage.kite.home().settings_file(), |root| {
        root.object("limits").object("total").set("messages_per_minute", 1000.into());
    })
    .unwrap();
    stage.kite.model.answer_with(|request| Reply::text(label(&question(request))));
    stage.on_both(async |_, bot| drop(join_all((0..20).map(|_| ten_at_once(bot))).await)).await;
    stage.kite.wait_until_idle().await;
    assert_eq!((stage.telegram_bot.sent().len(), stage.discord_bot.sent().len()), (200, 200));
}

/// A text without its padding.
fn label(text: &str) -> &str {
    text.trim_end_matches(['x', ' '])
}

async fn ten_at_once(bot: &Bot) {
    let person = Person::new("Pat");
    let chat = bot.private(&person);
    // Telegram's plugin would take two of its longest messages for the halves of one.
    let longest = if matches!(bot, Bot::Telegram(_)) { 4096 } else { 2000 };
    let long = |name: &str| format!("{:x<longest$}", format!("{name} "));
    let (first_long, second_long) = (long("long 1"), long("long 2"));
    let texts = [
        "one",
        "forward 1",
        "forward 2",
        "/whoami",
        &first_long,
        &second_long,
        "/status",
        "two",
        "/whoami",
        "three",
    ];
    for text in texts {
        match bot {
            Bot::Telegram(bot) if text.starts_with("forward") => {
                let message = telegram::Incoming::private(&person.telegram, text);
                bot.receive(message.forwarded_from(&Person::new("Author").telegram));
            }
            _ => drop(chat.say(&person, text)),
        }
    }

    for _ in texts {
        chat.next().await;
    }
    // Commands do not wait behind turns, so only the rest has an order.
    let (commands, answers): (Vec<_>, Vec<_>) =
        chat.transcript().into_iter().partition(|text| text.starts_with("You are"));
    let asked: Vec<_> = texts.into_iter().filter(|text| *text != "/whoami").map(label).collect();
    assert_eq!((commands.len(), answers.iter().map(String::as_str).collect()), (2, asked));
}
