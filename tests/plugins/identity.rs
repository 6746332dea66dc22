//! People are told apart exactly, and what one says in private stays theirs.

use kite_harness::assert_has;
use kite_standins::discord::{self, Channel};

use crate::chat::{Chat, Person};
use crate::stage::Stage;

#[tokio::test]
async fn people_and_places_are_told_apart_exactly() {
    let stage = Stage::running().await;
    private_words_reach_no_other_conversation(&stage).await;
    a_long_id_keeps_every_digit_as_a_peer(&stage).await;
    a_long_id_keeps_every_digit_in_the_switches(&stage).await;
}

async fn private_words_reach_no_other_conversation(stage: &Stage) {
    let [telegram, discord] = stage.bots();
    let (alice, bob) =
        (stage.person(&telegram, "owner").await, stage.person(&telegram, "member").await);
    // On Discord, someone else has her name and the very id that she has on Telegram.
    let id = alice.telegram.id.cast_unsigned();
    let twin = Person { discord: discord::User { id, ..alice.discord.clone() }, ..alice.clone() };
    stage.kite.add_peer(&discord.account_of(&twin), "twin", "member").await;

    telegram.private(&alice).expect_echo(&alice, "my secret is quince").await;
    telegram.private(&bob).expect_echo(&bob, "what is hers?").await;
    discord.private(&twin).expect_echo(&twin, "what is mine?").await;
    telegram.new_group().expect_echo(&alice, "@bot what did I say?").await;
    assert_eq!(stage.requests_with("quince").len(), 1);
    telegram.private(&alice).expect_echo(&alice, "remember?").await;
    assert_has(&stage.request_for("remember?").raw, "quince");
}

async fn a_long_id_keeps_every_digit_as_a_peer(stage: &Stage) {
    let [_, bot] = stage.bots();
    let alice = stage.person(&bot, "member").await;
    assert_has(&bot.private(&alice).ask(&alice, "/whoami").await, &bot.account_of(&alice));
    assert_has(&stage.kite.run(&["peers", "list"]).await, &bot.account_of(&alice));

    let mut neighbour = alice.clone();
    neighbour.discord.id = next_in_the_same_float(alice.discord.id);
    assert_has(&bot.private(&neighbour).ask(&neighbour, "me too").await, "This bot is private");
}

async fn a_long_id_keeps_every_digit_in_the_switches(stage: &Stage) {
    let [_, bot] = stage.bots();
    let (owner, guest) = (stage.person(&bot, "owner").await, Person::new("Gus"));
    let chat = |channel: &Channel| Chat::Discord {
        bot: stage.discord_bot.clone(),
        channel: channel.clone(),
    };
    let places = [(); 4].map(|()| Channel::in_new_guild());
    let [bare, quoted, _, added] = places.each_ref().map(|it| it.guild.unwrap());
    let rules = format!(
        r#"{{ "rules": [
            {{ "space": {bare}, "allow": ["talk"] }},
            {{ "space": "{quoted}", "allow": ["talk"] }},
            {{ "chat": "group:{}", "allow": ["talk"] }},
        ] }}"#,
        places[2].id
    );
    let file = "channels/discord/switches.json";
    stage.kite.write(file, rules);
    // Kite's own edit must leave the bare number as it is.
    assert_has(&chat(&places[3]).ask(&owner, "/allow here").await, "may now talk");
    assert_has(&stage.kite.read(file), &format!("\"{added}\""));
    assert_has(&stage.kite.read(file), &format!(" {bare},"));

    for place in &places {
        chat(place).expect_echo(&guest, "@bot is this open?").await;
        let (id, guild) =
            (next_in_the_same_float(place.id), place.guild.map(next_in_the_same_float));
        let next_door = chat(&Channel { id, guild, parent: None });
        next_door.say(&guest, "@bot and next door?");
        next_door.expect_echo(&owner, "@bot only for me").await;
    }
}

/// Another id that JavaScript would take for this one.
fn next_in_the_same_float(id: u64) -> u64 {
    [id + 2, id - 2].into_iter().find(|other| *other as f64 == id as f64).unwrap()
}
