//! A call that goes wrong fails alone.

use std::fs;

use futures_util::future::join_all;
use kite_harness::{Kite, eventually};
use kite_protocol::ErrorCode;

use super::site::Site;
use super::{Caller, new_kite, write_module};

const LOOPS: [&str; 5] = [
    "for (;;) {}",
    "for (;;) await 0",
    "await new Promise(() => setInterval(() => {}, 10))",
    "(async () => { for (;;) await 0 })(); return 1",
    "/(a+)+$/.test('a'.repeat(60) + 'b')",
];
const HOGS: [&str; 7] = [
    "for (const all = []; ; ) all.push('x'.repeat(1e6).toUpperCase())",
    "for (const all = []; ; ) all.push(new Array(1e5).fill(1))",
    "for (let all = {}; ; ) all = { all }",
    "for (const all = []; ; ) all.push(new Uint8Array(1e7).fill(1))",
    "new ArrayBuffer(1e9)",
    "new WebAssembly.Memory({ initial: 20000 })",
    "for (const all = [], text = 'x'.repeat(1e6); ; ) all.push(new TextEncoder().encode(text))",
];

#[tokio::test]
async fn loops_hogs_and_stuck_promises_fail_alone() {
    let (mut kite, site, queue) = (new_kite().await, Site::start().await, Site::start().await);
    write_module(&kite, "brief", "sandbox: { timeout: 2 }");
    let hosts = [&site.host, &queue.host];
    let sandbox = format!("sandbox: {{ timeout: 100, memory_mb: 32, net: {hosts:?} }}");
    write_module(&kite, "small", &sandbox);
    kite.add_peer("telegram:1", "alice", "owner").await;
    kite.start().await;
    let (small, _link) = Caller::connect(&kite, "small").await;
    let brief = Caller { module: "brief", ..small.clone() };
    let pids = async || [pid_of(&kite, "brief").await, pid_of(&kite, "small").await];
    let at_first = pids().await;

    let stopped = "stopped after its 2 s; if it should take longer, raise `timeout` under `sandbox:` \
        in module.md (tools/brief_run/handler.js)";
    let loops = join_all(LOOPS.map(|code| brief.fails(code, ErrorCode::TIMEOUT, stopped)));
    assert_eq!(tokio::join!(biased; loops, brief.run("return 1")).1, 1);
    assert_eq!(brief.run("return 2").await, 2);

    let held = format!("return (await fetch('http://{}/held')).text()", site.host);
    let (bystander, ()) = tokio::join!(small.run(&held), async {
        visited(&site, 1).await;
        each_fault_fails_clearly(&small).await;
        site.open();
    });
    assert_eq!(bystander, "opened");

    // What a call leaves behind does not run, or fail, in the next.
    small.run("setInterval(() => { globalThis.late = true }, 1)").await;
    let _ = small.try_run("Promise.reject(new Error('late'))").await;
    let later =
        "await new Promise((done) => setTimeout(done, 20)); return globalThis.late ?? 'none'";
    assert_eq!(small.run(later).await, "none");

    // More calls than there are workers wait their turn, and hold up nobody else.
    let crowded = format!("await fetch('http://{}/held'); return", queue.host);
    let crowd = (0..20).map(async |n| assert_eq!(small.run(&format!("{crowded} {n}")).await, n));
    tokio::join!(join_all(crowd), async {
        visited(&queue, 8).await;
        assert_eq!(Caller { peer: "alice", ..small.clone() }.run("return 4").await, 4);
        queue.open();
    });
    assert_eq!(pids().await, at_first);
    eventually(async || {
        workers_of(at_first[1]).into_iter().find(|it| !is_confined(it)).map_or(Ok(()), Err)
    })
    .await;

    // Neither a call that is given up, nor a module that is killed, leaves a loop running.
    let spin = format!("fetch('http://{}/echo'); for (;;) {{}}", site.host);
    let spinning = async |visits| {
        let before = workers_of(at_first[1]);
        tokio::select! {
            ended = small.try_run(&spin) => panic!("{ended:?}"),
            () = visited(&site, visits) => before,
        }
    };
    let before = spinning(2).await;
    eventually(async || before.iter().find(|it| !is_alive(it)).ok_or("all are alive")).await;

    let killing = async {
        visited(&site, 3).await;
        let workers = workers_of(at_first[1]);
        kite.kill_module("small").await;
        eventually(async || workers.iter().find(|it| is_alive(it)).map_or(Ok(()), Err)).await;
    };
    tokio::join!(small.try_run(&spin), killing).0.unwrap_err();
    kite.stop().await;
}

async fn each_fault_fails_clearly(small: &Caller) {
    for code in HOGS {
        let error = small.try_run(code).await.unwrap_err();
        assert!(error.message.contains("more than its 32 MB of memory"), "{code}: {error}");
        assert_eq!(small.run("return new Uint8Array(1e7).fill(1).length").await, 10_000_000);
    }
    for (code, error) in [
        ("const down = () => down() + 1; down()", "RangeError: Maximum call stack size exceeded"),
        ("await new Promise(() => {})", "a promise that nothing is left to settle"),
        (
            "await new Promise(() => setTimeout(() => { throw new Error('in a timer') }))",
            "Error: in a timer",
        ),
        ("await Deno.readTextFile('module.md')", "PermissionDenied: cannot read "),
    ] {
        small.fails(code, ErrorCode::FAILED, error).await;
        assert_eq!(small.run("return 3").await, 3);
    }
}

async fn visited(site: &Site, times: usize) {
    eventually(async || (site.visits() == times).then_some(()).ok_or(site.visits())).await;
}

async fn pid_of(kite: &Kite, module: &str) -> u64 {
    kite.module(module).await["pid"].as_u64().unwrap()
}

fn workers_of(module: u64) -> Vec<String> {
    let threads = fs::read_dir(format!("/proc/{module}/task")).unwrap().flatten();
    let lists =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    let lists: String = lists.collect();
    lists.split_whitespace().map(str::to_owned).filter(|it| is_alive(it)).collect()
}

fn is_confined(pid: &str) -> bool {
    let read = |name| fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap_or_default();
    let limits = read("limits");
    read("status").contains("CapPrm:\t0000000000000000")
        && read("status").contains("Seccomp:\t2")
        && !read("environ").contains("KITE")
        && limits.lines().any(|it| it.starts_with("Max data size") && !it.contains("unlimited"))
}

fn is_alive(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}
