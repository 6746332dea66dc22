//! `kite mcp`.

use futures_util::future::join_all;
use kite_harness::{Kite, Output, Provider, assert_has, binary, eventually, find};
use serde_json::{Value, json};

use super::stage::Stage;
use super::wire::Client;

#[tokio::test]
async fn the_official_clients_list_call_and_hear_of_changes_in_both_protocols() {
    let mut stage = Stage::new().await;
    stage.kite.start().await;
    let runs = ["client.mjs", "client.py"].map(|it| [(it, "2025-11-25"), (it, "2026-07-28")]);
    join_all(runs.concat().into_iter().enumerate().map(async |(number, (script, protocol))| {
        let (kite, peer) = (&stage.kite, format!("p{number}"));
        kite.add_peer(&format!("sms:{number}"), &peer, "member").await;
        let switches = format!("peers/{peer}/switches.json");
        kite.write(&switches, r#"{"allow": ["read", "write"]}"#);
        let paths = [binary(), kite.path(&switches)].map(|path| path.display().to_string());
        let arguments = [script, &paths[0], &peer, protocol, &paths[1]];
        let client = match script {
            "client.py" => stage.command(&stage.folder.join("python/bin/python"), &arguments),
            _ => stage.node(&arguments).await,
        };
        let seen: Value = serde_json::from_str(&Output::of(client, "").await.success()).unwrap();
        let expected = json!({
            "protocol": protocol,
            "before": ["read", "write"],
            "read": [false, "风筝 🪁"],
            "after": ["write"],
            "refused": [true, format!("`tools/read` is not allowed for {peer} here")],
        });
        assert_eq!(seen, expected, "{script}");
    }))
    .await;
}

#[tokio::test]
async fn every_call_passes_the_gate_on_the_route_mcp_also_after_a_restart() {
    let mut kite = Kite::new().await;
    assert_has(&kite.fail(&["mcp"]).await, "Kite is not running; start it with");
    kite.start().await;
    kite.add_peer("sms:1", "alice", "owner").await;
    kite.add_peer("sms:2", "bob", "member").await;
    let tools = json!({ "order": { "name": "order.查找", "parameters": { "item": "string" } }, "wait": {} });
    let shop = Provider::open(&kite, "shop", json!({ "tools": tools }), |method, params| {
        (method == "order").then(|| Ok(params["context"].clone()))
    })
    .await;
    kite.write("peers/bob/switches.json", r#"{"allow":["shop/*","ls","read"],"deny":["ls"]}"#);
    kite.write("channels/mcp/switches.json", r#"{"ask":["write"],"deny":["read"]}"#);

    let token = kite.run(&["token", "--peer", "bob"]).await;
    let with_token = |token: &str, arguments: &[&str]| {
        let mut command = kite.command(&[&["mcp"], arguments].concat());
        command.env("KITE_MCP_TOKEN", token);
        command
    };
    let refusal = async |command| Output::of(command, "").await.failure();
    assert_has(&refusal(with_token("", &[])).await, "the token is wrong or revoked");
    assert_has(&refusal(with_token(&token, &["--as", "alice"])).await, "can act only as bob");
    assert_has(&kite.fail(&["mcp", "--as", "nobody"]).await, "nobody");

    let mut bob = Client::open(with_token(&token, &[])).await;
    let listed = bob.ask("tools/list", json!({})).await["result"]["tools"].clone();
    let order =
        find(&listed, &json!({ "title": "order.查找" }))["name"].as_str().unwrap().to_owned();
    assert!(listed.as_array().unwrap().len() == 2 && order.is_ascii(), "{listed}");
    let context = bob.call(&order, json!({ "item": "tea" })).await.unwrap();
    assert!(context.contains(r#""channel":"mcp""#) && context.contains("bob"), "{context}");
    assert_has(&bob.call(&order, json!({})).await.unwrap_err(), "\"item\" is a required");
    // P3: the peer's deny holds here, under either name, and so does the route's.
    for denied in ["ls", "tools/ls", "read"] {
        assert_has(&bob.call(denied, json!({ "path": "." })).await.unwrap_err(), "not allowed");
    }
    let waiting = bob.send("tools/call", json!({ "name": "wait" })).await;
    shop.calls.find(|(method, _)| method == "wait").await;
    bob.write(json!({ "method": "notifications/cancelled", "params": { "requestId": waiting } }))
        .await;
    let cancelled = async || {
        let audit = kite.run(&["audit"]).await;
        audit.contains("cancelled").then_some(()).ok_or(audit)
    };
    eventually(cancelled).await;
    kite.run(&["token", "--revoke", "bob"]).await;
    assert_has(&bob.call(&order, json!({ "item": "tea" })).await.unwrap_err(), "revoked");

    let mut owner = Client::open(kite.command(&["mcp"])).await;
    let write = json!({ "name": "write", "arguments": { "path": "a", "content": "b" } });
    let asked = owner.send("tools/call", write).await;
    let question = async || {
        kite.call("tool.approvals", json!({})).await[0]["id"]
            .as_str()
            .map(String::from)
            .ok_or("none")
    };
    kite.run(&["approvals", "yes", &eventually(question).await]).await;
    assert_eq!(owner.answer_to(asked).await["result"]["isError"], false);

    kite.run(&["stop"]).await;
    assert_has(&owner.call("ls", json!({})).await.unwrap_err(), "Kite is not running");
    kite.start().await;
    assert_eq!(owner.call("ls", json!({})).await.unwrap(), "a");
    drop(owner.process.stdin.take());
    assert!(owner.process.wait().await.unwrap().success());
}

#[tokio::test]
async fn a_kite_that_names_itself_takes_its_own_tools_once() {
    let mut stage = Stage::new().await;
    let env = json!({ "KITE_HOME": stage.kite.home().root() });
    let me = json!({ "command": binary(), "args": ["mcp"], "env": env });
    stage.name_servers(json!({ "me": me, "other": stage.fixture().await }));
    stage.kite.start().await;
    stage.tool("me__ls").await;
    stage.tool("other__echo").await;

    // Once a later change has come round, `kite mcp` has listed the `me__` tools too.
    let _late = Provider::echo(&stage.kite, "late", json!({ "tools": { "late": {} } })).await;
    stage.tool("me__late").await;
    let listed = stage.kite.run(&["tool"]).await;
    assert!(!listed.contains("me__me__") && !listed.contains("me__other__"), "{listed}");
    assert_has(&stage.kite.run(&["tool", "me__late"]).await, r#""channel":"mcp""#);

    let mut client = Client::open(stage.kite.command(&["mcp"])).await;
    let listed = client.ask("tools/list", json!({})).await;
    let name = &find(&listed["result"]["tools"], &json!({ "title": "other__files.查找" }))["name"];
    let relayed = client.ask("tools/call", json!({ "name": name })).await;
    assert_eq!(relayed["result"]["structuredContent"], json!({ "found": 1 }));
}
