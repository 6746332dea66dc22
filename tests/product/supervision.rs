//! Restarts and stops.

use kite_harness::{Kite, assert_has};
use nix::sys::signal::Signal;
use serde_json::json;

use crate::fixture::add_module;

const STUBBORN: &str = "launch: {env: {STUBBORN: 1}}";

#[tokio::test]
async fn a_module_that_exits_comes_back_as_its_restart_key_says() {
    let mut kite = Kite::new().await;
    let cases = [
        ("always", 0, "running"),
        ("on-failure", 1, "running"),
        ("on-failure", 0, "stopped"),
        ("never", 1, "failed"),
    ];
    for (policy, code, _) in cases {
        add_module(&kite, &format!("{policy}-{code}"), &format!("restart: {policy}"));
    }
    kite.start().await;

    for (policy, code, state) in cases {
        let id = format!("{policy}-{code}");
        let before = kite.module(&id).await;
        kite.fail(&["call", &format!("{id}.exit"), &json!({ "code": code }).to_string()]).await;
        let after = kite
            .wait_for_module(&id, |it| it["pid"] != before["pid"] && it["state"] == state)
            .await;
        assert_eq!(after["restarts"], u32::from(state == "running"));
    }
}

#[tokio::test]
async fn a_module_that_keeps_crashing_is_named_once_with_its_error() {
    let mut kite = Kite::new().await;
    add_module(&kite, "crasher", "launch: {env: {CRASH: 1}}");
    kite.start().await;
    kite.wait_for_module("crasher", |it| it["restarts"].as_u64() >= Some(3)).await;
    assert_eq!(kite.output().matches("ValueError: a fault of its own").count(), 1);
    assert_has(&kite.fail(&["restart", "crasher"]).await, "a fault of its own");
}

#[tokio::test]
async fn after_a_kernel_crash_modules_reconnect_or_are_restarted() {
    let mut kite = Kite::new().await;
    add_module(&kite, "loyal", "launch: {env: {RECONNECT: 1}}");
    add_module(&kite, "deaf", "");
    add_module(&kite, "by-env", "launch: {boot_stdin: false}");
    kite.start().await;
    assert_eq!(kite.chat("before").await, "echo: before\n");

    kite.kill_module("kernel").await;
    for id in ["kernel", "deaf", "by-env"] {
        kite.wait_for_module(id, |it| it["restarts"] == 1 && it["state"] == "running").await;
    }
    for id in ["loyal", "conversation"] {
        assert_eq!(kite.wait_for_module(id, |it| it["state"] == "running").await["restarts"], 0);
    }
    assert_eq!(kite.chat("after").await, "echo: after\n");
    assert_eq!(kite.model.requests().all()[1].user_texts(), ["before", "after"]);
    kite.stop().await;
}

#[tokio::test]
async fn a_stop_leaves_nothing_of_a_module_that_ignores_sigterm_and_has_children() {
    let mut kite = Kite::new().await;
    add_module(&kite, "stubborn", STUBBORN);
    kite.start().await;
    let with_it = kite.processes().len();
    kite.run(&["stop", "stubborn"]).await;
    assert_eq!(kite.processes().len(), with_it - 3);

    kite.run(&["restart", "stubborn"]).await;
    assert!(kite.signal_launcher(Signal::SIGINT).await);
    assert_eq!(kite.processes(), []);
}

#[tokio::test]
async fn the_next_start_ends_what_a_killed_launcher_left() {
    let mut kite = Kite::new().await;
    add_module(&kite, "stubborn", STUBBORN);
    kite.start().await;
    let before = kite.processes();
    kite.signal_launcher(Signal::SIGKILL).await;
    kite.start().await;
    assert!(kite.processes().iter().all(|pid| !before.contains(pid)));
}

#[tokio::test]
async fn a_second_kite_refuses_and_a_restart_replaces_every_module() {
    let mut kite = Kite::running().await;
    let before = kite.status().await;
    assert_has(&kite.fail(&["start"]).await, "already running");
    assert_eq!(kite.status().await, before);

    kite.run(&["restart"]).await;
    let after = kite.status().await;
    for (before, after) in
        before["modules"].as_array().unwrap().iter().zip(after["modules"].as_array().unwrap())
    {
        assert!(after["state"] == "running" && after["pid"] != before["pid"], "{after}");
    }
    kite.stop().await;
}

#[tokio::test]
async fn a_kernel_that_cannot_start_ends_kite_with_the_cause() {
    let kite = Kite::new().await;
    kite.write("data/kernel.db", "not a database, but long enough to have been one".repeat(9));
    assert_has(&kite.fail(&["start"]).await, "kernel.db");
    assert_eq!(kite.processes(), []);
}
