//! Tool plugins and skills on the Clawdbot host.

use std::fs;
use std::os::unix::fs::symlink;

use kite_harness::{Kite, assert_has, find, host, host_of};
use kite_plugin_host::{Dialect, clawdbot};
use kite_standins::Model;
use kite_standins::model::{Provider, Reply};
use serde_json::{Map, Value, json};

use super::fixture;
use crate::rig::{Rig, SKILLS_CONFIG};
use crate::script::{calling, script};

#[tokio::test]
async fn an_old_plugin_moves_to_clawdbot_only_if_openclaw_lacks_what_it_imports() {
    host_of(Dialect::Clawdbot).await;
    let mut rig = Rig::with_plugins(&["modern", "native", "old"], json!({})).await;
    let answer = json!({ "marked": true, "host": Dialect::Clawdbot.version() });
    assert_eq!(rig.details("alice", "plain").await, answer);
    for (id, host) in [("modern", "openclaw"), ("native", "clawdbot"), ("old", "openclaw")] {
        assert_eq!(rig.plugin(id, "running").await["host"], host, "{id}");
    }
    assert_eq!(rig.node_processes(), 2);

    rig.kite.crash().await;
    rig.kite.start().await;
    rig.plugin("native", "running").await;
    let log = rig.kite.run(&["logs", "clawdbot-skills"]).await;
    assert_eq!(log.matches("native moves to Clawdbot").count(), 1, "{log}");

    let pinned = json!({ "native": { "kite": { "host": "openclaw" } } });
    rig.kite.write(SKILLS_CONFIG, json!({ "plugins": pinned }));
    let is_back = json!({ "id": "native", "state": "running", "host": "openclaw" });
    rig.kite.wait_for_status(|status| !find(&status["plugins"], &is_back).is_null()).await;
}

#[tokio::test]
async fn kite_add_picks_the_host() {
    host_of(Dialect::Clawdbot).await;
    let rig = Rig::start().await;
    rig.kite.run(&["add", &fixture("native").display().to_string()]).await;
    assert_has(&rig.kite.run(&["tool", "plain"]).await, Dialect::Clawdbot.version());
    assert_has(&rig.kite.run(&["add", "lobster"]).await, "runs any program");
    assert_eq!(rig.plugin("lobster", "running").await["tools"], json!(["lobster"]));
    assert_eq!(rig.node_processes(), 1);
}

