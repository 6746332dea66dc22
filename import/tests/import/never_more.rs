//! Random configs, decided one question at a time as OpenClaw does, against the imported switches.

use kite_protocol::identity::Verdict;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use proptest::{collection, option};
use serde_json::{Map, Value, json};

use crate::homes::{At, Homes, PRIVATE};

const TOOLS: [&str; 6] = ["read", "write", "exec", "web_fetch", "message", "weather/forecast"];
/// `4` is in no list by id, and has the name `dora`.
const SENDERS: [&str; 4] = ["1", "2", "3", "4"];

fn list(value: &Value) -> Vec<&str> {
    value.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

fn first<'a>(values: impl IntoIterator<Item = &'a Value>) -> &'a Value {
    values.into_iter().find(|value| !value.is_null()).unwrap_or(&Value::Null)
}

fn is_listed(senders: &Value, sender: &str) -> bool {
    list(senders).iter().any(|it| *it == "*" || *it == sender || (*it, sender) == ("@dora", "4"))
}

fn passes(policy: &Value, tool: &str) -> bool {
    let names = |entry: &&str| match *entry {
        "*" => true,
        "group:fs" => ["read", "write"].contains(&tool),
        "group:runtime" | "Bash" => tool == "exec",
        "w*" => ["write", "web_fetch"].contains(&tool),
        name => tool.rsplit('/').next() == Some(name),
    };
    let allow = list(&policy["allow"]);
    !list(&policy["deny"]).iter().any(names) && (allow.is_empty() || allow.iter().any(names))
}

fn for_sender<'a>(scope: &'a Value, sender: &str) -> &'a Value {
    let name = if sender == "4" { "username:dora" } else { "" };
    first([&format!("id:{sender}"), name, "*"].map(|key| &scope["toolsBySender"][key]))
}

/// The entries whose tools count, if the sender may talk there.
fn admitted<'a>(config: &'a Value, channel: &str, sender: &str, at: At) -> Option<Vec<&'a Value>> {
    let shared = &config["channels"][channel];
    let setting = |key: &str| first([&shared["accounts"][at.bot][key], &shared[key]]);
    let policy = setting("groupPolicy").as_str().unwrap_or("allowlist");
    match (at.group, at.space) {
        (None, _) => (setting("dmPolicy") != "disabled" && is_listed(setting("allowFrom"), sender))
            .then(Vec::new),
        (Some(chat), Some(server)) => {
            let guilds = setting("guilds");
            let name = if server == "20" { "the-club" } else { "" };
            let guild = first([server, name, "*"].map(|key| &guilds[key]));
            let entry = first([chat, "*"].map(|key| &guild["channels"][key]));
            let users = first([&entry["users"], &guild["users"]]);
            let is_in = policy != "disabled"
                && (!guild.is_null() || (policy == "open" && guilds.is_null()))
                && (guild["channels"].is_null() || !entry.is_null())
                && entry["enabled"] != false
                && (list(users).is_empty() || is_listed(users, sender));
            is_in.then(|| vec![entry, guild])
        }
        (Some(chat), None) => {
            let groups = setting("groups");
            let entry = first([chat, "*"].map(|key| &groups[key]));
            let senders =
                first([&entry["allowFrom"], setting("groupAllowFrom"), setting("allowFrom")]);
            let policy = entry["groupPolicy"].as_str().unwrap_or(policy);
            let is_in = channel == "telegram"
                && policy != "disabled"
                && (!entry.is_null() || (policy == "open" && groups.is_null()))
                && entry["enabled"] != false
                && ((policy == "open" && entry["allowFrom"].is_null())
                    || is_listed(senders, sender));
            is_in.then(|| vec![entry, &groups["*"]])
        }
    }
}

fn source_allows(config: &Value, channel: &str, sender: &str, at: At, name: &str) -> bool {
    let Some(scopes) = admitted(config, channel, sender, at) else { return false };
    let (global, own) = (&config["tools"], &config["agents"]["entries"]["main"]["tools"]);
    let in_profile = match first([&own["profile"], &global["profile"]]).as_str() {
        Some("minimal") => false,
        Some("coding") => ["read", "write", "exec", "web_fetch"].contains(&name),
        Some("messaging") => name == "message",
        _ => true,
    };
    let policies = [
        global,
        own,
        first([for_sender(own, sender), for_sender(global, sender)]),
        first(scopes.iter().flat_map(|scope| [for_sender(scope, sender), &scope["tools"]])),
    ];
    name == "talk" || (in_profile && policies.iter().all(|policy| passes(policy, name)))
}

type Json = BoxedStrategy<Value>;
/// A key, the odds that it is there, and its value.
type Member = (&'static str, f64, Json);

fn some(members: Vec<Member>) -> Json {
    let members = members.into_iter().map(|(key, odds, value)| {
        option::weighted(odds, value).prop_map(move |value| Some((key.to_owned(), value?)))
    });
    members
        .collect::<Vec<_>>()
        .prop_map(|it| it.into_iter().flatten().collect::<Map<_, _>>().into())
        .boxed()
}

fn word(words: &'static [&'static str]) -> Json {
    select(words).prop_map(Value::from).boxed()
}

