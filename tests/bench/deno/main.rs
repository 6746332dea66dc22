//! What a call to a sandboxed handler costs. `docs/deno.md` has the figures.

#![expect(clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

#[path = "../gateway/usage.rs"]
#[expect(dead_code, reason = "the gateway's benchmark uses the rest")]
mod usage;

use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use kite_harness::Kite;
use kite_sdk::Router;
use nix::unistd::Pid;
use serde_json::{Value, json};

use self::usage::Usage;

const CALLS: usize = 5000;
const AT_ONCE: usize = 32;
const NEWCOMERS: usize = 20;
/// Long enough for a spare worker to start.
const PAUSE: Duration = Duration::from_millis(500);
const HANDLER: &str =
    "export const execute = ({ read }) => read ? Deno.readTextFile('hi.txt') : 'hi';";

#[tokio::main(flavor = "current_thread")]
async fn main() {
    if !std::env::args().any(|argument| argument == "--bench") {
        return eprintln!("This benchmark runs only under `cargo bench`.");
    }
    let kite = kite_with_module().await;
    let (client, _link) = kite.connect(Router::new()).await;
    let call = async |peer: &str, read: bool| {
        let params = json!({ "args": { "read": read }, "context": { "peer_identity": peer } });
        assert_eq!(client.call_method::<Value>("box.hi", &params).await.unwrap(), "hi");
    };

    println!("| | |\n|---|--:|");
    time("A restart of the module, and its first call", 9, PAUSE, async |_| {
        kite.run(&["restart", "box"]).await;
        call("operator", false).await;
    })
    .await;
    memory(&kite, "with one caller").await;
    time("A call", CALLS, Duration::ZERO, async |_| call("operator", false).await).await;
    time("A call that reads a file", CALLS, Duration::ZERO, async |_| call("operator", true).await)
        .await;

    let began = Instant::now();
    stream::iter(0..CALLS * 4).for_each_concurrent(AT_ONCE, |_| call("operator", false)).await;
    let rate = (CALLS * 4) as f64 / began.elapsed().as_secs_f64();
    println!("| Calls a second, {AT_ONCE} at once | {rate:.0} |");

    let first_call = async |n| call(&format!("p{n}"), false).await;
    time("A caller's first call", NEWCOMERS, PAUSE, first_call).await;
    time("The same, with no pause between callers", NEWCOMERS, Duration::ZERO, first_call).await;
    memory(&kite, "with every worker").await;
}

async fn kite_with_module() -> Kite {
    let mut kite = Kite::new().await;
    for (file, text) in [
        ("module.md", "---\nruntime: deno\nsandbox: { read: [hi.txt] }\n---\n"),
        ("tools/hi/tool.md", "---\ndescription: Hi.\nparameters: { read: boolean }\n---\n"),
        ("tools/hi/handler.js", HANDLER),
        ("hi.txt", "hi"),
    ] {
        kite.write(&format!("extensions/services/box/{file}"), text);
    }
    for n in 0..NEWCOMERS {
        kite.add_peer(&format!("sms:{n}"), &format!("p{n}"), "owner").await;
    }
    kite.start().await;
    kite
}

async fn time(name: &str, count: usize, pause: Duration, step: impl AsyncFn(usize)) {
    let mut times = Vec::new();
    for n in 0..count {
        std::thread::sleep(pause);
        let began = Instant::now();
        step(n).await;
        times.push(began.elapsed());
    }
    times.sort();
    println!("| {name}, median | {:.2} ms |", times[count / 2].as_secs_f64() * 1e3);
}

async fn memory(kite: &Kite, when: &str) {
    tokio::time::sleep(PAUSE).await;
    let pid = kite.module("box").await["pid"].as_i64().unwrap();
    let Usage { processes, megabytes, .. } =
        Usage::of_tree(Pid::from_raw(pid.try_into().unwrap())).unwrap();
    println!("| Memory (PSS) {when}: {processes} processes | {megabytes:.0} MB |");
}
