//! Files, quotes, buttons, typing and actions, through the real Telegram and Discord plugins.

mod chat;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use kite_harness::{assert_has, eventually, obey, question};
use kite_plugin_host::Dialect;
use kite_standins::{Call, Fault, png, telegram};
use serde_json::json;

use crate::chat::{Bot, Person};
use crate::stage::{Stage, on_both_hosts};

async fn running() -> Stage {
    running_on(Dialect::OpenClaw).await
}

async fn running_on(host: Dialect) -> Stage {
    let stage = Stage::running_on(host).await;
    stage.kite.model.answer_with(obey);
    let may = |role| json!({ "role": role, "allow": ["talk", "message"] });
    stage.kite.write("switches.json", json!({ "rules": [may("owner"), may("member")] }));
    stage
}

async fn workspace(stage: &Stage, bot: &Bot, person: &Person) -> PathBuf {
    let peer = stage.kite.call("identity.get", json!({ "peer": bot.account_of(person) })).await;
    stage.kite.path("workspace/main/people").join(peer["id"].as_str().unwrap())
}

fn files_in(folder: &Path) -> usize {
    fs::read_dir(folder).into_iter().flatten().count()
}

#[tokio::test]
async fn files_come_and_go() {
    let stage = running().await;
    tokio::join!(
        stage.on_both(files_come_in),
        stage.on_both(files_go_out),
        an_album_arrives_whole(&stage)
    );
    let asked = stage.requests_with("what is this");
    assert_eq!(asked.iter().filter(|it| it.pictures() == [(40, 30)]).count(), 2 * 3);

    let copies = ["data/outbox", "data/modules/clawdbot-bridge/openclaw/media/inbound"];
    let left = || copies.map(|folder| files_in(&stage.kite.path(folder)));
    eventually(async || (left() == [0, 0]).then_some(()).ok_or(left())).await;
}

