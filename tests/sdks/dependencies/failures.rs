//! Installs that fail, hang or cannot begin.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::http::StatusCode;
use flate2::Compression;
use flate2::write::GzEncoder;
use kite_harness::{Kite, assert_has, eventually};
use serde_json::json;
use tokio::net::TcpListener;

use super::{add, detail, file, with_registries};

/// The address of a package, and whether its server is up.
async fn serve(manifest: &serde_json::Value) -> (String, Arc<AtomicBool>) {
    let (manifest, mut header) = (manifest.to_string(), tar::Header::new_gnu());
    header.set_size(manifest.len() as u64);
    header.set_mode(0o644);
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    archive.append_data(&mut header, "package/package.json", manifest.as_bytes()).unwrap();
    let tarball = archive.into_inner().unwrap().finish().unwrap();

    let is_up = Arc::new(AtomicBool::new(false));
    let seen = is_up.clone();
    let answer = async move || {
        seen.load(Ordering::SeqCst).then_some(tarball).ok_or(StatusCode::SERVICE_UNAVAILABLE)
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}/slow.tgz", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
    (address, is_up)
}

#[tokio::test]
async fn an_install_is_tried_again_after_an_outage_and_begun_afresh_after_a_stop() {
    let script = r#"test -e "$INIT_CWD/go" || { env > debris; sleep 600 & wait; }"#;
    let package = json!({ "name": "slow", "version": "1.0.0", "scripts": { "install": script } });
    let (address, is_up) = serve(&package).await;
    let mut kite = with_registries().await;
    let settings = [("npm_config_fetch_retries", "0"), ("npm_config_noproxy", "127.0.0.1")];
    kite.env.extend(settings.map(|(name, value)| (name.into(), value.into())));
    kite.env.insert("KITE_TOKEN".into(), "the operator's".into());
    kite.write(".env", kite.read(".env") + "NPM_TOKEN=for-npm\n");
    let manifest = json!({ "dependencies": { "slow": address } }).to_string();
    add(&kite, "js", "runtime: node", &[("package.json", &manifest)]);

    kite.start_and_install().await;
    kite.env.remove("KITE_TOKEN");
    let outage = detail(&kite, "js", "restarting").await;
    assert_has(&outage, "503 Service Unavailable");
    assert_has(&outage, "check the network");

    is_up.store(true, Ordering::SeqCst);
    let debris = kite.path(&file("js", "node_modules/slow/debris"));
    let written = || fs::read_to_string(&debris).ok().filter(|text| text.ends_with('\n'));
    let variables = eventually(async || written().ok_or("the script has not run")).await;
    assert!(variables.contains("NPM_TOKEN=for-npm") && !variables.contains("KITE_TOKEN"));
    kite.stop().await;

    kite.write(&file("js", "go"), "");
    kite.start_and_install().await;
    assert_eq!(kite.module("js").await["state"], "running");
    assert!(!debris.exists() && debris.with_file_name("package.json").exists());
}

#[tokio::test]
async fn a_conflict_names_both_sides_and_no_index_is_asked_for_the_sdk() {
    let mut kite = with_registries().await;
    add(&kite, "py", "", &[("requirements.txt", "kite-module-sdk==99\n")]);
    kite.start_and_install().await;

    let conflict = detail(&kite, "py", "failed").await;
    for part in ["these conflict", "kite-module-sdk 0.", "kite-module-sdk==99", "logs py"] {
        assert_has(&conflict, part);
    }
    let log = kite.run(&["logs", "py"]).await;
    assert!(log.contains("ResolutionImpossible") && !log.contains("Collecting kite"), "{log}");
}

#[tokio::test]
async fn a_missing_tool_is_named_with_the_way_to_get_it() {
    let mut kite = Kite::new().await;
    // As Debian's do when they are installed alone.
    let python =
        "echo 'The virtual environment was not created: ensurepip is not available'; exit 1";
    for (name, script) in [("bin/python3", python), ("bin/node", "echo v20.0.0")] {
        kite.write(name, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(kite.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    for (name, folder) in [("PATH", "bin"), ("KITE_CACHE", "cache")] {
        kite.env.insert(name.into(), kite.path(folder).to_str().unwrap().into());
    }
    add(&kite, "py", "runtime: python", &[]);
    add(&kite, "js", "runtime: node", &[]);
    add(&kite, "rs", "runtime: binary", &[("Cargo.toml", "")]);
    add(&kite, "json", "runtime: node", &[("package.json", "{\n  // Mine\n}")]);
    kite.start().await;

    for (module, fix) in [
        ("py", "sudo apt install python3-venv"),
        ("js", "there is no npm on PATH; install it"),
        ("rs", "there is no cargo on PATH; install Rust"),
        ("json", "package.json:2: "),
    ] {
        assert_has(&detail(&kite, module, "failed").await, fix);
    }
}
