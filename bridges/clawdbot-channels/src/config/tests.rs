use std::fs;
use std::path::Path;

use kite_plugin_host::Dialect;
use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::blame::Blame;
use crate::plugins::{Fact, Plugins};

/// A home, and a host whose Telegram plugin has a small schema.
struct Fixture {
    home: Home,
    plugins: Plugins,
    _root: TempDir,
}

impl Fixture {
    fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let home = Home::at(root.path().join("home"));
        let (host, mut plugins) = (root.path().join("host"), Plugins::new(&home));
        install(&host.join("node_modules/openclaw/dist/extensions/telegram"), "@openclaw/telegram");
        plugins.learn(Fact::Host(Dialect::OpenClaw, host));
        kite_home::replace(&home.profile_file(&"clerk".parse().unwrap()), "").unwrap();
        Self { home, plugins, _root: root }
    }

    fn load(&self, text: &str) -> Result<Config, FileError> {
        kite_home::replace(&self.home.channel_config(), text).unwrap();
        Config::load(&self.home)
    }

    /// The plan for a Telegram block, whose keys start on line 2.
    fn plan(&self, keys: &str) -> Plan {
        let text = format!("{{ channels: {{ telegram: {{\n{keys}\n}} }} }}");
        Plan::new(&self.load(&text).unwrap(), &self.plugins, &Blame::default())
    }
}

fn install(folder: &Path, name: &str) {
    let object = |properties| json!({ "properties": properties, "additionalProperties": false });
    let mut schema = object(json!({
        "botToken": { "type": "string" }, "tokenFile": {}, "apiRoot": { "type": "string" },
        "enabled": {}, "defaultTo": {}, "actions": {}, "dmPolicy": { "enum": ["open"] },
        "groups": { "additionalProperties": object(json!({ "requireMention": {} })) },
        "network": object(json!({ "dnsResultOrder": {} })),
    }));
    schema["required"] = json!(["dmPolicy"]);
    let manifest = json!({
        "id": "telegram", "channels": ["telegram"],
        "channelConfigs": { "telegram": { "schema": schema } },
    });
    let package = json!({ "name": name, "openclaw": { "extensions": ["./index.js"] } });
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("index.js"), "").unwrap();
    fs::write(folder.join("package.json"), package.to_string()).unwrap();
    fs::write(folder.join("openclaw.plugin.json"), manifest.to_string()).unwrap();
}

fn only_fault(keys: &str) -> FileError {
    let mut faults = Fixture::new().plan(keys).faults;
    assert_eq!(faults.len(), 1, "{faults:?}");
    faults.pop_first().unwrap().1
}

fn running(plan: &Plan) -> Vec<&str> {
    plan.processes.iter().flat_map(ProcessPlan::accounts).map(|it| it.id.account.as_str()).collect()
}

fn account_block<'a>(plan: &'a Plan, name: &str) -> &'a Value {
    &plan.processes[0].channels[0].plugin.config["accounts"][name]
}

#[test]
fn accounts_inherit_all_but_the_token_and_have_their_gates_open() {
    let plan = Fixture::new().plan(
        "botToken: 'one', apiRoot: 'root', groups: { '-5': {} },
         accounts: { work: { botToken: 'two', kite: { agent: 'clerk' } } }",
    );
    assert_eq!(running(&plan), ["default", "work"]);
    let work = account_block(&plan, "work");
    assert_eq!([&work["botToken"], &work["apiRoot"], &work["dmPolicy"]], ["two", "root", "open"]);
    let open = json!({ "requireMention": false });
    assert_eq!(work["groups"], json!({ "*": open, "-5": open }));
    assert_eq!(plan.processes[0].channels[0].accounts[1].agent, Some("clerk".parse().unwrap()));
}

#[test]
fn a_misspelt_or_misplaced_key_gets_its_line_and_a_suggestion() {
    for (keys, line, advice) in [
        ("botTokn: 'x'", 2, "did you mean `botToken`?"),
        ("token: 'x'", 2, "did you mean `botToken`?"),
        ("botToken: 'x',\nnetwork: {\ndnsResultOder: 1 }", 4, "did you mean `dnsResultOrder`?"),
        ("botToken: 'x',\ndnsResultOrder: 1", 3, "inside \"network\""),
        ("botToken: 'x',\nagent: 'main'", 3, "inside \"kite\""),
        ("botToken: 'x',\nkite: { agnet: 'main' }", 3, "did you mean `agent`?"),
        ("accounts: { work: {\napiRot: 'x' } }", 3, "did you mean `apiRoot`?"),
        ("botToken: 'x', kite: {\nagent: 'clrek' }", 3, "did you mean `clerk`?"),
        ("accounts: { work: { botToken: 'x',\nkite: { agent: 'x' } } }", 3, "one of clerk, main"),
        ("apiRoot: 'x'", 1, "@BotFather"),
    ] {
        let fault = only_fault(keys);
        assert_eq!(fault.line, Some(line), "{fault}");
        assert!(fault.message.contains(advice), "{fault}");
    }
}

