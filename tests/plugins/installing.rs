//! A plugin that the operator installs with npm. This needs the npm registry.

use std::fs;
use std::path::Path;

use kite_harness::{Output, host};
use kite_plugin_host::Dialect;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::stage::Stage;

const PLUGIN: &str = "@openclaw/discord";

/// Has Node itself write down each module that it reads from disk.
const WITNESS: &str = r#"
const { appendFileSync } = require("node:fs");
require("node:module").registerHooks({
  load(url, context, next) {
    appendFileSync(process.env.LOADED, decodeURI(url) + "\n");
    return next(url, context);
  },
});
"#;

#[tokio::test]
async fn a_plain_npm_install_is_the_copy_that_runs_and_brings_no_host() {
    let mut stage = Stage::new().await;
    let (witness, loaded) = (stage.kite.path("witness.cjs"), stage.kite.path("loaded"));
    fs::write(&witness, WITNESS).unwrap();
    let env = json!({ "NODE_OPTIONS": format!("--require {witness:?}"), "LOADED": loaded });
    let discord = json!({ "token": stage.discord_bot.token(), "kite": { "env": env } });
    stage.configure(json!({ "discord": discord }));
    stage.start().await;
    let (cache, folder) = (host().await.dir(), stage.kite.home().channel_bridge());
    assert_loaded_only_from(&loaded, PLUGIN, cache);

    npm_install(&folder).await;
    let installed = fs::read_to_string(folder.join("node_modules/.package-lock.json")).unwrap();
    let installed: Value = serde_json::from_str(&installed).unwrap();
    let packages = installed["packages"].as_object().unwrap();
    assert_eq!(packages[&format!("node_modules/{PLUGIN}")]["version"], Dialect::OpenClaw.version());
    assert_eq!(packages.keys().find(|path| path.ends_with("node_modules/openclaw")), None);

    fs::write(&loaded, "").unwrap();
    stage.kite.run(&["restart", "clawdbot-bridge"]).await;
    stage.wait_until_connected().await;
    let [_, bot] = stage.bots();
    let alice = stage.person(&bot, "member").await;
    bot.private(&alice).expect_echo(&alice, "hello").await;
    assert_loaded_only_from(&loaded, PLUGIN, &folder);
    assert_loaded_only_from(&loaded, "openclaw", cache);
}

#[track_caller]
fn assert_loaded_only_from(record: &Path, package: &str, folder: &Path) {
    let (record, within) =
        (fs::read_to_string(record).unwrap(), format!("node_modules/{package}/"));
    let modules: Vec<_> = record.lines().filter(|url| url.contains(&within)).collect();
    let start = format!("file://{}/{within}", folder.canonicalize().unwrap().display());
    assert!(!modules.is_empty(), "{record}");
    assert_eq!(modules.iter().find(|url| !url.starts_with(&start)), None);
}

/// With the test's own environment, which names the registry.
async fn npm_install(folder: &Path) {
    let node = host().await.node().parent().unwrap();
    let path = format!("{}:{}", std::env::var("PATH").unwrap(), node.display());
    let mut npm = Command::new("npm");
    npm.args(["install", PLUGIN]).current_dir(folder).env("PATH", path);
    Output::of(npm, "").await.success();
}
