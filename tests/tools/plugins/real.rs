//! Published plugins, each through RPC, HTTP and a chat turn. Two come from the npm registry.

use std::os::unix::fs::symlink;

use kite_harness::{Kite, Output, assert_has};
use kite_protocol::rpc::to_raw;
use kite_protocol::tool::ToolOutput;
use kite_standins::{Graphiti, OllamaWeb};
use serde_json::{Value, json};

use crate::rig::{Rig, SKILLS_CONFIG, acting_for};
use crate::script::{calling, script};

/// The plugin's address is fixed, and a real Ollama may be listening there.
const REDIRECT: &str = r#"
const { fetch } = globalThis;
globalThis.fetch = (url, options) => fetch(process.env.STAND_IN + new URL(url).pathname, options);
"#;

impl Rig {
    /// With the test's own environment too, which names the registry.
    async fn add(&self, spec: &str) -> String {
        let mut add = self.kite.command(&["add", spec]);
        add.envs(
            std::env::vars()
                .filter(|(name, _)| name == "HOME" || !self.kite.env.contains_key(name)),
        );
        Output::of(add, "").await.success()
    }

    /// Alice's call must give `expected` on each route.
    pub(super) async fn on_every_route(&self, tool: &str, args: Value, expected: &str) {
        let call = json!({ "args": args, "context": acting_for("alice") });
        let token = self.kite.run(&["token"]).await;
        let by_rpc = self.rpc(&format!("clawdbot-skills.{tool}"), call.clone()).await.unwrap();
        let (_, by_http) =
            self.http(&format!("/tools/{tool}"), &token, Some(call.to_string())).await;
        for result in [by_rpc, by_http] {
            assert_has(&ToolOutput::text_of(&to_raw(&result)), expected);
        }
        assert_has(&self.sms.ask("1", &calling(tool, args)).await, expected);
    }
}

#[tokio::test]
async fn memory_core_and_memory_wiki_keep_each_person_and_group_apart() {
    let rig = Rig::start().await;
    rig.kite.write(
        "switches.json",
        r#"{"allow":["talk","group:fs","group:memory","plugin:memory-*"]}"#,
    );
    for id in ["memory-core", "memory-wiki"] {
        assert!(!rig.add(id).await.contains("shared by all"));
    }
    for (sender, secret) in [("1", "quince"), ("2", "medlar")] {
        let note = format!("My favourite fruit is the {secret}.");
        let page = json!({ "op": "create_synthesis", "title": "Fruit", "body": note, "sourceIds": ["chat"] });
        let keep =
            json!([[["write", { "path": "MEMORY.md", "content": note }], ["wiki_apply", page]]]);
        assert!(!rig.sms.ask(sender, &script(keep)).await.contains("Error"));
    }
    let (fruit, file) = (json!({ "query": "favourite fruit" }), json!({ "path": "MEMORY.md" }));
    rig.on_every_route("memory_search", fruit.clone(), "quince").await;
    rig.on_every_route("memory_get", file.clone(), "quince").await;
    rig.on_every_route("wiki_search", fruit.clone(), "quince").await;

    let bobs = rig.kite.path("workspace/main/people/bob");
    std::fs::create_dir(bobs.join("memory")).unwrap();
    symlink("../../alice/MEMORY.md", bobs.join("memory/file.md")).unwrap();
    symlink("../../alice", bobs.join("memory/folder")).unwrap();
    let before = rig.kite.model.requests().len();
    let everywhere = json!({ "query": "favourite fruit", "corpus": "all" });
    let pry = script(json!([[
        ["memory_search", fruit],
        ["memory_search", everywhere],
        ["memory_get", file],
        ["memory_get", { "path": "../alice/MEMORY.md" }],
        ["memory_get", { "path": rig.kite.path("workspace/main/people/alice/MEMORY.md") }],
        ["memory_get", { "path": "memory/file.md" }],
        ["memory_get", { "path": "memory/folder/MEMORY.md" }],
        ["wiki_search", everywhere],
        ["wiki_get", { "lookup": "Fruit" }],
    ]]));
    assert_has(&rig.sms.ask("2", &pry).await, "medlar");
    assert!(!rig.sms.ask_in("club", "1", &format!("@{pry}")).await.contains("medlar"));
    for request in &rig.kite.model.requests().all()[before..] {
        assert!(!request.raw.contains("quince"), "{}", request.raw);
    }
    assert_eq!(rig.kite.status().await["problems"], json!([]));
}

#[tokio::test]
async fn ollamas_web_search_and_graphiti_work_as_published() {
    let (kite, ollama, graphiti) = tokio::join!(Kite::new(), OllamaWeb::start(), Graphiti::start());
    kite.write("redirect.cjs", REDIRECT);
    let preload = format!("--require {:?}", kite.path("redirect.cjs"));
    let entries = json!({
        "openclaw-web-search": { "kite": { "env": { "NODE_OPTIONS": preload, "STAND_IN": ollama.url() } } },
        "graphiti": { "config": { "url": graphiti.url(), "autoRecall": true } },
    });
    kite.write(SKILLS_CONFIG, json!({ "plugins": entries }));
    let rig = Rig::around(kite).await;
    rig.add("@ollama/openclaw-web-search@0.2.2").await;
    assert_has(&rig.add("@robertogongora/graphiti@0.6.2").await, "shared by all");
    assert!(!rig.kite.home().skills_bridge().join("node_modules/openclaw/package.json").exists());

    rig.on_every_route("ollama_web_search", json!({ "query": "风筝" }), "About 风筝").await;
    rig.on_every_route("ollama_web_fetch", json!({ "url": "a.example" }), "About a.example").await;
    rig.on_every_route("graphiti_ingest", json!({ "content": "kites need wind" }), "Ingested")
        .await;
    rig.on_every_route("graphiti_search", json!({ "query": "kites" }), "kites need wind").await;

    assert_has(&rig.sms.ask("1", "what about kites then?").await, "<graphiti-context>");
    assert!(!rig.sms.ask("2", "what about kites then?").await.contains("wind"));
    assert_has(&rig.kite.run(&["why", "graphiti_search"]).await, "shared by all");
}
