//! Finding, checking and booting modules.

use kite_harness::{Kite, assert_has, eventually, host};
use kite_protocol::event::{ModuleStarted, ModuleStarting};
use kite_sdk::Router;
use kite_standins::Log;
use serde_json::{Value, json};

use crate::fixture::add_module;

fn detail(module: &Value) -> &str {
    module["detail"].as_str().unwrap()
}

#[tokio::test]
async fn a_module_with_no_sdk_boots_registers_and_is_found_and_called() {
    let mut kite = Kite::new().await;
    add_module(&kite, "plain", "name: plain\ntype: service\nversion: 1.0\ndepends_on: [event_hub]");
    kite.start().await;

    let found = kite.call("registry.lookup", json!({ "field": "tools.rpc.*" })).await;
    assert_eq!(found["results"][0]["module"], "plain");
    let method = format!("plain.{}", found["results"][0]["value"]["method"].as_str().unwrap());
    let described = kite.call(&method, json!({ "word": "风筝" })).await;
    assert_eq!(described["request"]["params"], json!({ "word": "风筝" }));
    assert_eq!(described["request"]["caller"]["kind"], "operator");
    assert_eq!(described["argv"], json!(["--registry-port", described["port"].to_string()]));

    let log = kite.run(&["logs", "plain"]).await;
    assert_has(&log, r#"booting with {"token":"***","#);
    kite.stop().await;
}

#[tokio::test]
async fn each_runtime_and_way_to_launch_works() {
    let mut kite = Kite::new().await;
    let node_folder = host().await.node().parent().unwrap().display();
    kite.env.entry("PATH".into()).and_modify(|path| *path = format!("{node_folder}:{path}"));
    add_module(&kite, "js", "runtime: node\nentry: main.mjs");
    kite.write("extensions/services/js/main.mjs", include_str!("fixtures/module.mjs"));
    add_module(&kite, "native", "runtime: binary\nentry: entry.py");
    let launch = "launch:\n  cmd: [python3, ../entry.py, 7]\n  cwd: ./sub\n  boot_stdin: false";
    add_module(&kite, "custom", launch);
    kite.write("extensions/services/custom/sub/keep", "");
    kite.start().await;

    for id in ["js", "native"] {
        assert_eq!(
            kite.call(&format!("{id}.describe"), json!({})).await["argv"][0],
            "--registry-port"
        );
    }
    let custom = kite.call("custom.describe", json!({})).await;
    assert_eq!(custom["argv"], json!(["7"]));
    assert!(custom["cwd"].as_str().unwrap().ends_with("custom/sub"));
}

#[tokio::test]
async fn modules_start_side_by_side_and_one_that_never_gets_ready_is_named() {
    let mut kite = Kite::new().await;
    // None of the ten can get ready until all ten have begun.
    let names: Vec<_> = (0..10).map(|number| format!("m{number}")).collect();
    let keys = format!("launch:\n  env:\n    WAIT_FOR: {}", names.join(" "));
    names.iter().for_each(|name| add_module(&kite, name, &keys));
    add_module(&kite, "stuck", "launch:\n  timeout: 0.2\n  env: {WAIT_FOR: nobody}");
    add_module(&kite, "patient", "depends_on: [stuck]");
    kite.start().await;

    for name in names.iter().map(String::as_str).chain(["patient"]) {
        assert_eq!(kite.module(name).await["state"], "running");
    }
    assert_has(&kite.wait_for_output("stuck").await, "has not published module.ready");
    assert_eq!(kite.module("stuck").await["state"], "starting");
}

#[tokio::test]
async fn a_dependant_starts_after_its_dependency_and_stops_before_it() {
    let mut kite = Kite::new().await;
    add_module(&kite, "base", "state: manual\nlaunch: {env: {GRACEFUL: 1}}");
    add_module(&kite, "top", "depends_on: base\nlaunch: {env: {GRACEFUL: 1}}");
    kite.start().await;
    assert_eq!(kite.module("base").await["state"], "stopped");
    assert_has(detail(&kite.module("top").await), "depends on `base` (stopped)");

    let events = Log::new("the launcher's events");
    let (starting, started) = (events.clone(), events.clone());
    let router = Router::new()
        .event(move |ModuleStarting { module_id }, _| {
            starting.push(format!("starting {module_id}"))
        })
        .event(move |ModuleStarted { module_id }, _| started.push(format!("started {module_id}")));
    let _connection = kite.connect(router).await;
    kite.run(&["restart", "base"]).await;
    assert_eq!(
        events.at_least(4).await,
        ["starting base", "started base", "starting top", "started top"]
    );

    kite.stop().await;
    assert_eq!(kite.read("data/modules/shutdowns"), "top\nbase\n");
}

#[tokio::test]
async fn a_module_that_cannot_start_says_why_and_the_others_run() {
    let mut kite = Kite::new().await;
    let faults = [
        ("egg", "depends_on: hen", "egg -> hen -> egg"),
        ("hen", "depends_on: egg", "hen -> egg -> hen"),
        ("needy", "depends_on: [modle]", "did you mean `model`?"),
        (
            "typo",
            "name: typo\nruntme: node",
            "module.md:3: unknown key `runtme`; did you mean `runtime`?",
        ),
        ("lost", "entry: main.py", "there is no file"),
        ("alien", "launch: {cmd: no-such-program}", "cannot run no-such-program"),
    ];
    faults.iter().for_each(|(name, keys, _)| add_module(&kite, name, keys));
    add_module(&kite, "impostor", "name: kernel");
    kite.start().await;

    for (name, _, cause) in faults {
        let module = kite.module(name).await;
        assert_eq!((&module["state"], &module["restarts"]), (&json!("failed"), &json!(0)));
        assert_has(detail(&module), cause);
        assert_has(&kite.output(), cause);
    }
    kite.wait_for_output("the name `kernel` is taken").await;
    assert_eq!(kite.chat("hi").await, "echo: hi\n");

    add_module(&kite, "typo", "name: typo");
    kite.run(&["restart", "typo"]).await;
    let running = kite.module("typo").await;
    add_module(&kite, "typo", "nam: typo");
    assert_has(&kite.fail(&["restart", "typo"]).await, "did you mean `name`?");
    assert_eq!(kite.module("typo").await, running);
}

#[tokio::test]
async fn a_disabled_module_starts_only_once_its_file_says_so() {
    let mut kite = Kite::new().await;
    add_module(&kite, "off", "state: disabled");
    kite.write("kite.json", r#"{ "modules": { "clawdbot-bridge": { "state": "disabled" } } }"#);
    kite.start().await;

    for (id, file) in [("off", "module.md"), ("clawdbot-bridge", "kite.json")] {
        assert_eq!(kite.module(id).await["state"], "disabled");
        assert_has(&kite.fail(&["restart", id]).await, file);
    }
    add_module(&kite, "off", "depends_on: newcomer");
    add_module(&kite, "newcomer", "");
    kite.run(&["restart", "off"]).await;
    assert_eq!(kite.module("newcomer").await["state"], "running");
}

#[tokio::test]
async fn a_module_in_the_home_replaces_the_built_in_one_of_its_name() {
    let mut kite = Kite::new().await;
    add_module(&kite, "my-model", "name: model");
    kite.start().await;
    assert_eq!(kite.call("model.describe", json!({})).await["request"]["method"], "describe");
}

#[tokio::test]
async fn logs_can_be_followed() {
    let mut kite = Kite::new().await;
    add_module(&kite, "talker", "restart: never");
    kite.start().await;
    let mut follow = kite.command(&["logs", "-f"]);
    let _follower =
        follow.stdout(std::fs::File::create(kite.path("followed")).unwrap()).spawn().unwrap();
    let shows = async |part| {
        eventually(async || kite.read("followed").contains(part).then_some(()).ok_or(part)).await;
    };
    shows("[talker] booting").await;
    kite.fail(&["call", "talker.exit", r#"{"code":0}"#]).await;
    shows("[talker] leaving as told").await;
    assert_eq!(kite.read("followed").matches("[talker] booting").count(), 1);
}
