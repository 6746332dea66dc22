use kite_standins::Fault;
use kite_standins::telegram::{Bot, Incoming, Telegram, User};
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::{client, outcome};

const GROUP: i64 = -1_001_234;

struct Api {
    telegram: Telegram,
    bot: Bot,
    alice: User,
}

impl Api {
    async fn start() -> Self {
        let telegram = Telegram::start().await;
        Self { bot: telegram.add_bot("kite_bot"), telegram, alice: User::new(1001, "Alice") }
    }

    fn request(&self, method: &str, params: Value) -> RequestBuilder {
        let url = format!("{}/bot{}/{method}", self.telegram.url(), self.bot.token());
        client().post(url).json(&params)
    }

    async fn call(&self, method: &str, params: Value) -> (u16, Value) {
        outcome(self.request(method, params)).await
    }

    async fn updates(&self, offset: i64) -> Vec<Value> {
        let (_, body) = self.call("getUpdates", json!({"offset": offset})).await;
        body["result"].as_array().expect("a list of updates").clone()
    }

    fn hear(&self, text: &str) {
        self.bot.receive(Incoming::private(&self.alice, text));
    }
}

#[tokio::test]
async fn unknown_tokens_and_methods_are_refused() {
    let api = Api::start().await;
    let url = format!("{}/bot1:wrong/getMe", api.telegram.url());
    assert_eq!(outcome(client().get(url)).await.0, 401);
    assert_eq!(api.call("makeTea", json!({})).await.0, 404);
    assert_eq!(api.telegram.unknown_calls().next().await.method, "makeTea");
}

#[tokio::test]
async fn updates_stay_until_confirmed_and_can_be_offered_again() {
    let api = Api::start().await;
    let ids = async |offset| -> Vec<_> {
        api.updates(offset).await.iter().map(|it| it["update_id"].as_i64().unwrap()).collect()
    };
    ["a", "b", "c"].into_iter().for_each(|text| api.hear(text));
    assert_eq!(ids(0).await, [100, 101, 102]);
    assert_eq!(ids(102).await, [102]);
    assert_eq!(ids(0).await, [102]);
    api.hear("d");
    api.bot.offer_again();
    assert_eq!(ids(103).await, [100, 101, 102, 103]);
    assert!(ids(104).await.is_empty());
}

#[tokio::test]
async fn a_second_poll_ends_the_first_unless_its_client_hung_up() {
    let api = Api::start().await;
    let poll = || tokio::spawn(outcome(api.request("getUpdates", json!({"timeout": 50}))));
    let abandoned = poll();
    api.bot.wait_until_polling().await;
    abandoned.abort();
    api.bot.wait_until_not_polling().await;

    let first = poll();
    api.bot.wait_until_polling().await;
    assert_eq!(api.bot.overlapping_polls(), 0);
    let second = poll();
    assert_eq!(first.await.unwrap().0, 409);
    assert_eq!(api.bot.overlapping_polls(), 1);
    api.hear("hi");
    assert_eq!(second.await.unwrap().1["result"][0]["message"]["text"], "hi");
}

#[tokio::test]
async fn only_allowed_kinds_of_update_arrive() {
    let api = Api::start().await;
    api.call("getUpdates", json!({"allowed_updates": ["callback_query"]})).await;
    api.hear("unheard");
    api.bot.press_button(&api.alice, 1001, 1, "yes");
    let updates = api.updates(0).await;
    assert_eq!(updates.len(), 1);
    assert_eq!(updates[0]["callback_query"]["data"], "yes");
}

#[tokio::test]
async fn entities_are_placed_in_utf16_units() {
    let api = Api::start().await;
    api.hear("🪁 你好 @kite_bot, /new@kite_bot a@b.c /usr/bin");
    assert_eq!(
        api.updates(0).await[0]["message"]["entities"],
        json!([
            {"type": "mention", "offset": 6, "length": 9},
            {"type": "bot_command", "offset": 17, "length": 13},
        ])
    );
}

