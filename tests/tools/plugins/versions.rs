//! Which version `kite add` takes, and the settings that it asks for, with a registry on loopback.

use axum::Router;
use axum::routing::get;
use flate2::Compression;
use flate2::write::GzEncoder;
use kite_harness::{Kite, Terminal, assert_has};
use serde_json::{Value, json};
use tokio::net::TcpListener;

const FOLDER: &str = "extensions/services/clawdbot-skills";
const ENTRY: &str = "export default { register(api) {
    if (api.pluginConfig.apiKey !== 'low tide') throw new Error('wrong key');
    api.registerTool({ name: 'tide', description: 'The tide.', parameters: { type: 'object' },
        execute: async () => ({ content: [{ type: 'text', text: api.pluginConfig.port }] }) });
} }";

fn tarball(package: &Value) -> Vec<u8> {
    let text = json!({ "type": "string" });
    let manifest = json!({
        "id": "tides",
        "configSchema": { "required": ["port"], "properties": { "port": text, "apiKey": text, "color": text } },
        "uiHints": { "port": { "help": "The harbour to watch." } },
    });
    let files = [
        ("package.json", package.to_string()),
        ("openclaw.plugin.json", manifest.to_string()),
        ("index.js", ENTRY.into()),
    ];
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (name, text) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        header.set_mode(0o644);
        header.set_entry_type(tar::EntryType::Regular);
        archive.append_data(&mut header, format!("package/{name}"), text.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

/// A Kite whose npm finds `tides`, and nothing else.
async fn with_registry() -> Kite {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let releases = [
        ("1.9.0", ">=2026.1.1", "2026.1.1"),
        ("1.10.0", ">=2026.2.1", "2026.2.1"),
        ("1.11.0-beta.1", ">=2026.2.1", "2026.2.1"),
        ("1.12.0", ">=2026.2.1", "2099.1.1"),
        ("2.0.0", ">=2099.1.1", "2099.1.1"),
    ];
    let (mut registry, mut versions) = (Router::new(), json!({}));
    for (version, range, built_with) in releases {
        let package = json!({
            "name": "tides", "version": version, "type": "module",
            "peerDependencies": { "openclaw": range },
            "openclaw": { "extensions": ["./index.js"], "build": { "openclawVersion": built_with } },
            "dist": { "tarball": format!("{url}/{version}.tgz") },
        });
        registry = registry.route(&format!("/{version}.tgz"), get(tarball(&package)));
        versions[version] = package;
    }
    let listing =
        json!({ "name": "tides", "dist-tags": { "latest": "2.0.0" }, "versions": versions });
    let registry = registry.route("/tides", get(axum::Json(listing)));
    tokio::spawn(axum::serve(listener, registry).into_future());

    let mut kite = Kite::new().await;
    kite.env.insert("npm_config_registry".into(), url);
    kite
}

#[tokio::test]
async fn the_newest_version_that_fits_is_taken_and_another_is_refused() {
    let kite = with_registry().await;
    let refusal = kite.fail(&["add", "tides@2.0.0"]).await;
    assert_has(&refusal, "tides 2.0.0 needs OpenClaw >=2099.1.1");
    assert_has(&refusal, "add tides@1.10.0");
    assert_has(&kite.fail(&["add", "tides@3.0.0"]).await, "add tides@1.10.0");
    assert_has(&kite.fail(&["add", "tydes"]).await, "the registry has no tydes");
    assert!(!kite.read(&format!("{FOLDER}/package.json")).contains("tides"));

    let said = kite.run(&["add", "tides"]).await;
    for part in [
        "Added tides 1.10.0.",
        "fits: tides 2.0.0 needs",
        "TIDES_API_KEY='…'",
        "// The harbour to watch; required",
    ] {
        assert_has(&said, part);
    }
    assert_has(&kite.run(&["add", "tides@1.9.0"]).await, "Added tides 1.9.0.");
}

#[tokio::test]
async fn settings_are_asked_for_and_kept_only_if_the_plugin_loads_with_them() {
    let mut kite = with_registry().await;
    kite.start().await;
    let add = async |key| {
        let mut terminal = Terminal::run(kite.command(&["add", "tides@1.10.0"]));
        terminal.answer("port: The harbour", "").await;
        terminal.answer("the plugin needs this", "Oban").await;
        terminal.answer("apiKey", key).await;
        terminal
    };
    let config = || kite.read(&format!("{FOLDER}/config.json"));
    let before = config();
    add("high tide").await.sees("wrong key").await;
    assert!(config() == before && !kite.read(".env").contains("tide"));

    add("low tide").await.succeeds().await;
    assert_has(&config(), r#""apiKey": "${TIDES_API_KEY}""#);
    assert_has(&kite.run(&["tool", "tide"]).await, "Oban");
}
