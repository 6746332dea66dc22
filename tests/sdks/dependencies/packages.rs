//! The wheel and the tarball work for someone who has neither the checkout nor Kite's cache.

use std::path::Path;

use kite_environment::Installer;
use kite_harness::{assert_has, host};
use serde_json::json;
use tokio::process::Command;

use super::{file, with_registries};

/// With no deadline, since a download takes what it takes.
async fn run(folder: &Path, program: impl AsRef<Path>, arguments: &[&str]) {
    let mut command = Command::new(program.as_ref());
    let output = command.args(arguments).current_dir(folder).output().await.unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}

#[tokio::test]
async fn the_wheel_and_the_tarball_run_the_examples_outside_the_checkout() {
    let mut kite = with_registries().await;
    let outside = tempfile::tempdir().unwrap();
    let (cache, folder) = (Path::new(&kite.env["KITE_CACHE"]), outside.path());
    let log = |line: &str| println!("{line}");
    let packer = Installer { cache, folder, variables: Vec::new(), say: &log, log: &log };

    let (python, main) =
        (folder.join("venv/bin/python"), "node_modules/@kite/module-sdk/dist/main.js");
    let pip = async {
        let wheel = packer.wheel().await.unwrap();
        run(folder, "python3", &["-m", "venv", "venv"]).await;
        run(folder, &python, &["-m", "pip", "install", wheel.path().to_str().unwrap()]).await;
    };
    let npm = async {
        let tarball = packer.tarball(host().await.node()).await.unwrap();
        let tarball = tarball.path().to_str().unwrap();
        run(folder, "npm", &["install", "--prefix=.", "--no-audit", tarball]).await;
    };
    tokio::join!(pip, npm);
    assert!(folder.join(main).with_file_name("index.d.ts").exists());

    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("examples");
    let services = kite.path("extensions/services");
    std::fs::create_dir_all(&services).unwrap();
    run(&examples, "cp", &["-r", "python-tool", "node-tool", services.to_str().unwrap()]).await;
    for (module, cmd) in [
        ("python-tool", json!([python, "-m", "kite_module_sdk"])),
        ("node-tool", json!(["node", folder.join(main)])),
    ] {
        let manifest = file(module, "module.md");
        let keys = format!("---\nlaunch:\n  cmd: {cmd}\n");
        kite.write(&manifest, kite.read(&manifest).replacen("---\n", &keys, 1));
    }
    kite.start_and_install().await;

    assert_has(&kite.run(&["tool", "word_count", r#"{"text":"one two one"}"#]).await, "frequent");
    let tokyo = json!({ "zone": "Asia/Tokyo", "at": "2030-01-01T20:00Z" }).to_string();
    assert_has(&kite.run(&["tool", "time_in", &tokyo]).await, "2 January 2030");
}
