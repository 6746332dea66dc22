//! A home beside the official MCP packages, which come from the registries once.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use kite_harness::{Kite, eventually, find, host};
use kite_standins::{DEADLINE, Model, model};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::OnceCell;

pub const TOKEN: &str = "s3cret-of-the-server";
pub const EVERYTHING: &str = "node_modules/@modelcontextprotocol/server-everything/dist/index.js";
const PACKAGES: &str = include_str!("fixtures/package.json");
const REQUIREMENTS: &str = include_str!("fixtures/requirements.txt");
const SCRIPTS: [(&str, &str); 4] = [
    ("client.mjs", include_str!("fixtures/client.mjs")),
    ("client.py", include_str!("fixtures/client.py")),
    ("loopback.cjs", include_str!("fixtures/loopback.cjs")),
    ("server.mjs", include_str!("fixtures/server.mjs")),
];

pub struct Stage {
    pub kite: Kite,
    /// Holds the scripts, `node_modules` and `python`.
    pub folder: PathBuf,
}

/// A server over HTTP.
pub struct Remote {
    pub port: u16,
    pub process: Child,
}

impl Remote {
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/mcp", self.port)
    }
}

impl Stage {
    pub async fn new() -> Self {
        static INSTALLED: OnceCell<PathBuf> = OnceCell::const_new();
        let kite = Kite::new().await;
        let installed = INSTALLED.get_or_init(|| install(kite.env["KITE_CACHE"].as_ref())).await;
        SCRIPTS.iter().for_each(|(name, text)| kite.write(&format!("mcp/{name}"), text));
        let folder = kite.path("mcp");
        for name in ["node_modules", "python"] {
            std::os::unix::fs::symlink(installed.join(name), folder.join(name)).unwrap();
        }
        kite.write(".env", format!("SERVER_TOKEN={TOKEN}\nOPENAI_API_KEY={}\n", Model::KEY));
        Self { kite, folder }
    }

    pub fn name_servers(&self, servers: Value) {
        let url = self.kite.model.base_url(model::Provider::OpenAi);
        let model = json!({ "provider": "openai", "model": Model::NAME, "api_key": "${OPENAI_API_KEY}", "base_url": url });
        self.kite.write(
            "kite.json",
            format!("{:#}", json!({ "models": { "default": model }, "mcpServers": servers })),
        );
    }

    /// The entry for `server.mjs` over stdio.
    pub async fn fixture(&self) -> Value {
        let env = json!({ "API_TOKEN": "${SERVER_TOKEN}", "JOURNAL": "journal" });
        json!({ "command": host().await.node(), "args": ["server.mjs"], "cwd": "mcp", "env": env })
    }

    pub async fn node(&self, arguments: &[&str]) -> Command {
        self.command(host().await.node(), arguments)
    }

    pub fn command(&self, program: &Path, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.folder).envs(&self.kite.env).kill_on_drop(true);
        command
    }

    /// Runs Node, and waits until it listens. With port 0 it takes any.
    pub async fn remote(&self, arguments: &[&str], port: u16) -> Remote {
        let mut node = self.node(arguments).await;
        // The harness takes whatever names the home for one of Kite's processes.
        node.env_remove("KITE_HOME");
        node.env("PORT", port.to_string()).env("API_TOKEN", TOKEN).env("JOURNAL", "journal");
        let mut process = node.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        loop {
            let line = tokio::time::timeout(DEADLINE, lines.next_line()).await.unwrap();
            if let Some(port) = line.unwrap().expect("it listens").strip_prefix("port ") {
                tokio::spawn(async move { while let Ok(Some(_)) = lines.next_line().await {} });
                return Remote { port: port.parse().unwrap(), process };
            }
        }
    }

    /// Waits until a server is in this state, and returns its entry in the status.
    pub async fn server(&self, name: &str, state: &str) -> Value {
        let wanted = json!({ "name": name, "state": state });
        let entry = |status: &Value| find(&status["mcp_servers"], &wanted);
        entry(&self.kite.wait_for_status(|status| !entry(status).is_null()).await)
    }

    /// Waits until the owner has this tool.
    pub async fn tool(&self, name: &str) {
        eventually(async || {
            let listed = self.kite.run(&["tool"]).await;
            listed.split_whitespace().any(|word| word == name).then_some(()).ok_or(listed)
        })
        .await;
    }

    /// Waits until `server.mjs` has noted this many lines, and returns them.
    pub async fn journal(&self, count: usize) -> Vec<String> {
        eventually(async || {
            let text = fs::read_to_string(self.folder.join("journal")).unwrap_or_default();
            let lines: Vec<_> = text.lines().map(String::from).collect();
            if lines.len() >= count { Ok(lines) } else { Err(lines) }
        })
        .await
    }
}

/// With the test's own environment, which names the registries.
async fn install(cache: &Path) -> PathBuf {
    let python = Command::new("python3").arg("--version").output().await.unwrap().stdout;
    let mut key = DefaultHasher::new();
    (PACKAGES, REQUIREMENTS, python).hash(&mut key);
    let kept = cache.join(format!("mcp-packages-{:x}", key.finish()));
    if kept.exists() {
        return kept;
    }
    let fresh = TempDir::with_prefix_in("mcp-", cache).unwrap();
    fs::write(fresh.path().join("package.json"), PACKAGES).unwrap();
    let run = async |command: &mut Command| {
        let output = command.current_dir(&fresh).kill_on_drop(true).output().await.unwrap();
        assert!(
            output.status.success(),
            "{command:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
    };
    run(host().await.npm().args(["install", "--ignore-scripts"])).await;
    run(Command::new("python3").args(["-m", "venv", "python"])).await;
    let pip = ["-m", "pip", "install", REQUIREMENTS.trim()];
    run(Command::new(fresh.path().join("python/bin/python")).args(pip)).await;
    // Another run may have been quicker.
    fs::rename(&fresh, &kept).ok();
    kept
}
