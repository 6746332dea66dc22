//! Provisioning, with stand-ins for Node, npm, micromamba and the download server.
#![cfg(test)]

mod bundled;
mod machine;
mod mirror;

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Stdio;
use std::{env, fs};

use kite_plugin_host::{Amount, Dialect, Step, installed_host};
use machine::{Machine, NODE, provisioner_in, until};
use mirror::Mirror;

#[tokio::test]
async fn a_node_in_range_is_used_and_the_host_is_installed_once() {
    let machine = Machine::with_node("26.1.0");
    assert_eq!(machine.provisioner.cached(), None);

    let (host, progress) = machine.provision().await;
    let host = host.unwrap();
    assert_eq!(host.node(), machine.path("bin/node"));
    assert!(host.dir().join("package-lock.json").exists());
    assert!(matches!(progress.last().unwrap().amount, Some(Amount::Packages { done: 2, .. })));

    assert_eq!(machine.provisioner.cached().as_ref(), Some(&host));
    let (again, progress) = machine.provision().await;
    assert_eq!((again.unwrap(), progress), (host, vec![]));
    let [install] = machine.log("npm").try_into().unwrap();
    assert!(install.starts_with("ci --ignore-scripts"), "{install}");
}

#[tokio::test]
async fn each_host_is_installed_only_when_it_is_asked_for() {
    let mut machine = Machine::with_node(NODE);
    let openclaw = machine.host().await;
    assert_eq!(installed_host(&machine.path("cache"), Dialect::Clawdbot), None);

    machine.provisioner.dialect = Dialect::Clawdbot;
    let (clawdbot, progress) = machine.provision().await;
    assert_eq!(progress[0].to_string(), "Installing Clawdbot 2026.1.24-3");
    for host in [openclaw, clawdbot.unwrap()] {
        assert!(host.package().join("package.json").exists());
        assert_eq!(installed_host(&machine.path("cache"), host.dialect()).unwrap(), host.dir());
    }
}

#[tokio::test]
async fn an_npm_packaged_apart_is_found_and_a_node_without_one_is_passed_over() {
    let machine = Machine::with_node(NODE);
    machine.host().await;
    fs::rename(machine.path("lib"), machine.path("share")).unwrap();
    assert_eq!(machine.provisioner.cached(), None);

    symlink(machine.path("share/node_modules/npm/bin/npm-cli.js"), machine.path("bin/npm"))
        .unwrap();
    assert!(machine.host().await.npm_script().ends_with("share/node_modules/npm/bin/npm-cli.js"));
}

#[tokio::test]
async fn an_old_node_is_replaced_from_conda_forge_alone() {
    let machine = Machine::with_node("20.20.2");
    machine.add_micromamba();
    assert!(machine.host().await.node().starts_with(machine.path("cache")));
    let [create] = machine.log("micromamba").try_into().unwrap();
    assert!(create.contains("--override-channels --channel conda-forge"), "{create}");
}

#[tokio::test]
async fn a_node_that_conda_left_half_made_is_not_used() {
    let machine = Machine::bare();
    machine.add_micromamba();
    machine.set("fail");
    let failure = machine.failure().await;
    assert!(failure.contains("reach conda-forge") && failure.contains("Download error"));

    machine.unset("fail");
    machine.host().await;
    assert_eq!(machine.log("micromamba").len(), 2);
}

#[tokio::test]
async fn without_micromamba_the_archive_is_downloaded() {
    let mut machine = Machine::bare();
    let mirror = Mirror::serve(&mut machine).await;
    let (host, progress) = machine.provision().await;
    assert!(host.unwrap().node().starts_with(machine.path("cache")));
    let size = mirror.state().archive.len() as u64;
    let of_size = |amount| matches!(amount, Amount::Bytes { total, .. } if total == Some(size));
    assert!(progress.iter().filter_map(|progress| progress.amount).any(of_size));
    assert!(!machine.path("cache/downloads").exists());
}

#[tokio::test]
async fn an_archive_with_the_wrong_checksum_is_discarded() {
    let mut machine = Machine::bare();
    let mirror = Mirror::serve(&mut machine).await;
    mirror.state().archive[900] ^= 1;
    let failure = machine.failure().await;
    assert!(failure.contains("checksum") && failure.contains("KITE_NODE_MIRROR"), "{failure}");
    assert!(!machine.path("cache/node").exists());

    mirror.state().archive[900] ^= 1;
    machine.host().await;
    assert_eq!(mirror.state().offsets, [0, 0]);
}

