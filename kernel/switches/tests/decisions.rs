use kite_protocol::identity::Verdict::{self, Allow, Ask, Deny};
use kite_protocol::{PlatformId, Role};
use kite_switches::{Catalog, Facts, Flag, Layer, Origin, Subject, Switches, Tool, decide, flags};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

fn catalog() -> Catalog {
    let tool = |provider: &str, name: &str, origin, optional| {
        Subject::Tool(Tool { provider: provider.into(), name: name.into(), origin, optional })
    };
    Catalog::from_iter([
        tool("tools", "exec", Origin::Kite, false),
        tool("tools", "read", Origin::Kite, false),
        tool("shady", "read", Origin::Plugin, false),
        tool("mem0", "memory_search", Origin::Plugin, false),
        tool("core", "memory_search", Origin::Plugin, false),
        tool("lobster", "lobster", Origin::Plugin, true),
        tool("weather", "forecast", Origin::Module, false),
        Subject::Skill("github".into()),
        Subject::Hooks("mem0".into()),
        Subject::Rpc("backup.run".into()),
    ])
}

fn parse(file: &Value) -> Switches {
    serde_json::from_value(file.clone()).expect("valid switches")
}

/// `who` is a role, then optionally a group, a space, an account and a thread.
fn verdict(files: &[Value], who: &str, name: &str) -> Verdict {
    let mut words = who.split(' ');
    let role: Role = words.next().and_then(|role| role.parse().ok()).expect("a role");
    let ids: Vec<PlatformId> = words.flat_map(str::parse).collect();
    let facts = Facts {
        role: &role,
        group: ids.first(),
        space: ids.get(1),
        account: ids.get(2),
        thread: ids.get(3),
    };
    let files: Vec<_> = files.iter().map(parse).collect();
    let layers: Vec<_> =
        files.iter().map(|it| Layer { switches: it, restricts_only: false }).collect();
    let catalog = catalog();
    let by_full_name = catalog.subjects().find(|subject| subject.to_string() == name);
    let subject = by_full_name.or_else(|| catalog.tool_meant_by(name).cloned().map(Subject::Tool));
    decide(&layers, &facts, &subject.expect("a known name"), &catalog).verdict
}

fn granted_by(name: &str) -> Vec<String> {
    let all = catalog().subjects().map(|subject| subject.to_string()).collect::<Vec<_>>();
    all.into_iter()
        .filter(|it| verdict(&[json!({"allow": [name]})], "guest", it) == Allow)
        .collect()
}

#[test]
fn a_threads_own_id_can_restrict_but_never_grant() {
    let rules = [json!({ "rules": [
        { "chat": "group:open", "allow": ["talk"] }, { "chat": "group:quiet", "deny": ["talk"] },
    ] })];
    assert_eq!(verdict(&rules, "guest open s bot other", "talk"), Verdict::Allow);
    assert_eq!(verdict(&rules, "guest open s bot quiet", "talk"), Verdict::Deny);
    assert_eq!(verdict(&rules, "guest closed s bot open", "talk"), Verdict::Deny);
}

#[test]
fn allow_reads_names_narrowly() {
    let star = granted_by("*");
    for withheld in ["talk", "lobster/lobster", "rpc:backup.run"] {
        assert!(!star.contains(&withheld.into()), "{withheld}");
    }
    assert_eq!(star.len(), catalog().subjects().count() - 3);
    assert_eq!(granted_by("profile:full"), star);

    assert_eq!(granted_by("read"), ["tools/read"]);
    assert_eq!(granted_by("group:fs"), ["tools/read"]);
    assert_eq!(granted_by("profile:coding"), ["tools/exec", "tools/read"]);
    assert_eq!(granted_by("forecast"), ["weather/forecast"]);
    assert_eq!(granted_by("plugin:mem0"), ["mem0/memory_search", "plugin:mem0"]);
    assert_eq!(granted_by("rpc:*"), ["rpc:backup.run"]);
    assert_eq!(granted_by("skill:git*"), ["skill:github"]);
    for name in ["lobster", "lobster/lobster", "plugin:lobster"] {
        assert_eq!(granted_by(name), ["lobster/lobster"]);
    }
    for name in ["memory_search", "lob*", "lobster/*", "t*", "plugin:weather"] {
        assert!(granted_by(name).is_empty(), "{name}");
    }
}

