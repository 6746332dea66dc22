//! What Kite adds to an MCP call, in each direction. `docs/mcp.md` gives the method.

#![expect(clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

#[path = "../../sdks/mcp/stage.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod stage;
#[path = "../../sdks/mcp/wire.rs"]
mod wire;

use std::time::Instant;

use kite_sdk::Router;
use serde_json::{Value, json};

use crate::stage::Stage;
use crate::wire::Client;

const CALLS: usize = 1000;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    if !std::env::args().any(|argument| argument == "--bench") {
        return eprintln!("This benchmark runs only under `cargo bench`.");
    }
    for tools in [5, 1000] {
        println!("\n| {tools} tools on each server | Median | 99th percentile |\n|---|--:|--:|");
        measure(tools).await;
    }
}

async fn measure(tools: usize) {
    let mut stage = Stage::new().await;
    let only_echoes = format!("--echoes={tools}");
    let remote = stage.remote(&["server.mjs", &only_echoes], 0).await;
    let mut near = stage.fixture().await;
    near["args"] = json!(["server.mjs", only_echoes]);
    let headers = json!({ "Authorization": "Bearer ${SERVER_TOKEN}" });
    let far = json!({ "url": format!("{}/", remote.url()), "headers": headers });
    stage.name_servers(json!({ "near": near, "far": far }));
    stage.kite.start().await;
    stage.tool("near__echo_0").await;
    stage.tool("far__echo_0").await;
    let (kite, args) = (&stage.kite, json!({ "message": "hi" }));
    let check = |result: &Value| assert_eq!(result["content"][0]["text"], "hi", "{result}");

    let mut direct = Client::open(stage.node(&["server.mjs", &only_echoes]).await).await;
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    time("The stdio server, without Kite", CALLS, async |n| {
        let call =
            json!({ "name": format!("echo_{}", n % tools), "arguments": args, "_meta": meta });
        check(&direct.ask("tools/call", call).await["result"]);
    })
    .await;

    let (operator, _link) = kite.connect(Router::new()).await;
    let context = json!({ "peer_identity": "operator" });
    for (server, row) in [("near", "RPC to the stdio server"), ("far", "RPC to the HTTP server")] {
        time(row, CALLS, async |n| {
            let name = format!("{server}__echo_{}", n % tools);
            let call = json!({ "name": name, "args": args, "context": context });
            check(&operator.call_method("tool.call", &call).await.unwrap());
        })
        .await;
    }

    let mut client = Client::open(kite.command(&["mcp"])).await;
    time("`kite mcp` to `ls`", CALLS, async |_| drop(client.call("ls", json!({})).await.unwrap()))
        .await;
    time("`kite mcp` to the stdio server", CALLS, async |n| {
        let name = format!("near__echo_{}", n % tools);
        assert_eq!(client.call(&name, args.clone()).await.unwrap(), "hi");
    })
    .await;
    time("`kite mcp`, `tools/list`", CALLS / 20, async |_| {
        let listed = client.ask("tools/list", json!({})).await;
        assert!(listed["result"]["tools"].as_array().unwrap().len() > 2 * tools);
    })
    .await;

    let module = megabytes(&kite.module("mcp").await["pid"].to_string());
    let offering = megabytes(&client.process.id().unwrap().to_string());
    println!("\nPSS: the module has {module:.1} MB, and `kite mcp` {offering:.1} MB.");
}

fn megabytes(pid: &str) -> f64 {
    let usage = std::fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).unwrap();
    let line = usage.lines().find_map(|line| line.strip_prefix("Pss:")).unwrap();
    line.trim().trim_end_matches(" kB").parse::<f64>().unwrap() / 1024.0
}

async fn time(name: &str, count: usize, mut step: impl AsyncFnMut(usize)) {
    let mut times = Vec::new();
    for n in 0..count {
        let began = Instant::now();
        step(n).await;
        times.push(began.elapsed().as_secs_f64() * 1e3);
    }
    times.sort_by(f64::total_cmp);
    println!("| {name} | {:.2} ms | {:.2} ms |", times[count / 2], times[count * 99 / 100]);
}
