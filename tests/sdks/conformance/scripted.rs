//! The fixture's own command, run against a scripted kernel. That shows the order of its frames
//! and its exit status, and can make the calls that a real kernel would never pass on.

use std::fs;
use std::process::Stdio;

use futures_util::{SinkExt, StreamExt};
use kite_harness::{Terminal, assert_has, eventually};
use kite_protocol::ErrorCode;
use kite_standins::DEADLINE;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::process::{Child, Command};
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;

use super::rig::{Rig, get, members};

/// As the launcher ran it, but with a data folder of its own.
async fn command(rig: &Rig, data: &TempDir) -> Command {
    let process = format!("/proc/{}", rig.pid("fixture").await);
    let read = |name| fs::read_to_string(format!("{process}/{name}")).unwrap();
    let (line, environment) = (read("cmdline"), read("environ"));
    let mut words = line.split_terminator('\0');
    let mut command = Command::new(words.next().unwrap());
    command.args(words).current_dir(fs::read_link(format!("{process}/cwd")).unwrap());
    command.env_clear().envs(environment.split('\0').filter_map(|it| it.split_once('=')));
    command.env("KITE_MODULE_DATA", data.path()).kill_on_drop(true);
    command
}

struct Kernel(WebSocketStream<TcpStream>);

impl Kernel {
    /// Gives the module a boot line, and waits for it to connect.
    async fn boot(module: &mut Child) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let boot = json!({ "token": "t", "kernel_port": port, "module_id": "fixture" });
        let lines = format!("{boot}\n{}\n", json!({ "kite": "kernel_port", "kernel_port": port }));
        module.stdin.as_mut().unwrap().write_all(lines.as_bytes()).await.unwrap();
        let (stream, _) = timeout(DEADLINE, listener.accept()).await.unwrap().unwrap();
        Self(tokio_tungstenite::accept_async(stream).await.unwrap())
    }

    async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let _ = self.0.send(message.to_string().into()).await;
    }

    /// Answers requests until one frame is `wanted`, or the module leaves. Returns them all.
    async fn until(&mut self, wanted: impl Fn(&Value) -> bool) -> Vec<Value> {
        let mut frames = Vec::new();
        while let Some(Ok(frame)) = timeout(DEADLINE, self.0.next()).await.unwrap() {
            let Ok(frame) = serde_json::from_slice::<Value>(&frame.into_data()) else { continue };
            frames.push(frame.clone());
            if wanted(&frame) {
                break;
            }
            self.answer(&frame).await;
        }
        frames
    }

    async fn answer(&mut self, frame: &Value) {
        if frame["method"].is_string() {
            self.send(json!({ "id": frame["id"], "result": {} })).await;
        }
    }

    /// Checks the order of a module's first requests, and returns its registration.
    async fn admit(&mut self) -> Value {
        let mut frames = self.until(|it| it["method"] == "event.publish").await;
        let mut methods: Vec<_> = frames.iter().map(|it| it["method"].as_str().unwrap()).collect();
        methods[..2].sort_unstable();
        let expected = "event.subscribe launcher.load_settings registry.register event.publish";
        assert_eq!(methods.join(" "), expected);
        assert_eq!(frames[3]["params"]["event"], "module.ready");
        self.answer(&frames[3]).await;
        frames[2]["params"].take()
    }

    /// Makes a call as this kind of caller, and returns its error.
    async fn error_of(&mut self, method: &str, params: &Value, kind: &str) -> Value {
        let caller = json!({ "id": "kernel", "kind": kind });
        self.send(json!({ "id": "call", "method": method, "params": params, "caller": caller }))
            .await;
        self.until(|it| it["id"] == "call").await.pop().unwrap()["error"].take()
    }
}

async fn spawn(rig: &Rig, data: &TempDir) -> Child {
    piped(&mut command(rig, data).await)
}

fn piped(command: &mut Command) -> Child {
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
}

