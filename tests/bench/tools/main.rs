//! What the gate and the bridge add to a plugin tool's call. `docs/benchmarks.md` gives the method.

#![expect(clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use kite_harness::{Channel, Kite};
use kite_sdk::{Client, Router};
use kite_standins::model::Reply;
use serde_json::{Value, json};

const TOOLS: usize = 500;
const PEERS: usize = 10_000;
const CALLS: usize = 10_000;
const AT_ONCE: usize = 32;
const BRIDGE: &str = "extensions/services/clawdbot-skills";

#[tokio::main(flavor = "current_thread")]
async fn main() {
    if !std::env::args().any(|argument| argument == "--bench") {
        return eprintln!("This benchmark runs only under `cargo bench`.");
    }
    let kite = crowded_kite().await;
    let (client, _link) = kite.connect(Router::new()).await;
    add_peers(&client).await;

    #[expect(deprecated, reason = "ring is what Kite itself uses")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    let url = kite.status().await["tools_url"].as_str().unwrap().to_owned();
    let token = kite.run(&["token"]).await;
    let by_rpc = async |n, text: &str| {
        let (tool, params) = call(n, text);
        check(client.call_method(&format!("clawdbot-skills.{tool}"), &params).await.unwrap(), text);
    };
    let by_http = async |n, text: &str| {
        let (tool, params) = call(n, text);
        let request = http.post(format!("{url}/tools/{tool}")).bearer_auth(token.trim());
        check(request.json(&params).send().await.unwrap().json().await.unwrap(), text);
    };

    println!("| {TOOLS} tools, {PEERS} peers | Median | 99th percentile |\n|---|--:|--:|");
    time("RPC, each peer's first call", CALLS, async |n| by_rpc(n, "hi").await).await;
    time("RPC", CALLS, async |n| by_rpc(n, "hi").await).await;
    time("HTTP", CALLS, async |n| by_http(n, "hi").await).await;
    let long = "风筝 kite\n".repeat(100_000 / 12);
    time("RPC, 100 KB each way", CALLS / 10, async |n| by_rpc(n, &long).await).await;
    time("HTTP, 100 KB each way", CALLS / 10, async |n| by_http(n, &long).await).await;
    time("`tool.list`", CALLS / 50, async |n| {
        let listed: Value = client.call_method("tool.list", &call(n, "").1).await.unwrap();
        assert!(listed["tools"].as_array().unwrap().len() >= TOOLS);
    })
    .await;
    time("`kite tool`", CALLS / 100, async |_| {
        assert_eq!(kite.run(&["tool", "echo_1", r#"{"text":"hi"}"#]).await, "hi\n");
    })
    .await;
    time_turns(&kite).await;

    let began = Instant::now();
    stream::iter(0..CALLS).for_each_concurrent(AT_ONCE, |n| by_rpc(n, "hi")).await;
    let rate = CALLS as f64 / began.elapsed().as_secs_f64();
    println!("\nWith {AT_ONCE} at once, RPC makes {rate:.0} calls a second.");
}

async fn crowded_kite() -> Kite {
    let mut kite = Kite::new().await;
    let manifest = json!({ "name": "echo", "openclaw": { "extensions": ["./plugin.mjs"] } });
    kite.write(&format!("{BRIDGE}/package.json"), json!({ "dependencies": { "echo": "*" } }));
    kite.write(&format!("{BRIDGE}/node_modules/echo/package.json"), manifest);
    kite.write(&format!("{BRIDGE}/node_modules/echo/plugin.mjs"), include_str!("plugin.mjs"));
    let rules = json!([{ "role": "member", "allow": ["plugin:echo"], "deny": ["group:runtime"] }]);
    kite.write("agents/main/switches.json", json!({ "rules": rules }));
    for peer in (0..PEERS).step_by(10) {
        kite.write(&format!("peers/p{peer}/switches.json"), json!({ "deny": ["web_*"] }));
    }
    kite.start().await;
    kite
}

async fn add_peers(client: &Client) {
    for batch in Vec::from_iter(0..PEERS).chunks(500) {
        join_all(batch.iter().map(async |n| {
            let peer = json!({ "account": format!("sms:{n}"), "id": format!("p{n}") });
            client.call_method::<Value>("identity.add", &peer).await.unwrap()
        }))
        .await;
    }
}

async fn time_turns(kite: &Kite) {
    let sms = Channel::open(kite, "sms").await;
    kite.model.answer_with(|request| match request.results().as_slice() {
        [] => Reply::calls([("echo_1", json!({ "text": "hi" }))]),
        results => Reply::text(results.concat()),
    });
    let turn = async |n: usize| assert_eq!(sms.ask(&n.to_string(), "go").await, "hi");
    time("A chat turn with one call", CALLS / 100, turn).await;
}

/// Goes through all the tools and peers, in an order that no cache gains from.
fn call(n: usize, text: &str) -> (String, Value) {
    let context = json!({ "peer_identity": format!("p{}", n * 7919 % PEERS) });
    (format!("echo_{}", n * 131 % TOOLS), json!({ "args": { "text": text }, "context": context }))
}

fn check(result: Value, text: &str) {
    assert_eq!(result["content"][0]["text"], text, "{result}");
}

async fn time(name: &str, count: usize, step: impl AsyncFn(usize)) {
    let mut times = Vec::new();
    for n in 0..count {
        let began = Instant::now();
        step(n).await;
        times.push(began.elapsed());
    }
    times.sort();
    let shown = |time: Duration| format!("{:.2} ms", time.as_secs_f64() * 1e3);
    println!("| {name} | {} | {} |", shown(times[count / 2]), shown(times[count * 99 / 100]));
}
