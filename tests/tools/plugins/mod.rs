//! Tool plugins: small ones from `fixtures/`, and real ones.

mod clawdbot;
mod failing;
mod installing;
mod loading;
mod real;
mod routes;
mod versions;

use std::fs;
use std::path::{Path, PathBuf};

use kite_harness::{Kite, find};
use kite_protocol::RpcError;
use serde_json::{Map, Value, json};

use crate::rig::{Rig, SKILLS_CONFIG, acting_for};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/tools/fixtures").join(name)
}

impl Rig {
    /// With these fixtures in place, as npm would leave them, and these entries in `config.json`.
    async fn with_plugins(fixtures: &[&str], entries: Value) -> Self {
        let kite = Kite::new().await;
        let (bridge, mut listed) = (kite.home().skills_bridge(), Map::new());
        for name in fixtures {
            let folder = bridge.join("node_modules").join(name);
            fs::create_dir_all(&folder).unwrap();
            for file in fs::read_dir(fixture(name)).unwrap().flatten() {
                fs::copy(file.path(), folder.join(file.file_name())).unwrap();
            }
            listed.insert(name.to_string(), json!("*"));
        }
        fs::write(bridge.join("package.json"), json!({ "dependencies": listed }).to_string())
            .unwrap();
        kite.write(SKILLS_CONFIG, format!("{:#}", json!({ "plugins": entries })));
        let rig = Self::around(kite).await;
        rig.kite
            .wait_for_status(|status| {
                find(&status["plugins"], &json!({ "state": "starting" })).is_null()
            })
            .await;
        rig
    }

    async fn tool(&self, peer: &str, name: &str, args: Value) -> Result<Value, RpcError> {
        self.rpc("tool.call", json!({ "name": name, "args": args, "context": acting_for(peer) }))
            .await
    }

    async fn details(&self, peer: &str, name: &str) -> Value {
        self.tool(peer, name, json!({})).await.unwrap()["details"].take()
    }

    /// Waits until a plugin is in this state, and returns its entry in the status.
    async fn plugin(&self, id: &str, state: &str) -> Value {
        let entry = |status: &Value| find(&status["plugins"], &json!({ "id": id, "state": state }));
        entry(&self.kite.wait_for_status(|status| !entry(status).is_null()).await)
    }

    fn node_processes(&self) -> usize {
        let names =
            self.kite.processes().into_iter().map(|pid| fs::read_link(format!("/proc/{pid}/exe")));
        names.flatten().filter(|program| program.ends_with("node")).count()
    }

    /// The status and the body.
    async fn http(&self, path: &str, token: &str, body: Option<String>) -> (u16, Value) {
        #[expect(deprecated, reason = "ring is what Kite itself uses")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let url = format!("{}{path}", self.kite.status().await["tools_url"].as_str().unwrap());
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let request = body.map_or_else(|| client.get(&url), |body| client.post(&url).body(body));
        let response = request.bearer_auth(token.trim()).send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap())
    }
}