pub async fn the_kernel_is_joined_in_order_and_obeyed_alone(rig: &Rig) {
    let data = tempfile::tempdir().unwrap();
    let mut module = spawn(rig, &data).await;
    let mut kernel = Kernel::boot(&mut module).await;
    let url = kernel.admit().await["base_url"].take();

    let context = json!({
        "peer_identity": "ada", "agent_identity": "main", "role": "owner", "is_owner": true,
        "channel": "rpc", "workspace": data.path(),
    });
    let invocation = json!({ "args": { "a": 1, "b": 2 }, "context": context, "call_id": "c" });
    let send = |content: &str| {
        json!({
            "id": content, "channel": "fixture", "account": "default", "to": "1",
            "chat_type": "direct", "content": content, "parts_sent": 0,
        })
    };
    let action = json!({
        "channel": "fixture", "action": "pin", "params": {}, "is_owner": true, "folder": data.path(),
    });
    for (method, params, trusted) in [
        ("mirror", invocation.clone(), "kernel"),
        ("add", invocation, "kernel"),
        (
            "hooks.before_message_send",
            json!({ "data": { "content": "" }, "context": null }),
            "kernel",
        ),
        ("send", send("hi"), "kernel"),
        ("channel.act", action, "kernel"),
        ("apply_settings", json!({ "values": {} }), "launcher"),
    ] {
        for kind in ["kernel", "launcher", "module", "operator"] {
            let expected = (kind != trusted).then_some(ErrorCode::FORBIDDEN);
            let error = kernel.error_of(method, &params, kind).await;
            assert_eq!(error["code"], json!(expected), "{method} from a {kind}: {error}");
        }
    }
    for (content, retry) in [
        ("later", json!({ "retry": true })),
        ("after", json!({ "retry": true, "retry_after_ms": 50 })),
        ("never", json!({ "retry": false })),
    ] {
        assert_eq!(kernel.error_of("send", &send(content), "kernel").await["data"], retry);
    }

    for (source, id) in [("tester", "fixture"), ("launcher", "twin")] {
        let event = json!({
            "event_id": id, "event": "module.shutdown", "source": source, "timestamp": 0,
            "data": { "module_id": id },
        });
        kernel.send(json!({ "method": "event", "params": event })).await;
    }
    assert_eq!(kernel.error_of("echo", &json!({}), "module").await, Value::Null);

    drop(kernel);
    eventually(async || (get(&url, "/health").await.0 == 503).then_some(()).ok_or("well")).await;
    let mut kernel = Kernel::boot(&mut module).await;
    assert_eq!(kernel.admit().await["base_url"], url);
    drop(module.stdin.take());
    assert_stops_cleanly(module, kernel, data).await;

    for signal in [Signal::SIGTERM, Signal::SIGINT] {
        let data = tempfile::tempdir().unwrap();
        let mut module = spawn(rig, &data).await;
        let mut kernel = Kernel::boot(&mut module).await;
        kernel.admit().await;
        members(&data.path().join("notes.jsonl"), "life", 1).await;
        kill(Pid::from_raw(module.id().unwrap().cast_signed()), signal).unwrap();
        assert_stops_cleanly(module, kernel, data).await;
    }
}

async fn assert_stops_cleanly(module: Child, mut kernel: Kernel, data: TempDir) {
    let frames = kernel.until(|_| false).await;
    assert!(frames.iter().any(|it| it["method"] == "registry.deregister"), "{frames:?}");
    let output = timeout(DEADLINE, module.wait_with_output()).await.unwrap().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(members(&data.path().join("notes.jsonl"), "life", 0).await, ["started", "stopped"]);
}

pub async fn a_preferred_port_is_taken_and_failed_work_ends_it(rig: &Rig) {
    let data = tempfile::tempdir().unwrap();
    // Below the range that the system hands out, so that no other test's socket gets it meanwhile.
    let mut ports = (20_000 + rig.language as u16..30_000).step_by(3);
    let port = ports.find(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok());
    let port = port.unwrap().to_string();
    let mut module = piped(command(rig, &data).await.env("KITE_PREFERRED_PORT", &port));
    let mut kernel = Kernel::boot(&mut module).await;
    assert_eq!(kernel.admit().await["base_url"], format!("http://127.0.0.1:{port}"));

    kite_home::replace(&data.path().join("burst.json"), "not JSON").unwrap();
    kernel.until(|_| false).await;
    let output = timeout(DEADLINE, module.wait_with_output()).await.unwrap().unwrap();
    assert!(!output.status.success());
    assert_has(&String::from_utf8_lossy(&output.stderr), "background");
}

pub async fn a_start_that_cannot_work_says_why(rig: &Rig) {
    let data = tempfile::tempdir().unwrap();
    Terminal::run(command(rig, &data).await).sees("launcher").await;

    let mut module = spawn(rig, &data).await;
    let mut kernel = Kernel::boot(&mut module).await;
    let register = kernel.until(|it| it["method"] == "registry.register").await.pop().unwrap();
    let error = json!({ "code": ErrorCode::INVALID_PARAMS, "message": "that channel is taken" });
    kernel.send(json!({ "id": register["id"], "error": error })).await;
    kernel.until(|_| false).await;
    let output = timeout(DEADLINE, module.wait_with_output()).await.unwrap().unwrap();
    assert!(!output.status.success());
    assert_has(&String::from_utf8_lossy(&output.stderr), "that channel is taken");
}