#[tokio::test]
async fn privacy_mode_hides_all_but_commands_and_replies() {
    let api = Api::start().await;
    api.bot.set_privacy_mode(true);
    let (_, me) = api.call("getMe", json!({})).await;
    assert_eq!(me["result"]["can_read_all_group_messages"], false);
    for text in ["chatter", "@kite_bot hi", "/help@other_bot", "/help@kite_bot"] {
        api.bot.receive(Incoming::group(GROUP, &api.alice, text));
    }
    api.call("sendMessage", json!({"chat_id": GROUP, "text": "help"})).await;
    let help = api.bot.sent_to(GROUP).next().await.message_id;
    api.bot.receive(Incoming::group(GROUP, &api.alice, "thanks").reply_to(help));
    let updates = api.updates(0).await;
    let heard: Vec<_> = updates.iter().map(|update| &update["message"]["text"]).collect();
    assert_eq!(heard, ["/help@kite_bot", "thanks"]);
}

#[tokio::test]
async fn a_message_is_checked_after_parsing() {
    let api = Api::start().await;
    api.hear("hi");
    let html = |text: &str| json!({"chat_id": 1001, "text": text, "parse_mode": "HTML"});
    for (params, complaint) in [
        (html(&"🪁".repeat(2049)), "message is too long"),
        (html("<b> </b>"), "message text is empty"),
        (html("<b>open"), "Can't find end tag"),
        (html("<b><i>crossed</b></i>"), "Unmatched end tag at byte offset 13"),
        (html("<p>block</p>"), "Unsupported start tag"),
        (html("1 < 2"), "can't parse entities"),
        (json!({"chat_id": 2002, "text": "hi"}), "chat not found"),
        (json!({"chat_id": 1001, "text": "hi", "message_thread_id": 7}), "thread not found"),
        (json!({"chat_id": 1001, "text": "hi", "reply_to_message_id": 9}), "replied not found"),
    ] {
        let (status, body) = api.call("sendMessage", params).await;
        assert_eq!(status, 400, "{complaint}");
        assert!(body["description"].as_str().unwrap().contains(complaint), "{body}");
    }
    assert!(api.bot.sent().is_empty());
    api.call("sendMessage", html(&format!("<b>{}</b>", "&lt;".repeat(4096)))).await;
    assert_eq!(api.bot.sent().next().await.text, "<".repeat(4096));
}

#[tokio::test]
async fn a_photo_can_be_downloaded() {
    let api = Api::start().await;
    api.bot.receive(Incoming::private(&api.alice, "look").with_photo("pixels"));
    let photo = api.updates(0).await[0]["message"]["photo"][0].take();
    let (_, file) = api.call("getFile", json!({"file_id": photo["file_id"]})).await;
    let path = file["result"]["file_path"].as_str().unwrap();
    let url = format!("{}/file/bot{}/{path}", api.telegram.url(), api.bot.token());
    assert_eq!(outcome(client().get(url)).await, (200, json!("pixels")));
}

#[tokio::test]
async fn faults_strike_the_chosen_sends() {
    let api = Api::start().await;
    api.hear("hi");
    api.bot.fail(Fault::status(403).in_chat(GROUP).always());
    api.bot.fail(Fault::rate_limit(3).after(1));
    api.bot.fail(Fault::disconnect().after(2));
    let send = |chat: i64| api.request("sendMessage", json!({"chat_id": chat, "text": "hi"}));
    assert_eq!(outcome(send(GROUP)).await.0, 403);
    assert_eq!(outcome(send(1001)).await.0, 200);
    assert_eq!(outcome(send(1001)).await.1["parameters"]["retry_after"], 3);
    assert_eq!(outcome(send(1001)).await.0, 200);
    assert!(async { send(1001).send().await?.text().await }.await.is_err());
    assert_eq!(outcome(send(GROUP)).await.0, 403);
    assert_eq!(api.bot.sent().len(), 3, "the send whose answer was lost counts");
}

#[tokio::test]
async fn a_huge_file_a_broken_photo_and_an_odd_reaction_are_refused() {
    let api = Api::start().await;
    api.bot.receive(Incoming::private(&api.alice, "").with_file("film", vec![0; (20 << 20) + 1]));
    api.bot.receive(Incoming::private(&api.alice, "").with_file("a.png", "no picture"));
    let reaction = json!([{"type": "emoji", "emoji": "🪁"}]);
    for (method, params, flaw) in [
        ("getFile", json!({"file_id": "file_0"}), "file is too big"),
        ("sendPhoto", json!({"chat_id": 1001, "photo": "file_1"}), "IMAGE_PROCESS_FAILED"),
        (
            "setMessageReaction",
            json!({"chat_id": 1001, "message_id": 1, "reaction": reaction}),
            "REACTION_INVALID",
        ),
    ] {
        assert_eq!(api.call(method, params).await.1["description"], format!("Bad Request: {flaw}"));
    }
}
