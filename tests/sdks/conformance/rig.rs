//! A running Kite with the fixture in it, and a connection named `tester`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kite_harness::{Kite, eventually};
use kite_protocol::{ErrorCode, RpcError};
use kite_sdk::{Client, Link, Router};
use kite_standins::{DEADLINE, Log};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tokio::sync::Notify;

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Python,
    Node,
    Rust,
}

impl Language {
    pub fn ending(self) -> &'static str {
        match self {
            Self::Python => "py",
            Self::Node => "js",
            Self::Rust => "rs",
        }
    }

    fn fixture(self) -> PathBuf {
        let name = match self {
            Self::Python => "python",
            Self::Node => "node",
            Self::Rust => "rust",
        };
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/sdks/conformance/fixtures").join(name)
    }

    pub fn manifest(self, id: &str, boot_stdin: bool) -> String {
        let this = std::env::current_exe().unwrap();
        let (runtime, cmd) = match self {
            Self::Python => ("python", json!([])),
            Self::Node => ("node", json!([])),
            Self::Rust => {
                let fixture = "conformance::rust_fixture";
                ("binary", json!([this, "--exact", fixture, "--ignored", "--nocapture"]))
            }
        };
        let keys = json!({
            "runtime": runtime,
            "version": "1.2.3",
            "settings": { "greeting": { "type": "string", "default": "hello" } },
            "hooks": { "before_message_send": { "priority": 7 } },
            "launch": { "cmd": cmd, "boot_stdin": boot_stdin, "env": { "FIXTURE_CHANNEL": id } },
        });
        format!("---\n{keys}\n---\nA fixture.\n")
    }

    fn install(self, kite: &Kite, id: &str) {
        let folder = format!("extensions/services/{id}");
        let write = |name: &str, text: &str| kite.write(&format!("{folder}/{name}"), text);
        let mut paths = vec![self.fixture()];
        while let Some(path) = paths.pop() {
            let name = path.strip_prefix(self.fixture()).unwrap().to_str().unwrap();
            if path.is_dir() {
                paths.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
            } else if name != "Cargo.toml" && !name.contains("__pycache__") {
                write(name, &fs::read_to_string(&path).unwrap());
            }
        }
        write(&format!("tools/unloadable/handler.{}", self.ending()), "\n)(\n");
        for tool in ["mirror", "faulty", "unloadable"] {
            let keys = "description: A fixture.\nparameters: {type: object}";
            write(&format!("tools/{tool}/tool.md"), &format!("---\n{keys}\n---\n"));
        }
        write("module.md", &self.manifest(id, true));
    }
}

pub struct Rig {
    pub kite: Kite,
    pub language: Language,
    pub tester: Tester,
}

/// It answers `echo`, fails `refuse`, answers `hold` when it is released, and `ignore` never.
pub struct Tester {
    pub client: Client,
    /// Deliveries of `fixture.*`, and of what became of replies.
    pub events: Log<Value>,
    /// For each call to `hold`: `began`, and later `ended`, whether answered or cancelled.
    pub holds: Log<&'static str>,
    pub release: Arc<Notify>,
    _link: Link,
}

impl Rig {
    pub async fn start(language: Language, ids: &[&str]) -> Self {
        let mut kite = Kite::new().await;
        kite.use_registries();
        ids.iter().for_each(|id| language.install(&kite, id));
        kite.start_and_install().await;
        for id in ids {
            kite.wait_for_module(id, |it| it["state"] == "running").await;
        }
        Self { tester: Tester::connect(&kite).await, kite, language }
    }

    pub async fn try_call(&self, method: &str, params: Value) -> Result<Value, RpcError> {
        self.tester.client.with_timeout(DEADLINE).call_method(method, &params).await
    }

    pub async fn call(&self, method: &str, params: Value) -> Value {
        self.try_call(method, params).await.unwrap_or_else(|error| panic!("{method}: {error:?}"))
    }

    /// Makes a call that must fail with this code.
    pub async fn fail(&self, method: &str, params: Value, code: ErrorCode) -> RpcError {
        let error = self.try_call(method, params).await.expect_err(method);
        assert_eq!(error.code, code, "{method}: {error}");
        error
    }

    pub async fn publish(&self, id: &str, event: &str, data: Value) {
        self.call("event.publish", json!({ "event_id": id, "event": event, "data": data })).await;
    }

    /// Null if the fixture is not registered.
    pub async fn registration(&self) -> Value {
        self.call("registry.list_modules", json!({})).await["modules"]["fixture"].take()
    }

    pub async fn pid(&self, id: &str) -> Pid {
        Pid::from_raw(self.kite.module(id).await["pid"].as_i64().unwrap().try_into().unwrap())
    }

    pub fn data(&self, id: &str) -> PathBuf {
        self.kite.home().module_data(&id.parse().unwrap())
    }

    /// Waits until a module has at least so many notes of a kind, and returns them all.
    pub async fn notes(&self, id: &str, kind: &str, count: usize) -> Vec<Value> {
        members(&self.data(id).join("notes.jsonl"), kind, count).await
    }

    /// `file:line` of the fixture's line with this comment, in a tool's handler.
    pub fn place(&self, tool: &str, comment: &str) -> String {
        let file = format!("tools/{tool}/handler.{}", self.language.ending());
        let source = fs::read_to_string(self.language.fixture().join(&file)).unwrap();
        format!("{file}:{}", source.lines().position(|line| line.contains(comment)).unwrap() + 1)
    }
}

/// Waits until so many lines of a file have this member, and returns its values.
pub async fn members(file: &Path, key: &str, count: usize) -> Vec<Value> {
    eventually(async || {
        let text = fs::read_to_string(file).unwrap_or_default();
        let lines = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let found: Vec<_> =
            lines.filter_map(|mut line| line.get_mut(key).map(Value::take)).collect();
        if found.len() >= count { Ok(found) } else { Err((key, count, found)) }
    })
    .await
}

/// The status and body of a GET.
pub async fn get(base_url: &Value, path: &str) -> (u16, Value) {
    #[expect(deprecated, reason = "ring is what Kite itself uses")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let response = http.get(format!("{}{path}", base_url.as_str().unwrap())).send().await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap_or_default())
}

struct Hold(Log<&'static str>);

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.push("ended");
    }
}

impl Tester {
    pub async fn connect(kite: &Kite) -> Self {
        let (events, holds) = (Log::new("the events"), Log::new("the calls to hold"));
        let release = Arc::new(Notify::new());
        let (heard, held, released) = (events.clone(), holds.clone(), release.clone());
        let router = Router::new()
            .subscribe("fixture.>")
            .subscribe("channel.message.*")
            .any_event(move |delivery| heard.push(json!(delivery)))
            .other_methods(move |method, params: Value, caller| {
                let (method, held, released) = (method.to_owned(), held.clone(), released.clone());
                async move {
                    match method.as_str() {
                        "refuse" => Err(RpcError::not_found("no such kite").with_data(&params))?,
                        "ignore" => std::future::pending().await,
                        "hold" => {
                            held.push("began");
                            let _hold = Hold(held);
                            released.notified().await;
                        }
                        _ => {}
                    }
                    Ok(json!({ "params": params, "caller": caller }))
                }
            });
        let (client, _link) = kite.connect_as("tester", None, router).await;
        Self { client, events, holds, release, _link }
    }
}
