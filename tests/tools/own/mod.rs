//! Kite's own tools.

mod confinement;
mod exec;
mod files;
mod message;
mod sessions;
mod web;

use std::fs;
use std::path::{Path, PathBuf};

use kite_harness::{Kite, Provider, assert_has};
use kite_protocol::RpcError;
use kite_protocol::rpc::to_raw;
use kite_protocol::tool::ToolOutput;
use kite_sdk::{Client, Link, Router};
use serde_json::{Value, json};

const CONFIG: &str = "extensions/services/tools/config.json";
const SKILL_KEY: &str = "key-of-the-skill";

/// A running Kite in which all may use every tool. Alice, `sms:1`, is the owner.
struct Stage {
    kite: Kite,
    client: Client,
    _link: Link,
}

impl Stage {
    async fn start() -> Self {
        Self::of(Kite::new().await).await
    }

    async fn of(mut kite: Kite) -> Self {
        kite.write("switches.json", r#"{"allow":["talk","*"]}"#);
        kite.start().await;
        kite.add_peer("sms:1", "alice", "owner").await;
        kite.add_peer("sms:2", "bob", "member").await;
        let (client, _link) = kite.connect(Router::new()).await;
        Self { kite, client, _link }
    }

    fn person(&self, id: &str) -> Caller<'_> {
        Caller { stage: self, context: json!({ "peer_identity": id }) }
    }

    fn workspace(&self, id: &str) -> PathBuf {
        self.kite.path("workspace/main/people").join(id)
    }

    /// A module with the skills `open` and `closed`, of which Bob may use only the first.
    async fn offer_skills(&self) -> Provider {
        let skills = ["open", "closed"].map(|name| {
            let folder = self.kite.path("library").join(name);
            put(&folder.join("notes.md"), &format!("notes of {name}"));
            json!({ "name": name, "description": "", "folder": folder, "in_index": true })
        });
        self.kite.write("peers/bob/switches.json", r#"{"deny":["skill:closed"]}"#);
        Provider::open(&self.kite, "library", json!({ "skills": skills }), |method, _| {
            let is_environment = method == "skill.environment";
            Some(Ok(if is_environment { json!({ "KEY": SKILL_KEY }) } else { json!("body") }))
        })
        .await
    }
}

struct Caller<'a> {
    stage: &'a Stage,
    context: Value,
}

impl Caller<'_> {
    async fn call(&self, tool: &str, args: Value) -> Result<Value, RpcError> {
        let params = json!({ "args": args, "context": self.context });
        self.stage.client.call_method(&format!("tools.{tool}"), &params).await
    }

    async fn text(&self, tool: &str, args: Value) -> String {
        ToolOutput::text_of(&to_raw(&self.call(tool, args).await.unwrap()))
    }

    async fn is_refused(&self, tool: &str, args: Value, cause: &str) {
        assert_has(&self.call(tool, args).await.unwrap_err().message, cause);
    }

    async fn sh(&self, command: &str) -> String {
        self.text("exec", json!({ "command": command, "yieldMs": 60_000 })).await
    }
}

fn put(file: &Path, text: &str) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, text).unwrap();
}