#[tokio::test]
async fn its_memory_core_keeps_people_apart_and_its_llm_task_asks_the_model() {
    host_of(Dialect::Clawdbot).await;
    let (kite, model) = tokio::join!(Kite::new(), Model::start());
    let provider = json!({
        "api": "openai-completions",
        "baseUrl": model.base_url(Provider::OpenAi),
        "apiKey": Model::KEY,
        "models": [{
            "id": Model::NAME, "name": Model::NAME, "reasoning": false, "input": ["text"],
            "cost": { "input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0 },
            "contextWindow": 100_000, "maxTokens": 1000,
        }],
    });
    let entries = json!({
        "memory-core": { "enabled": true, "kite": { "host": "clawdbot" } },
        "llm-task": {
            "enabled": true,
            "config": { "defaultProvider": "local", "defaultModel": Model::NAME },
            "kite": { "host": "clawdbot", "hostConfig": { "models": { "providers": { "local": provider } } } },
        },
    });
    kite.write(SKILLS_CONFIG, json!({ "plugins": entries }));
    kite.write(
        "switches.json",
        json!({ "allow": ["talk", "write", "plugin:memory-core", "plugin:llm-task"] }),
    );
    let rig = Rig::around(kite).await;
    assert_eq!(rig.plugin("memory-core", "running").await["host"], "clawdbot");
    // The host itself would let her into any folder whose name begins like hers.
    rig.kite.add_peer("sms:3", "al", "member").await;

    for (sender, secret) in [("1", "quince"), ("3", "medlar")] {
        let note = format!("My favourite fruit is the {secret}.");
        rig.sms
            .ask(sender, &calling("write", json!({ "path": "MEMORY.md", "content": note })))
            .await;
    }
    let fruit = json!({ "query": "favourite fruit" });
    rig.on_every_route("memory_search", fruit.clone(), "quince").await;
    rig.on_every_route("memory_get", json!({ "path": "MEMORY.md" }), "quince").await;

    symlink("../alice", rig.kite.path("workspace/main/people/al/memory")).unwrap();
    let pry = script(json!([[
        ["memory_search", fruit],
        ["memory_get", { "path": "memory/MEMORY.md" }],
        ["memory_get", { "path": "memory/../../alice/MEMORY.md" }],
    ]]));
    let seen = rig.sms.ask("3", &pry).await;
    assert!(seen.contains("medlar") && !seen.contains("quince"), "{seen}");

    model.answer_next(Reply::text(r#"{"colour":"red"}"#));
    let task = rig.tool("alice", "llm-task", json!({ "prompt": "Name a colour." })).await;
    assert_eq!(task.unwrap()["details"]["json"], json!({ "colour": "red" }));
}

#[tokio::test]
async fn its_skills_are_offered_once_they_have_a_block() {
    host_of(Dialect::Clawdbot).await;
    let rig = Rig::start().await;
    let is_clawdbots =
        |skill: &&Value| skill["file"].as_str().unwrap().contains("/clawdbot/skills/");
    let clawdbots = async |blocks: Value| {
        rig.kite.write(SKILLS_CONFIG, json!({ "skills": blocks }));
        let status = rig.kite.status().await;
        assert_eq!(status["problems"], json!([]));
        let skills = status["skills"].as_array().unwrap().iter().filter(is_clawdbots);
        skills.map(|skill| skill["name"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let some = json!({ "canvas": {}, "weather": {}, "bird": { "enabled": false } });
    assert_eq!(clawdbots(some).await, ["canvas"]);
    let all = clawdbot::SKILLS.iter().map(|name| (name.to_string(), json!({ "host": "clawdbot" })));
    assert_eq!(clawdbots(Map::from_iter(all).into()).await, clawdbot::SKILLS);

    rig.await_skill("canvas").await;
    let body = rig.sms.ask("1", &calling("skill", json!({ "name": "canvas" }))).await;
    assert_has(&body, "connected Clawdbot nodes");
    assert_eq!(rig.node_processes(), 0);
}

#[tokio::test]
async fn the_host_is_fetched_only_when_needed_and_its_absence_holds_nothing_else_up() {
    let (mut kite, openclaw) = (Kite::new().await, host().await);
    let cache = kite.path("cache");
    fs::create_dir_all(cache.join("hosts")).unwrap();
    symlink(openclaw.dir(), cache.join("hosts").join(openclaw.dir().file_name().unwrap())).unwrap();
    let path = format!("{}:{}", openclaw.node().parent().unwrap().display(), kite.env["PATH"]);
    let env =
        [("KITE_CACHE", cache.to_str().unwrap()), ("PATH", &path), ("npm_config_offline", "true")];
    kite.env.extend(env.map(|(name, value)| (name.into(), value.into())));
    let mut config =
        json!({ "plugins": { "memory-wiki": { "enabled": true } }, "skills": { "weather": {} } });
    kite.write(SKILLS_CONFIG, &config);
    let rig = Rig::around(kite).await;
    rig.plugin("memory-wiki", "running").await;
    assert_eq!(fs::read_dir(cache.join("hosts")).unwrap().count(), 1);

    config["skills"]["canvas"] = json!({});
    rig.kite.write(SKILLS_CONFIG, &config);
    rig.await_problem("npm could not install the plugin host").await;

    config["plugins"] = json!({ "lobster": { "enabled": true }, "llm-task": { "enabled": true } });
    rig.kite.write(SKILLS_CONFIG, &config);
    rig.await_problem("plugin lobster: Clawdbot is not there").await;
    assert_eq!(rig.plugin("llm-task", "running").await["host"], "openclaw");
}
