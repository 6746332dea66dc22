//! Runs one plugin in a home of its own, behind a proxy that lets nothing through.

use std::fs;

use kite_harness::{BRIDGE_CONFIG, Kite, eventually, find, host, host_of};
use kite_plugin_host::{Dialect, Package, Project, Source};
use kite_standins::Proxy;
use serde_json::{Value, json};

use crate::subject::{Kind, Level, Origin, Subject};

const FENCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/channels/fixtures/fence.cjs");
const SKILLS_CONFIG: &str = "extensions/services/clawdbot-skills/config.json";

pub struct Outcome {
    pub package: Package,
    pub host: Dialect,
    pub level: Level,
    /// What `kite status` says of it.
    pub detail: String,
}

pub async fn run(subject: &Subject) -> Outcome {
    let (mut kite, proxy) = (Kite::new().await, Proxy::start().await);
    let package = install(&kite, subject).await;
    kite.env.extend(proxy.env());
    let listen =
        |root: &kite_home::Object| root.object("webhooks").set("listen", json!("127.0.0.1:0"));
    kite_home::edit_json(&kite.path("kite.json"), listen).unwrap();

    let escapes = kite.path("escapes");
    let mut options =
        json!({ "env": { "NODE_OPTIONS": format!("--require {FENCE:?}"), "ESCAPES": escapes } });
    if let Origin::Bundled(host) = subject.origin {
        options["host"] = json!(host);
    }
    let has_dialled = || escapes.exists() || proxy.passages().len() > 0;
    let (level, entry) = match &subject.kind {
        Kind::Channel(id) => {
            let mut block = subject.settings.clone();
            block["kite"] = options;
            kite.write(BRIDGE_CONFIG, json!({ "channels": { id: block } }));
            kite.start().await;
            eventually(async || channel_level(&kite, has_dialled).await).await
        }
        Kind::Tools(id) => {
            let block = json!({ "enabled": true, "config": subject.settings, "kite": options });
            kite.write(SKILLS_CONFIG, json!({ "plugins": { id: block } }));
            kite.start().await;
            eventually(async || tools_level(&kite, id).await).await
        }
    };
    let host = host_in_use(&kite, &entry);
    Outcome { package, host, level, detail: entry["detail"].as_str().unwrap_or_default().into() }
}

async fn install(kite: &Kite, subject: &Subject) -> Package {
    let folder = match (&subject.origin, &subject.kind) {
        (Origin::Bundled(host), _) => host_of(*host).await.plugins().join(subject.id()),
        (Origin::Package(spec), kind) => {
            let folder = &match kind {
                Kind::Channel(_) => kite.home().channel_bridge(),
                Kind::Tools(_) => kite.home().skills_bridge(),
            };
            kite_home::replace(&folder.join("package.json"), "{}").unwrap();
            let project = Project { host: host().await, folder };
            project.install(&Source::Registry(spec.clone())).await.unwrap();
            project.packages().unwrap().pop_first().unwrap().1
        }
    };
    Package::read(&folder).unwrap().unwrap()
}

async fn channel_level(
    kite: &Kite,
    has_dialled: impl Fn() -> bool,
) -> Result<(Level, Value), Value> {
    let account = kite.status().await["channels"][0].take();
    let has_dialled = has_dialled();
    let detail = account["detail"].as_str().unwrap_or_default();
    // Only a plugin that has loaded can say what its account lacks.
    let lacks = ["not logged in", "the plugin says", "check the network"];
    let level = match account["state"].as_str() {
        Some("starting") | None if !has_dialled => return Err(account),
        Some("connected") => Level::Starts,
        _ if detail.contains("did not load") => Level::Fails,
        _ if has_dialled => Level::Starts,
        _ if lacks.iter().any(|words| detail.contains(words)) => Level::Loads,
        _ => Level::Fails,
    };
    Ok((level, account))
}

async fn tools_level(kite: &Kite, id: &str) -> Result<(Level, Value), Value> {
    let listed = kite.call("clawdbot-skills.plugins.list", json!({})).await;
    let plugin = find(&listed["plugins"], &json!({ "id": id }));
    let offers_something = plugin["tools"] != json!([]) || plugin["hooks"] != json!([]);
    let level = match plugin["state"].as_str() {
        Some("running") if offers_something => Level::Starts,
        Some("running") => Level::Loads,
        Some("failed") => Level::Fails,
        _ => return Err(listed),
    };
    Ok((level, plugin))
}

/// The channel bridge makes a folder for the host that runs a channel, and for no other.
fn host_in_use(kite: &Kite, entry: &Value) -> Dialect {
    let on_clawdbot = fs::exists(kite.path("data/modules/clawdbot-bridge/clawdbot")).unwrap();
    let by_folder = if on_clawdbot { Dialect::Clawdbot } else { Dialect::OpenClaw };
    serde_json::from_value(entry["host"].clone()).unwrap_or(by_folder)
}
