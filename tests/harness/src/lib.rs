//! A home, the `kite` command, and ways to wait on both.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod channel;
mod command;
mod plugins;
mod processes;
mod provider;
mod registries;
mod terminal;

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use kite_home::Home;
use kite_plugin_host::{Dialect, Host};
use kite_protocol::boot::{Credentials, Token};
use kite_sdk::{Client, Link, Router};
use kite_standins::model::{Reply, Request};
use kite_standins::{DEADLINE, Model};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::{Child, Command};
use tokio::sync::OnceCell;

pub use self::channel::Channel;
pub use self::command::Output;
pub use self::provider::Provider;
pub use self::terminal::Terminal;

pub const BRIDGE_CONFIG: &str = "extensions/channels/clawdbot-bridge/config.json";
const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(300);

/// Retries until `attempt` is `Ok`. At the deadline it panics with the last `Err`.
pub async fn eventually<T, E: Debug>(attempt: impl AsyncFnMut() -> Result<T, E>) -> T {
    within(DEADLINE, attempt).await
}

async fn within<T, E: Debug>(time: Duration, mut attempt: impl AsyncFnMut() -> Result<T, E>) -> T {
    let began = Instant::now();
    loop {
        match attempt().await {
            Ok(value) => return value,
            Err(seen) => assert!(began.elapsed() < time, "still waiting; last saw {seen:#?}"),
        }
        // An attempt may start a process, and must leave the cores to what is awaited.
        let pause = began.elapsed() / 4;
        tokio::time::sleep(pause.clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

/// What the person wrote last. In a group it reaches the model inside a line of JSON.
pub fn question(request: &Request) -> String {
    let last = request.last_user_text();
    let in_group = serde_json::from_str::<Value>(last.lines().last().unwrap_or_default());
    in_group.ok().as_ref().and_then(|line| line["text"].as_str()).unwrap_or(last).to_owned()
}

/// A model that calls `message` with the JSON after `do `, and answers with the result.
pub fn obey(request: &Request) -> Reply {
    let question = question(request);
    match (question.rsplit_once("do "), request.results().first()) {
        (Some(_), Some(result)) => Reply::text(format!("did: {result:.900}")),
        (Some((_, args)), None) => Reply::calls([("message", serde_json::from_str(args).unwrap())]),
        (None, _) => Reply::text(format!("echo: {question}")),
    }
}

pub fn binary() -> PathBuf {
    std::env::var_os("CARGO_BIN_EXE_kite").expect("cargo sets it for kite-cli's tests").into()
}

/// `target/tmp`.
fn scratch() -> PathBuf {
    binary().ancestors().nth(2).unwrap().join("tmp")
}

fn cache() -> PathBuf {
    scratch().join("cache")
}

/// The first run fetches it, with this process's registry settings. `kite` itself gets none.
pub async fn host() -> &'static Host {
    host_of(Dialect::OpenClaw).await
}

/// As [`host`], for either.
pub async fn host_of(dialect: Dialect) -> &'static Host {
    static HOSTS: [OnceCell<Host>; 2] = [const { OnceCell::const_new() }; 2];
    let fetch = async || kite_plugin_host::provision(&cache(), dialect, |_| {}).await.unwrap();
    HOSTS[dialect as usize].get_or_init(fetch).await
}

/// One home with a model of its own. Dropping it kills whatever still runs there.
pub struct Kite {
    pub model: Model,
    /// All of the environment that `kite` gets.
    pub env: BTreeMap<String, String>,
    launcher: Option<Child>,
    folder: TempDir,
}

impl Kite {
    /// A home that does not exist yet, at a path that needs quoting.
    pub async fn without_home() -> Self {
        host().await;
        let folder = TempDir::with_prefix_in("home-", scratch()).unwrap();
        let text = |path: &Path| path.to_str().unwrap().to_owned();
        let env = [
            ("PATH", std::env::var("PATH").unwrap()),
            ("HOME", text(folder.path())),
            ("KITE_HOME", text(&folder.path().join("my kite"))),
            ("KITE_CACHE", text(&cache())),
        ];
        let env = env.map(|(name, value)| (name.to_owned(), value)).into();
        Self { model: Model::start().await, env, launcher: None, folder }
    }

    /// A home that is set up with the model, and no bot.
    pub async fn new() -> Self {
        let kite = Self::without_home().await;
        let mut setup = kite.command(&["setup", "--yes"]);
        setup.env("OPENAI_BASE_URL", kite.model.base_url(kite_standins::model::Provider::OpenAi));
        setup.env("OPENAI_API_KEY", Model::KEY).env("KITE_MODEL", Model::NAME);
        Output::of(setup, "").await.success();
        kite
    }

    pub async fn running() -> Self {
        let mut kite = Self::new().await;
        kite.start().await;
        kite
    }

    pub fn home(&self) -> Home {
        Home::at(&self.env["KITE_HOME"])
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home().root().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Saves as editors do, in one step.
    pub fn write(&self, name: &str, text: impl ToString) {
        kite_home::replace(&self.path(name), &text.to_string()).unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(binary());
        command.args(arguments).env_clear().envs(&self.env);
        command.current_dir(self.folder.path()).stdin(Stdio::null()).kill_on_drop(true);
        command
    }

    /// Runs a command that must succeed, and returns its stdout.
    pub async fn run(&self, arguments: &[&str]) -> String {
        Output::of(self.command(arguments), "").await.success()
    }

    /// Runs a command that must fail, and returns its stderr.
    pub async fn fail(&self, arguments: &[&str]) -> String {
        Output::of(self.command(arguments), "").await.failure()
    }

    /// Repeats a command until it fails, and returns its stderr.
    pub async fn wait_for_failure(&self, arguments: &[&str]) -> String {
        eventually(async || {
            let output = Output::of(self.command(arguments), "").await;
            if output.succeeded { Err(output) } else { Ok(output.stderr) }
        })
        .await
    }

    pub async fn call(&self, method: &str, params: Value) -> Value {
        serde_json::from_str(&self.run(&["call", method, &params.to_string()]).await).unwrap()
    }

    /// The answers of `kite chat` to these lines.
    pub async fn chat(&self, lines: &str) -> String {
        Output::of(self.command(&["chat"]), lines).await.success()
    }

    pub async fn add_peer(&self, account: &str, id: &str, role: &str) {
        self.run(&["peers", "add", account, "--id", id, "--role", role]).await;
    }

    /// An operator's connection through the SDK.
    pub async fn connect(&self, router: Router) -> (Client, Link) {
        self.connect_as("operator", None, router).await
    }

    /// A connection with this id, and this token or else the operator's.
    pub async fn connect_as(
        &self,
        id: &str,
        token: Option<&str>,
        router: Router,
    ) -> (Client, Link) {
        let operator: Credentials = serde_json::from_str(&self.read("run/operator.json")).unwrap();
        let token = token.map_or(operator.token, |token| Token(token.trim().into()));
        let credentials = Credentials { token, module_id: id.parse().unwrap(), ..operator };
        let client = Client::new();
        let link = client.connect(&credentials, router).await.unwrap();
        (client, link)
    }

    /// Starts Kite, and waits until its modules have come as far as they can.
    pub async fn start(&mut self) {
        self.spawn();
        self.wait_for_output("Kite is running").await;
    }

    /// As [`Self::start`], with the time that installs and builds take while the cache is empty.
    pub async fn start_and_install(&mut self) {
        self.spawn();
        let running = async || self.output().find("Kite is running").ok_or_else(|| self.output());
        within(10 * DEADLINE, running).await;
    }

    pub fn spawn(&mut self) {
        let terminal = fs::File::create(self.folder.path().join("terminal")).unwrap();
        let mut start = self.command(&["start"]);
        start.stdout(terminal.try_clone().unwrap()).stderr(terminal);
        self.launcher = Some(start.spawn().unwrap());
    }

    /// What the latest start has printed.
    pub fn output(&self) -> String {
        fs::read_to_string(self.folder.path().join("terminal")).unwrap_or_default()
    }

    /// Waits for a line that holds `part`, and returns it.
    pub async fn wait_for_output(&self, part: &str) -> String {
        eventually(async || {
            let output = self.output();
            output.lines().find(|line| line.contains(part)).map(str::to_owned).ok_or(output.clone())
        })
        .await
    }

    /// Waits until `kite status --json` holds, and returns it.
    pub async fn wait_for_status(&self, holds: impl Fn(&Value) -> bool) -> Value {
        eventually(async || {
            let output = Output::of(self.command(&["status", "--json"]), "").await;
            serde_json::from_str(&output.stdout).ok().filter(&holds).ok_or(output)
        })
        .await
    }

    pub async fn status(&self) -> Value {
        self.wait_for_status(|_| true).await
    }

    /// Waits until a module's entry in the status holds, and returns it.
    pub async fn wait_for_module(&self, id: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let entry = |status: &Value| find(&status["modules"], &json!({ "id": id }));
        entry(&self.wait_for_status(|status| holds(&entry(status))).await)
    }

    pub async fn module(&self, id: &str) -> Value {
        self.wait_for_module(id, |_| true).await
    }

    /// Waits until a bot account is in this state, and returns its entry in the status.
    pub async fn wait_for_account(&self, channel: &str, account: &str, state: &str) -> Value {
        let wanted = json!({ "channel": channel, "account": account, "state": state });
        let entry = |status: &Value| find(&status["channels"], &wanted);
        entry(&self.wait_for_status(|status| !entry(status).is_null()).await)
    }

    /// Waits until there is a bot account, and all are connected.
    pub async fn wait_until_connected(&self) {
        let all_connected = |status: &Value| {
            let accounts = status["channels"].as_array().unwrap();
            !accounts.is_empty() && accounts.iter().all(|it| it["state"] == "connected")
        };
        self.wait_for_status(all_connected).await;
    }

    /// Waits until every message has been answered and every reply sent.
    pub async fn wait_until_idle(&self) {
        self.wait_for_status(|status| status["inbox"] == 0 && status["outbox"] == 0).await;
    }

    /// Stops Kite, and checks that nothing is left.
    pub async fn stop(&mut self) {
        self.run(&["stop"]).await;
        assert_eq!(self.processes(), []);
        assert!(self.launcher.take().unwrap().wait().await.unwrap().success());
    }

    /// Signals the launcher alone, and returns whether it then exited with success.
    pub async fn signal_launcher(&mut self, signal: Signal) -> bool {
        let mut launcher = self.launcher.take().unwrap();
        kill(Pid::from_raw(launcher.id().unwrap().cast_signed()), signal).unwrap();
        launcher.wait().await.unwrap().success()
    }

    /// Sends SIGKILL to one module's own process.
    pub async fn kill_module(&self, id: &str) {
        let pid = self.module(id).await["pid"].as_i64().unwrap();
        kill(Pid::from_raw(pid.try_into().unwrap()), Signal::SIGKILL).unwrap();
    }

    /// Ends every process at one instant, as a power cut would.
    pub async fn crash(&mut self) {
        self.signal_all(Signal::SIGSTOP);
        self.signal_all(Signal::SIGKILL);
        self.launcher.take().unwrap().wait().await.unwrap();
        eventually(async || self.processes().is_empty().then_some(()).ok_or("processes")).await;
    }

    /// The launcher, and all that it started or that has outlived it.
    pub fn processes(&self) -> Vec<Pid> {
        processes::of_home(self.home().root())
    }

    fn signal_all(&self, signal: Signal) {
        for pid in self.processes() {
            let _ = kill(pid, signal);
        }
    }
}

impl Drop for Kite {
    fn drop(&mut self) {
        self.signal_all(Signal::SIGSTOP);
        self.signal_all(Signal::SIGKILL);
        if std::thread::panicking() {
            let logs = self.command(&["logs", "-n", "60"]).into_std().output();
            let logs = logs.map(|it| String::from_utf8_lossy(&it.stdout).into_owned());
            eprintln!(
                "Kite printed:\n{}\nIts logs end:\n{}",
                self.output(),
                logs.unwrap_or_default()
            );
        }
    }
}

/// The first item of a list that has all of `wanted`'s members, or null.
pub fn find(list: &Value, wanted: &Value) -> Value {
    let matches =
        |item: &&Value| wanted.as_object().unwrap().iter().all(|(key, it)| item[key] == *it);
    list.as_array().into_iter().flatten().find(matches).cloned().unwrap_or_default()
}
