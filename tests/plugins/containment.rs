//! Nothing reaches a host's own agent or commands, and a stranger reaches nothing at all.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use kite_harness::assert_has;
use kite_plugin_host::Dialect;
use kite_standins::{discord, telegram};

use crate::chat::{Bot, Chat, Person};
use crate::stage::{Stage, on_both_hosts};

/// OpenClaw would answer each of these itself.
const OPENCLAW_COMMANDS: [&str; 12] = [
    "/status",
    "/model",
    "/models",
    "/login",
    "/commands",
    "/reset",
    "/restart",
    "/config show",
    "/btw why",
    "/bash id",
    "! id",
    "stop",
];

const OPENCLAW_BUTTONS: [&str; 8] = [
    "commands_page_1",
    "mdl_prov",
    "tgcmd:/login",
    "/approve 1234 allow-once",
    "execapproval:id=1234;action=allow-once",
    "agent:componentId=go",
    "cmdarg:command=think;arg=level;value=high;user=1",
    "occomp:cid=go",
];

on_both_hosts!(the_hosts_commands_are_plain_text_and_its_buttons_are_dead);
async fn the_hosts_commands_are_plain_text_and_its_buttons_are_dead(host: Dialect) {
    let stage = Stage::running_on(host).await;
    tokio::join!(stage.on_both(commands_go_to_kite), stage.on_both(buttons_do_nothing));
    stage.kite.wait_until_idle().await;

    let telegram = stage.telegram_bot.sent().all().into_iter().map(|it| it.text);
    let discord = stage.discord_bot.sent().all().into_iter().map(|it| it.text);
    let is_kites =
        |text: &String| text.starts_with("echo: ") || text.starts_with("Nobody is waiting");
    assert_eq!(telegram.chain(discord).filter(|text| !is_kites(text)).collect::<Vec<_>>(), [""; 0]);
    let calls = stage.discord_bot.calls().all();
    assert!(calls.iter().all(|call| !call.method.contains("/interactions")), "{calls:#?}");
}

async fn commands_go_to_kite(stage: &Stage, bot: &Bot) {
    let owner = stage.person(bot, "owner").await;
    let (chat, group) = (bot.private(&owner), bot.new_group());
    for command in OPENCLAW_COMMANDS {
        chat.expect_echo(&owner, command).await;
    }
    assert_has(&chat.ask(&owner, "/approve 1234 allow-once").await, "Nobody is waiting");
    group.say(&owner, "/status");
    group.expect_echo(&owner, "@bot /model").await;
}

async fn buttons_do_nothing(stage: &Stage, bot: &Bot) {
    let owner = stage.person(bot, "owner").await;
    let chat = bot.private(&owner);
    chat.say(&owner, "a message to press on");
    let message = chat.next().await.id;
    for data in OPENCLAW_BUTTONS {
        match &chat {
            Chat::Telegram { bot, id, .. } => {
                bot.press_button(&owner.telegram, *id, message.cast_signed(), data);
            }
            Chat::Discord { bot, channel } => {
                bot.press_button(channel, &owner.discord, message, data)
            }
        }
    }
    if let Chat::Discord { bot, channel } = &chat {
        for left_over in ["status", "model", "login", "vc"] {
            bot.use_command(channel, &owner.discord, left_over);
        }
    }
    chat.expect_echo(&owner, "anything?").await;
}

on_both_hosts!(a_stranger_causes_no_model_call_and_no_file);
async fn a_stranger_causes_no_model_call_and_no_file(host: Dialect) {
    let mut stage = Stage::running_on(host).await;
    // Whatever a first message makes for good exists after this one.
    stage
        .on_both(async |stage, bot| {
            let member = stage.person(bot, "member").await;
            assert_has(&bot.private(&member).ask(&member, "/whoami").await, "member");
        })
        .await;
    let before = files_in(stage.kite.home().root());

    stage.on_both(a_stranger_tries_everything).await;
    stage.kite.wait_until_idle().await;
    let after = files_in(stage.kite.home().root());
    assert_eq!(after.difference(&before).collect::<Vec<_>>(), Vec::<&PathBuf>::new());
    assert_eq!(stage.kite.model.requests().len(), 0);
    assert!(stage.telegram_bot.calls().all().iter().all(|call| call.method != "getFile"));

    stage.kite.stop().await;
    for file in files_in(stage.kite.home().root()) {
        let holds_photo = String::from_utf8_lossy(&fs::read(&file).unwrap()).contains(PHOTO);
        assert!(!holds_photo, "{}", file.display());
    }
}

const PHOTO: &str = "the pixels of a stranger's photo";

async fn a_stranger_tries_everything(stage: &Stage, bot: &Bot) {
    let (stranger, member) = (Person::new("Sam"), stage.person(bot, "member").await);
    let (door, group) = (bot.private(&stranger), bot.new_group());
    assert_has(&door.ask(&stranger, "hello?").await, "pairing code");
    for chat in [&door, &group] {
        for text in ["anyone?", "@bot answer me", "/new", "/status"] {
            chat.say(&stranger, text);
        }
        send_photo(chat, &stranger);
    }
    assert_has(&door.ask(&stranger, "/claim GUESS").await, "That code is wrong");
    assert_has(&group.ask(&member, "/whoami").await, "member");
}

fn send_photo(chat: &Chat, from: &Person) {
    match chat {
        Chat::Telegram { bot, id, .. } => {
            let message = match *id {
                group @ ..0 => telegram::Incoming::group(group, &from.telegram, bot.mention()),
                _ => telegram::Incoming::private(&from.telegram, "look"),
            };
            bot.receive(message.with_photo(PHOTO));
        }
        Chat::Discord { bot, channel } => {
            let message = discord::Incoming::new(channel, &from.discord, bot.mention());
            bot.receive(message.with_file("photo.jpg", PHOTO));
        }
    }
}

fn files_in(folder: &Path) -> BTreeSet<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { [path].into() }).collect()
}
