//! The OpenClaw gateway, on its defaults but for what would leave this machine.

use std::net::{Ipv4Addr, TcpListener};

use anyhow::Result;
use kite_plugin_host::Host;
use kite_standins::model::{Model, Provider};
use serde_json::json;
use tokio::process::Command;

use crate::stage::{GREETER, PEOPLE, Stage};

/// Sets up the home, and returns the command that starts the gateway.
pub fn install(stage: &Stage, host: &Host) -> Result<Command> {
    let free_port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
    let config = json!({
        "gateway": {
            "mode": "local",
            "bind": "loopback",
            "port": free_port,
            "auth": {"mode": "token", "token": "a-token-for-the-benchmark-only"},
        },
        "channels": {"telegram": {
            "botToken": stage.bot.token(),
            "apiRoot": stage.telegram.url(),
            "dmPolicy": "allowlist",
            "allowFrom": PEOPLE.chain([GREETER]).map(|id| id.to_string()).collect::<Vec<_>>(),
        }},
        "commands": {"ownerAllowFrom": [format!("telegram:{GREETER}")]},
        // By default all private chats share one session, and so take turns.
        "session": {"dmScope": "per-channel-peer"},
        "agents": {"defaults": {"model": {"primary": format!("standin/{}", Model::NAME)}}},
        "models": {
            "catalogRefresh": {"enabled": false},
            "providers": {"standin": {
                "api": "openai-completions",
                "baseUrl": stage.model.base_url(Provider::OpenAi),
                "apiKey": Model::KEY,
                "models": [{"id": Model::NAME, "name": Model::NAME, "contextWindow": 128_000}],
            }},
        },
        "logging": {"file": stage.path("openclaw.log")},
        "update": {"checkOnStart": false, "auto": {"enabled": false}},
        "telemetry": {"enabled": false},
        "discovery": {"mdns": {"mode": "off"}},
    });
    stage.write_json(".openclaw/openclaw.json", &config)?;

    let mut start = stage.command(host.node())?;
    start.arg(host.dir().join("node_modules/openclaw/openclaw.mjs")).arg("gateway");
    for switch in [
        "DO_NOT_TRACK",
        "OPENCLAW_DISABLE_BONJOUR",
        "OPENCLAW_NO_AUTO_UPDATE",
        "OPENCLAW_OFFLINE",
        // Its docs advise this under a supervisor. It saves the gateway a process.
        "OPENCLAW_NO_RESPAWN",
    ] {
        start.env(switch, "1");
    }
    Ok(start)
}