#[test]
fn deny_reads_names_broadly_and_wins_from_any_level() {
    let open = json!({"allow": ["talk", "*", "rpc:*", "lobster"]});
    let denied =
        |deny, name| verdict(&[json!({"deny": [deny]}), open.clone()], "owner", name) == Deny;

    assert!(denied("read", "tools/read") && denied("read", "shady/read"));
    assert!(denied("group:*", "shady/read") && !denied("profile:full", "talk"));
    assert!(catalog().subjects().all(|it| {
        verdict(&[open.clone(), json!({"deny": ["*"]})], "owner", &it.to_string()) == Deny
    }));
}

#[test]
fn a_deny_holds_in_any_case() {
    for (name, subject) in
        [("TALK", "talk"), ("Exec", "exec"), ("Group:FS", "read"), ("Skill:Git*", "skill:github")]
    {
        let file = json!({"allow": ["talk", "*"], "rules": [{"role": "Guest", "deny": [name]}]});
        assert_eq!(verdict(&[file], "guest", subject), Deny, "{name}");
    }
}

#[test]
fn ask_grants_nothing_and_never_holds_up_talk() {
    assert_eq!(verdict(&[json!({"ask": ["exec"]})], "owner", "exec"), Deny);
    let files = [json!({"allow": ["talk", "*"], "ask": ["*"]})];
    assert_eq!(verdict(&files, "owner", "exec"), Ask);
    assert_eq!(verdict(&files, "owner", "talk"), Allow);
}

#[test]
fn a_rule_counts_when_all_its_conditions_match() {
    let rule =
        json!({"role": "guest", "chat": "group:-5", "space": 9, "account": "b", "allow": ["talk"]});
    let files = [json!({"rules": [rule, {"role": "member", "chat": "direct", "allow": ["talk"]}]})];

    for who in ["guest -5 9 b", "member"] {
        assert_eq!(verdict(&files, who, "talk"), Allow, "{who}");
    }
    for who in
        ["member -5 9 b", "guest -55 9 b", "guest -5 8 b", "guest -5 9 a", "guest -5", "guest"]
    {
        assert_eq!(verdict(&files, who, "talk"), Deny, "{who}");
    }
}

#[test]
fn a_condition_that_cannot_be_read_is_an_error_and_not_a_looser_rule() {
    for rule in
        [json!({"role": null}), json!({"chat": "group"}), json!({"chat": -5}), json!({"rol": "a"})]
    {
        assert!(serde_json::from_value::<Switches>(json!({"rules": [rule]})).is_err(), "{rule}");
    }
}

#[test]
fn what_matches_nothing_is_flagged() {
    let file = parse(&json!({
        "allow": ["talk", "memory_search", "plugin:*", "group:web"],
        "ask": ["talk"],
        "rules": [{"role": "membr", "deny": ["exce", "group:fss", "memory_search"]}],
    }));

    let found = flags(&file, &catalog(), &[Role::member()]);

    assert!(
        matches!(
            found.as_slice(),
            [
                Flag::Ambiguous { name: "memory_search", .. },
                Flag::AskToTalk { .. },
                Flag::UnknownName { name: "exce", .. },
                Flag::UnknownName { name: "group:fss", .. },
                Flag::UnknownRole { rule: 0, .. },
            ]
        ),
        "{found:#?}"
    );
}

fn any_names() -> impl Strategy<Value = Vec<String>> {
    let globs = ["*", "m*", "*/read", "plugin:*", "rpc:*", "skill:*"].map(String::from);
    subsequence([catalog().vocabulary(), globs.into()].concat(), 0..4)
}

prop_compose! {
    fn any_file()(
        allow in any_names(), ask in any_names(), deny in any_names(), granted in any_names(),
        role in select(&["owner", "guest"]), chat in select(&["direct", "group:*", "group:1"]),
    ) -> Value {
        json!({"allow": allow, "ask": ask, "rules": [
            {"role": role, "allow": granted}, {"chat": chat, "deny": deny},
        ]})
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn adding_a_deny_or_an_ask_never_allows_more_and_order_never_matters(
        files in prop::collection::vec(any_file(), 1..4),
        list in select(&["deny", "ask"]),
        names in any_names(),
        who in select(&["owner", "guest", "owner 1", "guest 2"]),
    ) {
        let stricter = [files.clone(), vec![json!({list: names})]].concat();
        let reversed: Vec<_> = files.iter().rev().cloned().collect();
        for name in catalog().subjects().map(|subject| subject.to_string()) {
            let before = verdict(&files, who, &name);
            prop_assert!(verdict(&stricter, who, &name) <= before);
            prop_assert_eq!(verdict(&reversed, who, &name), before);
        }
    }
}
