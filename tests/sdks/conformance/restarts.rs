//! Crashes and stops. The twin is a second copy of the fixture, and hears the first one's events.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use kite_harness::{assert_has, eventually};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use super::calls::relay;
use super::rig::{Rig, Tester};

/// More than an outbox has in flight.
const BURST: usize = 1500;

/// Freezes the kernel, and leaves a burst of events that it has not acknowledged.
async fn strand_events(rig: &Rig, event: &str) -> Pid {
    let (kernel, data) = (rig.pid("kernel").await, rig.data("fixture"));
    kill(kernel, Signal::SIGSTOP).unwrap();
    let order = json!({ "event": event, "count": BURST }).to_string();
    kite_home::replace(&data.join("burst.json"), &order).unwrap();
    wait_for_text(&data.join("outbox.jsonl"), event, BURST).await;
    kernel
}

/// A new event queues behind the replay, so once that is heard no repeat is still to come.
async fn assert_heard_once_and_in_order(rig: &Rig, event: &str) {
    let last = format!("the last {event}");
    rig.call("fixture.publish", json!({ "event": event, "data": last })).await;
    wait_for_text(&rig.data("twin").join("notes.jsonl"), &last, 1).await;
    let notes = rig.notes("twin", "all", 0).await.into_iter().filter(|it| it["event"] == event);
    let heard: Vec<_> = notes.map(|mut it| it["data"].take()).collect();
    assert_eq!(heard, Vec::from_iter((0..BURST).map(Value::from).chain([last.into()])));
}

async fn wait_for_text(file: &Path, text: &str, times: usize) {
    eventually(async || {
        let found = fs::read_to_string(file).unwrap_or_default().matches(text).count();
        if found >= times { Ok(()) } else { Err((text, found)) }
    })
    .await;
}

async fn wait_until_running(rig: &Rig, id: &str, restarts: u32) {
    rig.kite.wait_for_module(id, |it| it["state"] == "running" && it["restarts"] == restarts).await;
}

pub async fn the_kernel_is_killed(rig: &mut Rig) {
    rig.publish("old", "probe.repeat.one", json!(1)).await;
    rig.notes("twin", "one", 1).await;
    rig.call("fixture.update_settings", json!({ "greeting": "ahoy" })).await;

    kill(strand_events(rig, "probe.all.kernel").await, Signal::SIGKILL).unwrap();
    wait_until_running(rig, "kernel", 1).await;
    wait_until_running(rig, "fixture", 0).await;
    wait_until_running(rig, "twin", 0).await;
    rig.tester = Tester::connect(&rig.kite).await;
    assert_heard_once_and_in_order(rig, "probe.all.kernel").await;

    // The new kernel does not know this id, so it is the subscriber that must drop the repeat.
    rig.publish("old", "probe.repeat.one", json!(1)).await;
    rig.publish("new", "probe.repeat.one", json!(2)).await;
    let heard = rig.notes("twin", "one", 2).await;
    assert_eq!(Vec::from_iter(heard.iter().map(|it| &it["event_id"])), ["old", "new"]);

    assert_eq!(rig.registration().await["tools"]["add"]["description"], "Adds.");
    assert_eq!(rig.call("fixture.settings", json!({})).await["greeting"], "ahoy");
    assert_eq!(rig.notes("fixture", "life", 1).await, ["started"]);
}

/// The kernel has some of the events in its socket, and never gets the others from this process.
pub async fn the_module_is_killed(rig: &Rig) {
    let module = rig.pid("fixture").await;
    let kernel = strand_events(rig, "probe.all.module").await;
    kill(module, Signal::SIGKILL).unwrap();
    let outbox = File::options().append(true).open(rig.data("fixture").join("outbox.jsonl"));
    write!(outbox.unwrap(), r#"{{"event_id":"torn","event":"probe.all.module","da"#).unwrap();
    kill(kernel, Signal::SIGCONT).unwrap();

    wait_until_running(rig, "fixture", 1).await;
    assert_heard_once_and_in_order(rig, "probe.all.module").await;
}

pub async fn a_stop_finishes_the_call_in_flight(rig: &Rig) {
    let stopping = async {
        rig.tester.holds.next().await;
        let releasing = async {
            eventually(async || rig.registration().await.as_null().ok_or("registered")).await;
            rig.tester.release.notify_one();
        };
        tokio::join!(rig.call("launcher.stop", json!({ "module": "fixture" })), releasing);
    };
    let held = rig.call("fixture.relay", relay("tester.hold", &json!({ "last": true })));
    assert_eq!(tokio::join!(held, stopping).0["params"]["last"], true);
    assert_eq!(rig.notes("fixture", "life", 0).await, ["started", "started", "stopped"]);
    assert_eq!(rig.kite.module("twin").await["state"], "running");
}

pub async fn credentials_come_from_variables(rig: &Rig) {
    let manifest = rig.language.manifest("fixture", false);
    rig.kite.write("extensions/services/fixture/module.md", manifest);
    rig.call("launcher.restart", json!({ "module": "fixture" })).await;
    // The save may bring a restart of its own.
    let environment = eventually(async || {
        rig.try_call("fixture.echo", json!({})).await.map_err(|error| error.message)?;
        let pid = rig.kite.module("fixture").await["pid"].take();
        fs::read_to_string(format!("/proc/{pid}/environ")).map_err(|error| error.to_string())
    })
    .await;
    assert_has(&environment, "KITE_MODULE_ID=fixture");
}