fn words(words: &'static [&'static str]) -> Json {
    subsequence(words, 1..=2).prop_map(Value::from).boxed()
}

fn map(keys: &'static [&'static str], value: Json) -> Json {
    collection::btree_map(select(keys), value, 1..=2).prop_map(|map| json!(map)).boxed()
}

fn policy() -> Vec<Member> {
    let names =
        || words(&["read", "Bash", "group:fs", "group:runtime", "w*", "message", "forecast", "*"]);
    vec![("allow", 0.2, names()), ("deny", 0.3, names())]
}

fn by_sender() -> Member {
    ("toolsBySender", 0.2, map(&["id:1", "id:2", "username:dora", "*"], some(policy())))
}

fn any_config() -> Json {
    let senders = || words(&["1", "2", "3", "@dora", "*"]);
    let group_policy = || ("groupPolicy", 0.4, word(&["open", "open", "allowlist", "disabled"]));
    let scope = |own| some([vec![("tools", 0.3, some(policy())), by_sender()], own].concat());
    let off = || ("enabled", 0.15, Just(json!(false)).boxed());
    let group = scope(vec![off(), group_policy(), ("allowFrom", 0.3, senders())]);
    let room = scope(vec![off(), ("users", 0.3, senders())]);
    let guild =
        scope(vec![("users", 0.3, senders()), ("channels", 0.4, map(&["11", "12", "*"], room))]);
    let channel = |groups: Vec<_>| {
        let dm_policy = word(&["pairing", "allowlist", "open", "open", "disabled"]);
        let keys = [
            vec![("dmPolicy", 0.6, dm_policy), ("allowFrom", 0.7, senders()), group_policy()],
            groups,
        ]
        .concat();
        (some(keys.clone()), some(keys)).prop_map(|(mut block, work)| {
            block["accounts"] = json!({ "default": {}, "work": work });
            block
        })
    };
    let telegram = channel(vec![
        ("groupAllowFrom", 0.3, senders()),
        ("groups", 0.7, map(&["-1", "-2", "*"], group)),
    ]);
    let discord = channel(vec![("guilds", 0.7, map(&["10", "the-club", "*"], guild))]);
    let profile = || ("profile", 0.3, word(&["minimal", "coding", "messaging", "full"]));
    let tools = || some([policy(), vec![profile(), by_sender()]].concat());
    (telegram, discord, tools(), tools())
        .prop_map(|(telegram, discord, global, own)| {
            json!({
                "channels": { "telegram": telegram, "discord": discord },
                "commands": { "ownerAllowFrom": ["telegram:1", "discord:1"] },
                "tools": global,
                "agents": { "entries": { "main": { "tools": own } } },
            })
        })
        .boxed()
}

fn places(channel: &str) -> impl Iterator<Item = At<'static>> {
    let chats: &[_] = match channel {
        "telegram" => &[(None, None), (Some("-1"), None), (Some("-2"), None), (Some("-3"), None)],
        _ => &[
            (None, None),
            (Some("99"), None),
            (Some("11"), Some("10")),
            (Some("13"), Some("10")),
            (Some("12"), Some("20")),
            (Some("31"), Some("30")),
        ],
    };
    chats.iter().flat_map(|&(group, space)| {
        ["default", "work"].map(|bot| At { group, space, bot, ..PRIVATE })
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), cases: 150, failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn kite_grants_no_more_than_the_source_and_the_same_where_ids_suffice(config in any_config()) {
        let homes = Homes::openclaw(&config);
        let plan = homes.import();
        let telegram = config["channels"]["telegram"].to_string();
        let ids_suffice = !["dora", "\"*\"", "\"open\""].iter().any(|it| telegram.contains(it))
            && !config.to_string().contains("username");
        for (channel, sender) in ["telegram", "discord"].into_iter().flat_map(|it| SENDERS.map(|id| (it, id))) {
            let account = format!("{channel}:{sender}");
            for at in places(channel) {
                let verdict = homes.judge(&account, at);
                for name in TOOLS.into_iter().chain(["talk"]) {
                    let in_kite = verdict("talk") != Verdict::Deny && verdict(name) != Verdict::Deny;
                    let in_source = source_allows(&config, channel, sender, at, name);
                    let case = || format!("{account} {name} {at:?}\n{config}\n{plan}");
                    prop_assert!(in_source || !in_kite, "more: {}", case());
                    let is_kept = ids_suffice && channel == "telegram" && !name.contains('/');
                    prop_assert!(in_kite || !in_source || !is_kept, "less: {}", case());
                }
            }
        }
    }
}
