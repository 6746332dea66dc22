//! What a command can reach.

use std::fs::{self, Permissions};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::{SocketAddr, UnixListener};
use std::path::{Path, PathBuf};

use kite_harness::{Kite, assert_has};
use kite_home::quote;
use serde_json::json;

use super::{CONFIG, Caller, Stage, put};

async fn assert_denied(caller: &Caller<'_>, verb: &str, path: &Path) {
    assert_has(&caller.sh(&format!("{verb} {}", quote(path))).await, "Permission denied");
}

fn put_program(file: &Path, script: &str) {
    put(file, &format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(file, Permissions::from_mode(0o755)).unwrap();
}

#[tokio::test]
async fn secrets_stay_closed_even_when_all_around_them_is_granted() {
    let kite = Kite::new().await;
    let user = PathBuf::from(&kite.env["HOME"]);
    fs::rename(kite.path(".env"), user.join("linked.env")).unwrap();
    symlink(user.join("linked.env"), kite.path(".env")).unwrap();
    put(&user.join("shared/note"), "for all");
    let stage = Stage::of(kite).await;
    let (bob, kite) = (stage.person("bob"), &stage.kite);
    put(&stage.workspace("alice").join("diary"), "private");
    let environment = format!("/proc/{}/environ", kite.module("model").await["pid"]);

    let wide = json!({ "exec": { "readable": ["/proc"], "writable": ["~"] } });
    for (config, note) in [(json!({}), "Permission denied"), (wide, "for all")] {
        kite.write(CONFIG, config);
        assert_has(&bob.sh(&format!("cat {}", quote(&user.join("shared/note")))).await, note);
        let diary = "workspace/main/people/alice/diary";
        for name in
            [".env", "kite.json", "run/operator.json", "data/kernel.db", diary, &environment]
        {
            assert_denied(&bob, "cat", &kite.path(name)).await;
        }
        for verb in ["echo >", "truncate -s 0", "rm", "ln -s x -f"] {
            assert_denied(&bob, verb, &kite.path("switches.json")).await;
        }
        assert_denied(&bob, "ls", &kite.path("workspace/main/people")).await;
        assert_has(&bob.sh("ln ../alice/diary mine").await, "failed to create hard link");
    }
    assert_eq!(
        bob.sh(&format!("touch {}", quote(&user.join("shared/new")))).await,
        "[Exit code 0]"
    );

    kite.write(CONFIG, r#"{"exec":{"writeable":[]}}"#);
    kite.wait_for_status(|status| status.to_string().contains("did you mean `writable`")).await;
    kite.write(CONFIG, "{}");
    kite.wait_for_status(|status| !status.to_string().contains("writable")).await;
}

#[tokio::test]
async fn programs_on_the_path_work_and_their_neighbours_stay_closed() {
    let mut kite = Kite::new().await;
    let user = PathBuf::from(&kite.env["HOME"]);
    put_program(&user.join(".manager/shims/shim"), r#"exec "${0%/*}/../versions/1/real""#);
    put_program(&user.join(".manager/versions/1/real"), "echo through a shim");
    put_program(
        &user.join(".local/share/venv/bin/linked"),
        r#"cat "$(realpath "$0" | xargs dirname)/../lib/text""#,
    );
    put(&user.join(".local/share/venv/lib/text"), "through a link\n");
    put_program(&user.join(".local/bin/plain"), "echo plainly");
    symlink("../share/venv/bin/linked", user.join(".local/bin/linked")).unwrap();
    let private = [".manager/credentials", ".local/share/keyring", ".ssh/key", ".bashrc"];
    private.iter().for_each(|name| put(&user.join(name), "private"));
    let path =
        format!("{0}/.manager/shims:{0}/.local/bin:{0}:{1}", user.display(), kite.env["PATH"]);
    kite.env.insert("PATH".into(), path);
    let stage = Stage::of(kite).await;
    let bob = stage.person("bob");

    let output = bob.sh("shim; linked; plain").await;
    assert_eq!(output, "through a shim\nthrough a link\nplainly\n[Exit code 0]");
    for name in private.into_iter().chain(["my kite/kite.json"]) {
        assert_denied(&bob, "cat", &user.join(name)).await;
    }
    let ordinary = "set -e; git config --global user.name B; git config --global user.email b@b
        git init -q repo 2>/dev/null; git -C repo commit -q --allow-empty -m first
        python3 -c 'import ssl, tempfile; tempfile.mkstemp()'; diff <(echo a) <(echo a) >/dev/stderr";
    assert_eq!(bob.sh(ordinary).await, "[Exit code 0]");
}

#[tokio::test]
async fn a_command_cannot_signal_kite_or_use_a_socket_outside() {
    let stage = Stage::start().await;
    let bob = stage.person("bob");
    assert_has(&bob.sh("kill -0 $PPID").await, "not permitted");
    assert_has(&bob.sh("cat /proc/$PPID/cmdline").await, "Permission denied");

    let name = format!("kite-test-{}", std::process::id());
    let _socket = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    let connect = format!(r#"from socket import *; socket(AF_UNIX).connect("\0{name}")"#);
    assert_has(&bob.sh(&format!("python3 -c '{connect}'")).await, "PermissionError");
}

#[tokio::test]
async fn without_confinement_each_call_asks_an_owner() {
    let stage = Stage::start().await;
    let (bob, kite) = (stage.person("bob"), &stage.kite);
    kite.write(CONFIG, r#"{"exec":{"confine":false}}"#);
    bob.is_refused("exec", json!({ "command": "true" }), "restart tools").await;
    let pid = kite.module("tools").await["pid"].clone();
    kite.run(&["restart", "tools"]).await;
    kite.wait_for_module("tools", |it| it["state"] == "running" && it["pid"] != pid).await;

    let command = format!("cat {}", quote(&kite.path("switches.json")));
    let (output, ()) = tokio::join!(bob.sh(&command), async {
        let line = kite.wait_for_output("approvals yes").await;
        kite.run(&["approvals", "yes", line.split_whitespace().last().unwrap()]).await;
    });
    assert_has(&output, "talk");
}
