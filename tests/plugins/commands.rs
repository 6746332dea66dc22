//! Kite's chat commands, typed and as Discord's slash commands.

use kite_harness::{assert_has, eventually};
use kite_plugin_host::Dialect;
use kite_protocol::COMMANDS;
use kite_standins::discord::Channel;
use serde_json::json;

use crate::chat::{Bot, Chat, Person};
use crate::stage::{Stage, last_word, on_both_hosts, question};

#[tokio::test]
async fn typed_commands_work_on_both_platforms() {
    let stage = Stage::running().await;
    // Owners hear of each stranger, so these come first, while there is none.
    tokio::join!(stage.on_both(help_whoami_and_new), stage.on_both(stop_drops_the_answer));
    stage.on_both(an_owner_approves_a_stranger).await;
    tokio::join!(stage.on_both(an_owner_opens_a_group), link_joins_two_platforms(&stage));
}

async fn help_whoami_and_new(stage: &Stage, bot: &Bot) {
    let alice = stage.person(bot, "member").await;
    let chat = bot.private(&alice);
    assert_has(&chat.ask(&alice, "/help").await, "Start a new conversation");
    assert_has(&chat.ask(&alice, "/whoami").await, &bot.account_of(&alice));
    chat.expect_echo(&alice, "before").await;
    assert_eq!(chat.ask(&alice, "/new").await, "Starting a new conversation.");
    let after = format!("after on {}", bot.channel());
    chat.expect_echo(&alice, &after).await;
    assert_eq!(stage.request_for(&after).user_texts(), [&after]);
}

async fn stop_drops_the_answer(stage: &Stage, bot: &Bot) {
    let alice = stage.person(bot, "member").await;
    let (chat, slow) = (bot.private(&alice), format!("slow on {}", bot.channel()));
    let held = slow.clone();
    let hold = stage.kite.model.hold(move |request| question(request) == held);
    chat.say(&alice, &slow);
    hold.held().next().await;
    assert_eq!(chat.ask(&alice, "/stop").await, "Stopped.");
    hold.abandoned().next().await;
    assert_has(&chat.ask(&alice, "next").await, "next");
}

async fn an_owner_approves_a_stranger(stage: &Stage, bot: &Bot) {
    let (owner, stranger) = (stage.person(bot, "owner").await, Person::new("Sam"));
    let (office, door) = (bot.private(&owner), bot.private(&stranger));
    office.expect_echo(&owner, "I am in").await;
    let approve = format!("/approve {}", last_word(&door.ask(&stranger, "let me in").await));
    while !office.next().await.text.contains(&approve) {}

    office.say(&owner, &approve);
    while !office.next().await.text.starts_with("Approved") {}
    assert_has(&door.next().await.text, "approved");
    door.expect_echo(&stranger, "thank you").await;
}

async fn an_owner_opens_a_group(stage: &Stage, bot: &Bot) {
    let (owner, guest) = (stage.person(bot, "owner").await, Person::new("Gus"));
    let group = bot.new_group();
    group.say(&guest, "@bot too early");
    group.say(&guest, "/allow here");
    assert_has(&group.ask(&owner, "/allow here").await, "may now talk");
    group.expect_echo(&guest, "@bot and now?").await;

    let new = if matches!(bot, Bot::Telegram(_)) { "/new@bot" } else { "@bot /new" };
    assert_eq!(group.ask(&guest, new).await, "Only an owner can do that.");
    assert_eq!(group.ask(&owner, new).await, "Starting a new conversation.");
    assert_eq!(stage.requests_with("too early").len(), 0);
}

async fn link_joins_two_platforms(stage: &Stage) {
    let [telegram, discord] = stage.bots();
    let alice = stage.person(&telegram, "member").await;
    let (first, second) = (telegram.private(&alice), discord.private(&alice));
    first.expect_echo(&alice, "my cat is Miso").await;

    let link = format!("/link {}", last_word(&first.ask(&alice, "/link").await));
    assert_has(&second.ask(&alice, &link).await, "confirm it from your first account");
    assert_has(&first.next().await.text, &discord.account_of(&alice));
    assert_has(&first.ask(&alice, "/link confirm").await, "Linked");
    assert_has(&second.next().await.text, "Linked");

    second.expect_echo(&alice, "who is my cat?").await;
    assert_has(&stage.request_for("who is my cat?").raw, "my cat is Miso");
}

on_both_hosts!(discords_slash_commands_are_kites);
async fn discords_slash_commands_are_kites(host: Dialect) {
    let mut stage = Stage::on(host).await;
    stage.configure(json!({ "discord": stage.both_channels()["discord"] }));
    stage.start().await;
    let (discord, [_, bot]) = (&stage.discord_bot, stage.bots());
    let names = COMMANDS.map(|it| it.name);
    eventually(async || (discord.commands() == names).then_some(()).ok_or(discord.commands()))
        .await;
    let slash = async |channel: &Channel, from: &Person, line: &str| {
        discord.use_command(channel, &from.discord, line);
        discord.sent_to(channel).next_where(|sent| sent.answers_interaction).await
    };

    let (owner, stranger, guest) = (Person::new("Olga"), Person::new("Sam"), Person::new("Gus"));
    let (office, general) = (discord.dm(&owner.discord), Channel::in_new_guild());
    let closed = Channel::in_new_guild();
    discord.use_command(&closed, &stranger.discord, "help");

    let claim = format!("claim {}", last_word(&stage.kite.wait_for_output("/claim").await));
    let claimed = slash(&office, &owner, &claim).await;
    assert!(claimed.text.contains("now this bot's owner") && !claimed.is_ephemeral, "{claimed:?}");
    assert_has(&slash(&office, &owner, "link").await.text, "Within ten minutes");
    assert_has(&slash(&office, &owner, "link confirm").await.text, "nothing to confirm");

    let notice = slash(&discord.dm(&stranger.discord), &stranger, "whoami").await.text;
    let approve = format!("approve {} guest", last_word(&notice));
    assert_has(&slash(&office, &owner, &approve).await.text, "as guest");

    let opened = slash(&general, &owner, "allow here").await;
    assert!(opened.text.contains("may now talk") && opened.is_ephemeral, "{opened:?}");
    let channel = general.new_thread();
    let whoami = slash(&channel, &guest, "whoami").await.text;
    assert_has(&whoami, &bot.account_of(&guest));
    assert_has(&whoami, &format!("group:{}", general.id));

    let thread = Chat::Discord { bot: discord.clone(), channel: channel.clone() };
    thread.expect_echo(&guest, "@bot before").await;
    assert_eq!(slash(&channel, &owner, "new").await.text, "Starting a new conversation.");
    thread.expect_echo(&guest, "@bot after").await;
    assert!(!stage.request_for("after").raw.contains("before"));

    // The stranger's use in a closed server got no answer, and must not go on "thinking".
    discord.calls().find(|it| it.method.starts_with("DELETE /webhooks") && it.status == 204).await;
    assert_eq!(discord.sent_to(&closed).len(), 0);
}
