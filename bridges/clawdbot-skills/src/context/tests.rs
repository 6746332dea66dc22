use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;

/// Names that a host would merge: by case, by script, by punctuation and by length.
const NAMES: &[&str] = &[
    "main",
    "Main",
    "小助手",
    "小帮手",
    "a-b",
    "a_b",
    "group",
    "a-name-that-is-longer-than-any-slug-1",
    "a-name-that-is-longer-than-any-slug-2",
];
const CHATS: &[&str] = &["-100", "100", "1:thread:2", "群"];

fn context(members: Value) -> Context {
    let mut context = json!({
        "peer_identity": "alice", "agent_identity": "main", "role": "member", "is_owner": false,
        "channel": "telegram", "workspace": "/home/workspace",
    });
    context.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    serde_json::from_value(context).unwrap()
}

fn any_context() -> impl Strategy<Value = Context> {
    let group = proptest::option::of((select(CHATS), proptest::option::of(select(CHATS))));
    let place = (select(&["discord", "Discord", "微信"][..]), select(&["one", "two"][..]), group);
    (select(NAMES), select(NAMES), place, proptest::option::of(select(&["s1", "S1"][..]))).prop_map(
        |(agent, peer, (channel, account, group), session)| {
            context(json!({
                "agent_identity": agent, "peer_identity": peer, "channel": channel,
                "account": account, "session": session.map(|id| json!({ "id": id })),
                "chat": group.map(|(id, thread)| json!({ "id": id, "type": "group", "thread": thread })),
            }))
        },
    )
}

/// Who should have one store.
fn owner(it: &Context) -> Value {
    match &it.chat {
        Some(chat) => json!([it.agent_identity, it.channel, it.account, chat]),
        None => json!([it.agent_identity, it.peer_identity]),
    }
}

fn adapt(context: &Context, dialect: Dialect) -> Value {
    json!(ToolContext::new(context, dialect, Path::new("/state")))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn two_contexts_share_an_id_or_key_only_if_they_share_what_it_names(
        contexts in proptest::collection::vec(any_context(), 200),
        dialect in select(&[Dialect::Clawdbot, Dialect::OpenClaw][..]),
    ) {
        let seen: Vec<_> = contexts.iter().map(|it| (it, owner(it), adapt(it, dialect))).collect();
        for (a, a_owner, a_seen) in &seen {
            let [id, key] = ["agentId", "sessionKey"].map(|name| a_seen[name].as_str().unwrap());
            // Otherwise a host would rewrite them.
            prop_assert!(id.len() <= 64 && key.is_ascii() && key == key.to_lowercase());
            prop_assert_eq!(key.split(':').nth(1), Some(id));
            for (b, b_owner, b_seen) in &seen {
                let one_session = (a_owner, &a.channel, &a.session) == (b_owner, &b.channel, &b.session);
                prop_assert_eq!(b_seen["agentId"] == id, a_owner == b_owner);
                prop_assert_eq!(b_seen["sessionKey"] == key, one_session);
            }
        }
    }
}

#[test]
fn an_agent_id_outlasts_a_move_of_the_home_and_a_new_version_of_kite() {
    let moved = context(json!({ "workspace": "/elsewhere" }));
    assert_eq!(agent_id(&moved), "main-alice-367ab733f4809c81573f93eaf5e271cb");
}

#[test]
fn each_host_gets_its_own_words() {
    let direct = context(json!({ "chat": { "id": "7" }, "session": { "id": "s" }, "sender": "7" }));
    let [old, new] = [Dialect::Clawdbot, Dialect::OpenClaw].map(|it| adapt(&direct, it));
    assert!(old["sessionKey"].as_str().unwrap().contains(":telegram:dm:alice-"));
    assert!(new["sessionKey"].as_str().unwrap().contains(":telegram:direct:alice-"));
    assert_eq!(old.get("requesterSenderId"), None);
    assert_eq!(new["requesterSenderId"], "7");
    assert_eq!(new["deliveryContext"], json!({ "channel": "telegram", "to": "7" }));

    let topic = context(json!({ "chat": { "id": "-100", "type": "group", "thread": "5" } }));
    let key = session_key(&topic, "a", Dialect::OpenClaw);
    assert!(key.starts_with("agent:a:telegram:group:100-") && key.ends_with(":topic:5"), "{key}");
}
