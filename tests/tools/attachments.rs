//! What comes with a message, on its way to the model: files, quoted words, and the wait for an answer.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use kite_harness::assert_has;
use kite_protocol::channel::Typing;
use kite_sdk::Router;
use kite_standins::model::{Provider, Reply};
use kite_standins::{Log, Model, png};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::rig::Rig;
use crate::script::calling;

impl Rig {
    /// A `media` item, as a channel that has fetched the file gives it.
    fn file(&self, name: &str, bytes: impl AsRef<[u8]>) -> Value {
        let path = NamedTempFile::new_in(self.kite.home().root()).unwrap().keep().unwrap().1;
        fs::write(&path, bytes).unwrap();
        json!({ "path": path, "name": name })
    }

    async fn answer(&self, message: Value) -> String {
        self.sms.answer_to(&self.sms.receive(message).await).await
    }

    async fn bob_sends(&self, media: Value) -> String {
        self.answer(json!({ "sender": "2", "content": "look", "media": media })).await
    }

    fn attachments_of(&self, peer: &str) -> PathBuf {
        self.kite.path("workspace/main/people").join(peer).join("attachments")
    }
}

fn attached_path(text: &str) -> &str {
    text.split_once("[Attached ").unwrap().1.split_once(": ").unwrap().1.split_once(']').unwrap().0
}

#[tokio::test]
async fn a_file_lands_in_its_senders_workspace_and_nowhere_else() {
    let rig = Rig::start().await;
    rig.kite.write(
        "switches.json",
        r#"{"allow":["read"],"rules":[{"role":"owner","allow":["talk"]},{"role":"member","allow":["talk"]}]}"#,
    );
    let notes = rig.file("../my notes]\n.txt", "Bob's plans");
    rig.sms.receive(json!({ "sender": "9", "content": "", "media": [notes] })).await;
    rig.sms.told("9", "pairing code").await;
    assert!(!rig.kite.path("workspace/main").exists());

    let huge = rig.file("film.mp4", vec![0; (20 << 20) + 1]);
    let answer = rig.bob_sends(json!([notes, huge])).await;
    assert_has(&answer, "film.mp4 was not received: it is over the limit of 20 MiB.]");
    let path = attached_path(&answer);
    assert!(path.starts_with("attachments/") && path.ends_with("-my_notes.txt"), "{path}");
    let read = calling("read", json!({ "path": path }));
    assert_eq!(rig.sms.ask("2", &read).await, "Bob's plans");
    assert_has(&rig.sms.ask("1", &read).await, "there is no attachments/");
    assert_has(&rig.sms.ask_in("club", "2", &format!("@{read}")).await, "there is no attachments/");

    fs::remove_dir_all(rig.attachments_of("bob")).unwrap();
    symlink("../alice", rig.attachments_of("bob")).unwrap();
    assert_has(&rig.bob_sends(json!([notes])).await, "my_notes.txt was not received");
    assert_eq!(fs::read_dir(rig.kite.path("workspace/main/people/alice")).unwrap().count(), 0);
}

#[tokio::test]
async fn each_provider_is_shown_the_recent_pictures() {
    let rig = Rig::start().await;
    let providers = [Provider::OpenAi, Provider::Anthropic, Provider::Gemini, Provider::Ollama];
    for (turn, provider) in (1..).zip(providers) {
        let url = rig.kite.model.base_url(provider);
        let model = json!({ "provider": provider, "model": Model::NAME, "api_key": Model::KEY, "base_url": url });
        rig.kite.write("kite.json", json!({ "models": { "default": model } }));
        assert_has(
            &rig.bob_sends(json!([rig.file("a.png", png(turn, 5))])).await,
            "[Attached image",
        );

        let recent: Vec<_> = (1..=turn).filter(|it| turn - it < 3).map(|it| (it, 5)).collect();
        let request = rig.last_request();
        assert_eq!((request.provider, request.pictures()), (provider, recent));
    }
    assert_eq!(rig.kite.model.requests().len(), 4);
}