#[tokio::test]
async fn files_and_quotes_pass_on_clawdbot() {
    let stage = running_on(Dialect::Clawdbot).await;
    stage.on_both(only_admitted_words_are_quoted).await;
    assert_eq!(stage.discord_bot.downloads(), [""; 0]);
    stage.on_both(files_come_in).await;
    stage
        .on_both(async |stage, bot| {
            let member = stage.person(bot, "member").await;
            let (chat, workspace) = (bot.private(&member), workspace(stage, bot, &member).await);
            kite_home::replace(&workspace.join("data.csv"), "a,b").unwrap();
            chat.have_done(&member, json!({ "path": "data.csv" })).await;
            assert_eq!(chat.uploads()[0].0.bytes, "a,b");
            let reaction = json!({ "action": "react", "emoji": "👍" });
            assert_has(&chat.have_done(&member, reaction).await, r#""ok":true"#);
        })
        .await;
}

async fn files_come_in(stage: &Stage, bot: &Bot) {
    let member = stage.person(bot, "member").await;
    let (chat, workspace) = (bot.private(&member), workspace(stage, bot, &member).await);
    let voice = if matches!(bot, Bot::Telegram(_)) { "voice" } else { "audio" };
    for (text, name, bytes, kind) in [
        ("what is this", "cat.png", png(40, 30), "image"),
        ("", "notes.txt", b"some notes".into(), "file"),
        ("", "hello.ogg", b"OggS and so on".into(), voice),
    ] {
        chat.share(&member, text, name, bytes.clone());
        let answer = chat.next().await.text;
        let (words, path) = answer.split_once(&format!("[Attached {kind}: ")).expect(&answer);
        assert_eq!(words.trim(), format!("echo: {text}").trim());
        assert_eq!(fs::read(workspace.join(path.trim_end_matches(']'))).unwrap(), bytes);
    }
    chat.share(&member, "too much", "film.bin", vec![0; (20 << 20) + 1]);
    let refusal =
        "echo: too much\n[The file film.bin was not received: it is over the limit of 20 MiB";
    assert_has(&chat.next().await.text, refusal);
}

async fn an_album_arrives_whole(stage: &Stage) {
    let bot = Bot::Telegram(stage.telegram_bot.clone());
    let (member, stranger) = (stage.person(&bot, "member").await, Person::new("Sam"));
    for from in [&stranger, &member] {
        for (caption, width) in [("two views", 1), ("", 2)] {
            let message = telegram::Incoming::private(&from.telegram, caption);
            stage
                .telegram_bot
                .receive(message.with_photo(png(width, 7)).in_album(&from.telegram.name));
        }
    }
    assert_has(&bot.private(&stranger).next().await.text, "pairing code");
    stage.kite.model.requests().find(|request| request.pictures() == [(1, 7), (2, 7)]).await;
    assert_has(&bot.private(&member).next().await.text, "echo: two views");
}

async fn files_go_out(stage: &Stage, bot: &Bot) {
    let member = stage.person(bot, "member").await;
    let (chat, workspace) = (bot.private(&member), workspace(stage, bot, &member).await);
    fs::create_dir_all(&workspace).unwrap();
    let files =
        [("chart.png", png(40, 30)), ("data.csv", b"a,b".into()), ("hi.ogg", b"OggS".into())];
    for (name, bytes) in &files {
        fs::write(workspace.join(name), bytes).unwrap();
    }

    chat.fail(Fault::status(502));
    chat.have_done(&member, json!({ "media": "chart.png", "message": "the chart" })).await;
    chat.have_done(&member, json!({ "path": "data.csv" })).await;
    chat.have_done(&member, json!({ "filePath": "hi.ogg", "asVoice": true })).await;
    let [(chart, caption), (data, _), (voice, _)] = &chat.uploads()[..] else {
        panic!("{:?}", chat.uploads());
    };
    assert!(chart.name.starts_with("chart.") && caption == "the chart", "{chart:?} {caption}");
    assert_eq!((data.name.as_str(), &data.bytes[..]), ("data.csv", &b"a,b"[..]));
    assert_eq!(voice.bytes, "OggS");
    if let Bot::Telegram(bot) = bot {
        for method in ["sendPhoto", "sendDocument", "sendVoice"] {
            bot.calls().find(|call| call.method == method && call.status == 200).await;
        }
    }
}

#[tokio::test]
async fn quotes_and_presses_pass_the_gate_and_buttons_outlast_a_restart() {
    let mut stage = running().await;
    stage.on_both(only_admitted_words_are_quoted).await;
    assert_eq!(stage.requests_with("a stranger's words").len(), 0);
    assert!(stage.kite.model.requests().all().iter().all(|it| it.pictures().is_empty()));
    assert_eq!(stage.discord_bot.downloads(), [""; 0]);

    let mut asked = Vec::new();
    for bot in stage.bots() {
        let member = stage.person(&bot, "member").await;
        for chat in [bot.private(&member), bot.new_group().new_thread()] {
            let labels = ["绿茶", "/login", "c", "d", "e", "f"];
            chat.have_done(&member, json!({ "message": "Which tea?", "buttons": labels })).await;
            asked.push((chat, member.clone()));
        }
    }
    stage.kite.stop().await;
    stage.start().await;

    for (chat, member) in &asked {
        chat.press(member, "绿茶").await;
        assert_has(&chat.next().await.text, "\"Which tea?\"]\n绿茶");
    }
    for (group, member) in [&asked[1], &asked[3]] {
        group.press(&Person::new("Sam"), "c").await;
        group.press(member, "/login").await;
        assert_has(&group.next().await.text, "]\n/login");
    }
    let last = stage.kite.model.requests().all().pop().unwrap();
    assert_eq!(last.user_texts().len(), 3, "a press goes on in its thread's session");
}

async fn only_admitted_words_are_quoted(stage: &Stage, bot: &Bot) {
    let (member, group) = (stage.person(bot, "member").await, bot.new_group());
    let strangers = group.share(&Person::new("Sam"), "a stranger's words", "a.png", png(9, 9));
    let members = group.say(&member, "a member's words");
    group.say_in_reply(strangers, &member, "@bot this?");
    assert_has(&group.next().await.text, "which you cannot see]\nthis?");
    group.say_in_reply(members, &member, "@bot and this?");
    let answer = group.next().await;
    assert_has(&answer.text, &format!("message {members}: \"a member's words\"]\nand this?"));
    group.say_in_reply(answer.id, &member, "why?");
    assert_has(
        &group.next().await.text,
        &format!("[Replying to your message {}: \"echo", answer.id),
    );
}

on_both_hosts!(typing_shows_only_while_an_answer_is_slow);
async fn typing_shows_only_while_an_answer_is_slow(host: Dialect) {
    let stage = running_on(host).await;
    let hold = stage.kite.model.hold(|request| question(request) == "slow");
    stage
        .on_both(async |stage, bot| {
            let (member, stranger) = (stage.person(bot, "member").await, Person::new("Sam"));
            let (door, chatter) = (bot.private(&stranger), bot.new_group());
            assert_has(&door.ask(&stranger, "hello?").await, "pairing code");
            chatter.say(&member, "not for the bot");

            let (slow, began) = ([bot.private(&member), bot.new_group()], Instant::now());
            slow[0].say(&member, "slow");
            slow[1].say(&member, "@bot slow");
            for chat in &slow {
                let signs = eventually(async || {
                    Some(chat.typing()).filter(|it| it.len() > 1).ok_or("signs")
                });
                assert!(signs.await[0] - began >= Duration::from_millis(1500));
            }
            assert!(door.typing().is_empty() && chatter.typing().is_empty());
        })
        .await;
    hold.release();
    stage.kite.wait_until_idle().await;
}

#[tokio::test]
async fn actions_reach_the_live_plugins() {
    let stage = running().await;
    tokio::join!(stage.on_both(everyday_actions), discords_actions(&stage));
    assert!(stage.discord.unknown_calls().is_empty(), "{}", stage.discord.unknown_calls().latest());
    assert!(
        stage.telegram.unknown_calls().is_empty(),
        "{}",
        stage.telegram.unknown_calls().latest()
    );
}

async fn everyday_actions(stage: &Stage, bot: &Bot) {
    let member = stage.person(bot, "member").await;
    let chat = bot.private(&member);
    chat.say(&member, "hi");
    let own = chat.next().await.id.to_string();
    for (args, methods) in [
        (json!({ "action": "react", "emoji": "👍" }), ["setMessageReaction", "/reactions/👍/@me"]),
        (
            json!({ "action": "edit", "messageId": own, "message": "new" }),
            ["editMessageText", "PATCH"],
        ),
        (json!({ "action": "delete", "messageId": own }), ["deleteMessage", "DELETE /channels"]),
    ] {
        assert_has(&chat.have_done(&member, args).await, r#""ok":true"#);
        let is_it =
            |call: &Call| methods.iter().any(|it| call.method.contains(it)) && call.status < 300;
        chat.calls().find(is_it).await;
    }
    let deletion = json!({ "action": "delete", "messageId": "current" });
    assert_has(&bot.new_group().have_done(&member, deletion).await, "only allowed for an owner");
}

async fn discords_actions(stage: &Stage) {
    let bot = Bot::Discord(stage.discord_bot.clone());
    let (owner, group) = (stage.person(&bot, "owner").await, bot.new_group());
    let (post, user) = (group.say(&owner, "the agenda").to_string(), owner.discord.id.to_string());
    for (args, result) in [
        (json!({ "action": "pin", "messageId": post }), r#""ok":true"#),
        (json!({ "action": "list-pins" }), "the agenda"),
        (json!({ "action": "read", "after": "1", "limit": 1 }), "the agenda"),
        (json!({ "action": "member-info", "userId": user }), r#""username":"owner""#),
        (json!({ "action": "channel-info" }), &group.id()),
        (
            json!({ "action": "poll", "pollQuestion": "When?", "pollOption": ["a", "b"] }),
            "messageId",
        ),
        (json!({ "action": "thread-create", "messageId": post, "threadName": "Plans" }), "Plans"),
        (json!({ "action": "unpin" }), "messageId required"),
    ] {
        assert_has(&group.have_done(&owner, args).await, result);
    }
    let elsewhere = json!({ "action": "list-pins", "target": format!("channel:{}", group.id()) });
    assert_has(&bot.private(&owner).have_done(&owner, elsewhere.clone()).await, "the agenda");
    assert_has(
        &bot.new_group().have_done(&owner, elsewhere).await,
        "only allowed in a private chat",
    );
}