#[test]
fn a_misplaced_channel_is_a_fault_of_the_file() {
    let fault = Fixture::new().load("{\n telegram: {} }").err().unwrap();
    assert_eq!(fault.line, Some(2));
    assert!(fault.message.contains("inside \"channels\""), "{fault}");
}

#[test]
fn keys_that_grant_access_are_refused_at_any_depth_with_the_switch_that_says_the_same() {
    for (keys, advice) in [
        ("allowFrom: ['*']", r#"{"allow":["talk"]}"#),
        ("allowFrom: [1234567890123456789]", "peers add telegram:1234567890123456789"),
        ("accounts: { work: { botToken: 'x', dmPolicy: 'open' } }", r#""chat":"direct""#),
        ("groups: { '-5': { topics: { '7': { groupPolicy: 'open' } } } }", "/allow here"),
        ("groups: { '-5': { tools: { allow: ['exec'] } } }", "switches.json"),
    ] {
        let fault = only_fault(keys);
        assert!(
            fault.message.contains("decides access") && fault.message.contains(advice),
            "{fault}"
        );
    }
}

#[test]
fn a_key_without_effect_is_dropped_with_a_note() {
    let plan = Fixture::new().plan(
        "botToken: 'x', actions: { roles: true },\ngroups: { '*': { requireMention: true } }",
    );
    assert_eq!(account_block(&plan, "default")["groups"]["*"]["requireMention"], false);
    let notes = &plan.processes[0].channels[0].accounts[0].notes;
    assert!(notes[0].ends_with(":3: `requireMention` has no effect in Kite"), "{notes:?}");
}

#[test]
fn a_bad_account_fails_alone() {
    let plan = Fixture::new().plan(
        "botToken: '${KITE_TEST_UNSET}', accounts: { good: { botToken: 'x' },
         twin: { botToken: 'x' }, Loud: { botToken: 'y' }, odd: 5, off: { enabled: false } }",
    );
    assert_eq!(running(&plan), ["good"]);
    let failed: Vec<_> = plan.faults.keys().map(|id| id.account.as_str()).collect();
    assert_eq!(failed, ["Loud", "default", "odd", "twin"]);
    assert_eq!(plan.disabled[0].account.as_str(), "off");
}

#[test]
fn a_channel_without_a_plugin_fails_alone() {
    let fixture = Fixture::new();
    let text = "{ channels: { telegarm: {}, telegram: { botToken: 'x' } } }";
    let plan = Plan::new(&fixture.load(text).unwrap(), &fixture.plugins, &Blame::default());
    assert_eq!(running(&plan), ["default"]);
    assert!(plan.faults.values().any(|it| it.message.contains("did you mean `telegram`?")));
}

#[test]
fn a_long_id_keeps_every_digit() {
    let plan = Fixture::new().plan("botToken: 'x', defaultTo: 1234567890123456789");
    assert_eq!(account_block(&plan, "default")["defaultTo"], "1234567890123456789");
}

#[test]
fn secrets_stay_out_of_faults_and_logs() {
    assert!(!only_fault("botToken: ['123:secret']").to_string().contains("secret"));

    let fixture = Fixture::new();
    kite_home::replace(&fixture.home.channel_bridge().join("token"), "123:secret\n").unwrap();
    let secrets = fixture.plan("tokenFile: 'token'").processes[0].secrets();
    assert_eq!(secrets.mask("GET /bot123:secret/getMe"), "GET /bot***/getMe");
}

#[test]
fn installed_plugins_come_before_the_hosts_and_a_tie_asks_for_a_choice() {
    let fixture = Fixture::new();
    let bridge = fixture.home.channel_bridge();
    for name in ["one", "two"] {
        install(&bridge.join("node_modules").join(name), name);
    }
    fs::write(bridge.join("package.json"), r#"{"dependencies":{"one":"1","two":"1"}}"#).unwrap();

    let tie = fixture.plan("botToken: 'x'").faults;
    assert!(tie.values().any(|fault| fault.message.contains("both one and two")), "{tie:?}");
    let plan = fixture.plan("botToken: 'x', kite: { package: 'two' }");
    assert!(plan.processes[0].channels[0].plugin.code.entries[0].ends_with("two/index.js"));
}