/// A machine whose set-up failed with 3,000 bytes of the archive on disk.
async fn cut_short() -> (Machine, Mirror) {
    let mut machine = Machine::bare();
    let mirror = Mirror::serve(&mut machine).await;
    mirror.state().cut_after = Some(1000);
    let failure = machine.failure().await;
    assert!(failure.contains("try again") && !failure.contains("hunter2"), "{failure}");
    assert_eq!(std::mem::take(&mut mirror.state().offsets), [0, 1000, 2000]);
    mirror.state().cut_after = None;
    (machine, mirror)
}

#[tokio::test]
async fn a_download_cut_short_continues() {
    let (machine, mirror) = cut_short().await;
    machine.host().await;
    assert_eq!(mirror.state().offsets, [3000]);
}

#[tokio::test]
async fn a_mirror_that_knows_no_ranges_sends_it_all_again() {
    let (machine, mirror) = cut_short().await;
    mirror.state().ignores_ranges = true;
    machine.host().await;
    assert_eq!(mirror.state().offsets, [3000]);
}

#[tokio::test]
async fn a_damaged_partial_download_is_fetched_afresh() {
    let (machine, mirror) = cut_short().await;
    let partial = fs::read_dir(machine.path("cache/downloads")).unwrap().next().unwrap().unwrap();
    fs::write(partial.path(), vec![7; 1_000_000]).unwrap();
    machine.host().await;
    assert_eq!(mirror.state().offsets, [1_000_000, 0]);
}

#[tokio::test]
async fn a_failed_install_keeps_the_fetched_node_and_is_never_used() {
    let mut machine = Machine::bare();
    let mirror = Mirror::serve(&mut machine).await;
    machine.set("fail");
    let failure = machine.failure().await;
    assert!(failure.contains("ECONNREFUSED") && failure.contains("registry"), "{failure}");
    assert_eq!(machine.provisioner.cached(), None);

    machine.unset("fail");
    machine.host().await;
    assert_eq!(mirror.state().offsets, [0]);
}

#[tokio::test]
async fn a_host_whose_packages_were_deleted_is_installed_again() {
    let machine = Machine::with_node(NODE);
    fs::remove_dir_all(machine.host().await.dir().join("node_modules")).unwrap();
    assert_eq!(machine.provisioner.cached(), None);
    assert!(machine.host().await.dir().join("node_modules/openclaw").exists());
}

#[tokio::test]
async fn a_cache_that_cannot_be_made_names_the_variable() {
    let machine = Machine::with_node(NODE);
    machine.set("cache");
    assert!(machine.failure().await.contains("set KITE_CACHE"));
}

#[tokio::test]
async fn a_second_set_up_waits_for_the_first_and_repeats_nothing() {
    let machine = Machine::with_node(NODE);
    machine.set("hold");
    let second = async {
        until("npm starts", || !machine.log("npm").is_empty()).await;
        let release = |progress: kite_plugin_host::Progress| {
            assert_eq!(progress.step, Step::Waiting);
            machine.unset("hold");
        };
        machine.provisioner.run(release).await.unwrap()
    };
    let (first, second) = tokio::join!(machine.host(), second);
    assert_eq!(first, second);
    assert_eq!(machine.log("npm").len(), 1);
}

/// The held npm never ends by itself, and the lock is free only when it is gone.
async fn assert_npm_is_stopped(machine: &Machine) {
    let lock = fs::File::open(machine.path("cache/provision.lock")).unwrap();
    until("npm is stopped", || lock.try_lock().is_ok()).await;
    drop(lock);
    assert_eq!(machine.provisioner.cached(), None);
    machine.unset("hold");
    machine.host().await;
    assert_eq!((machine.log("npm").len(), machine.log("finished").len()), (2, 1));
}

#[tokio::test]
async fn cancelling_set_up_stops_npm() {
    let machine = Machine::with_node(NODE);
    machine.set("hold");
    tokio::select! {
        _ = machine.host() => panic!("npm was to be held"),
        () = until("npm starts", || !machine.log("npm").is_empty()) => {}
    }
    assert_npm_is_stopped(&machine).await;
}

#[tokio::test]
async fn killing_set_up_stops_npm() {
    // This test runs itself, to have a process to kill.
    const VICTIM: &str = "PROVISION_UNTIL_KILLED";
    if let Some(root) = env::var_os(VICTIM) {
        let outcome = provisioner_in(Path::new(&root)).run(|_| {}).await;
        panic!("npm was to be held, but: {outcome:?}");
    }
    let machine = Machine::with_node(NODE);
    machine.set("hold");
    let mut victim = tokio::process::Command::new(env::current_exe().unwrap())
        .args(["--exact", "killing_set_up_stops_npm"])
        .env(VICTIM, machine.root())
        .stdout(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    until("npm starts", || !machine.log("npm").is_empty()).await;
    victim.kill().await.unwrap();
    assert_npm_is_stopped(&machine).await;
}