#[tokio::test]
async fn a_picture_that_cannot_be_shown_costs_no_answer() {
    let rig = Rig::start().await;
    let (broken, wide) = (rig.file("a.png", &png(9, 9)[..50]), rig.file("b.png", png(9408, 12)));
    let answer = rig.bob_sends(json!([broken, wide])).await;
    assert_has(&answer, &format!("[You cannot see {}.]", attached_path(&answer)));
    assert_eq!(rig.last_request().pictures(), [(1568, 2)]);

    for status in [400, 404, 500] {
        rig.kite.model.answer_with(move |request| match request.pictures().len() {
            0 => Reply::echo(request),
            _ => Reply::Refusal(status, "image input is not supported".into()),
        });
        assert_has(&rig.bob_sends(json!([wide])).await, "[You cannot see attachments/");
    }
}

#[tokio::test]
async fn a_link_in_a_pictures_place_shows_nobody_elses() {
    let rig = Rig::start().await;
    let answer = rig.bob_sends(json!([rig.file("a.png", png(1, 1))])).await;
    let own = rig.kite.path("workspace/main/people/bob").join(attached_path(&answer));
    fs::remove_file(&own).unwrap();
    symlink(rig.file("other.png", png(2, 2))["path"].as_str().unwrap(), own).unwrap();

    rig.sms.ask("2", "and now?").await;
    assert_eq!(rig.last_request().pictures(), []);
}

#[tokio::test]
async fn a_group_shows_the_pictures_and_quotes_of_those_who_may_talk() {
    let rig = Rig::start().await;
    let chat = json!({ "id": "club", "type": "group" });
    let mut posts = Vec::new();
    for (sender, width, words) in [("1", 1, "Alice's words"), ("9", 9, "a stranger's words")] {
        let media = [rig.file("a.png", png(width, 1))];
        let post = json!({ "sender": sender, "chat": chat, "content": "", "media": media });
        let id = rig.sms.receive(post).await;
        posts.push((id, json!({ "content": words })));
        posts.push(("old".into(), json!({ "content": words, "sender": sender })));
    }
    for (number, (id, quote)) in posts.into_iter().enumerate() {
        let answer = rig.answer(json!({
            "sender": "2", "chat": chat, "content": "this?", "mentioned": true,
            "reply_to": id, "quote": quote,
        }));
        let seen = if number < 2 { r#": \"Alice's words\"]"# } else { ", which you cannot see]" };
        assert_has(&answer.await, &format!("[Replying to message {id}{seen}"));
    }
    assert_eq!(rig.kite.model.requests().all()[0].pictures(), [(1, 1)]);
    assert!(!rig.last_request().raw.contains("stranger"));
}

#[tokio::test]
async fn typing_is_announced_for_as_long_as_a_turn_is_slow() {
    let rig = Rig::start().await;
    let signs = Log::new("the typing signs");
    let heard = signs.clone();
    let router = Router::new().event(move |typing: Typing, _| heard.push(typing));
    let (listener, _link) = rig.kite.connect(router).await;
    let subscription = json!({ "events": ["channel.typing"] });
    let _: Value = listener.call_method("event.subscribe", &subscription).await.unwrap();

    let (hold, began) = (rig.kite.model.hold(|_| true), std::time::Instant::now());
    rig.sms.say("9", "a stranger").await;
    rig.sms.say_in("club", "2", "not for the bot").await;
    let slow = rig.sms.say("2", "slow").await;
    signs.at_least(1).await;
    assert!(began.elapsed().as_millis() >= 1500);
    assert!(signs.at_least(2).await.iter().all(|sign| sign.active));
    hold.release();
    signs.find(|sign| !sign.active).await;
    assert!(signs.all().iter().all(|sign| sign.answers.as_ref().unwrap().as_str() == slow));
}
