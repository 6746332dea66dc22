//! Whom the bot answers, and where.

use kite_harness::assert_has;
use kite_plugin_host::Dialect;
use serde_json::json;

use crate::chat::{Bot, Person};
use crate::stage::{Stage, on_both_hosts};

on_both_hosts!(the_bot_answers_those_who_address_it_where_they_did);
async fn the_bot_answers_those_who_address_it_where_they_did(host: Dialect) {
    let stage = Stage::running_on(host).await;
    tokio::join!(
        stage.on_both(a_private_chat_has_a_history),
        stage.on_both(a_group_is_answered_on_a_mention_or_a_reply),
        stage.on_both(other_bots_are_ignored),
        stage.on_both(each_thread_is_a_conversation_of_its_own),
    );
    a_discord_reply_pings_no_crowd(&stage).await;
    the_bot_does_not_type_at_talk_that_is_not_for_it(&stage).await;
}

async fn a_private_chat_has_a_history(stage: &Stage, bot: &Bot) {
    let alice = stage.person(bot, "member").await;
    let (chat, second) = (bot.private(&alice), format!("again on {}", bot.channel()));
    chat.expect_echo(&alice, "你好 👋 1 < 2 & so on").await;
    chat.expect_echo(&alice, &second).await;
    assert_eq!(stage.request_for(&second).user_texts(), ["你好 👋 1 < 2 & so on", &second]);
}

async fn a_group_is_answered_on_a_mention_or_a_reply(stage: &Stage, bot: &Bot) {
    let (alice, group) = (stage.person(bot, "member").await, bot.new_group());
    let aside = group.say(&alice, "lunch is at noon");
    group.say(&alice, "@everyone come along");
    group.say(&alice, "/new@other_bot");
    group.say_in_reply(aside, &alice, "or at one");

    let question = format!("when is lunch on {}?", bot.channel());
    let asked = group.say(&alice, &format!("@bot {question}"));
    let answer = group.next().await;
    assert_eq!((answer.text, answer.reply_to), (format!("echo: {question}"), Some(asked)));
    assert_has(&stage.request_for(&question).raw, "lunch is at noon");

    group.say_in_reply(answer.id, &alice, "thanks");
    assert_has(&group.next().await.text, "]\nthanks");
}

async fn other_bots_are_ignored(stage: &Stage, bot: &Bot) {
    let (alice, robot) = (stage.person(bot, "member").await, Person::bot("other_bot"));
    stage.kite.run(&["peers", "add", &bot.account_of(&robot), "--role", "member"]).await;
    let group = bot.new_group();
    group.say(&robot, "@bot beep boop");
    group.expect_echo(&alice, "@bot still there?").await;
    assert_eq!(stage.requests_with("beep boop").len(), 0);
}

async fn each_thread_is_a_conversation_of_its_own(stage: &Stage, bot: &Bot) {
    let (alice, group) = (stage.person(bot, "member").await, bot.new_group());
    let (cats, dogs) = (group.new_thread(), group.new_thread());
    cats.expect_echo(&alice, "@bot about cats").await;
    cats.say(&alice, "they purr");
    let question = format!("about dogs on {}", bot.channel());
    dogs.expect_echo(&alice, &format!("@bot {question}")).await;
    cats.expect_echo(&alice, "@bot more on cats").await;
    group.expect_echo(&alice, "@bot in the open").await;
    assert!(!stage.request_for(&question).raw.contains("cats"));
}

async fn a_discord_reply_pings_no_crowd(stage: &Stage) {
    let [_, bot] = stage.bots();
    let alice = stage.person(&bot, "member").await;
    bot.new_group().expect_echo(&alice, "@bot say @everyone").await;
    let sent = stage.discord_bot.sent().find(|it| it.text.contains("say @everyone")).await;
    assert_eq!(sent.allowed_mentions, json!({ "parse": ["users"] }));
}

async fn the_bot_does_not_type_at_talk_that_is_not_for_it(stage: &Stage) {
    let [_, bot] = stage.bots();
    let (alice, group) = (stage.person(&bot, "member").await, bot.new_group());
    group.say(&alice, "between ourselves");
    assert_has(&group.ask(&alice, "/whoami").await, "member");
    let typing = format!("POST /channels/{}/typing", group.id());
    assert!(stage.discord_bot.calls().all().iter().all(|call| call.method != typing));
}
