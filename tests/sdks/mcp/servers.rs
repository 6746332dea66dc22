//! MCP servers' tools, behind the gate.

use kite_harness::{Channel, assert_has, eventually, find, question};
use kite_standins::model::Reply;
use kite_standins::{Model, Proxy};
use serde_json::{Value, json};

use super::stage::{EVERYTHING, Stage, TOKEN};

const HELLO: &str = r#"{"message":"风筝"}"#;

#[tokio::test]
async fn the_reference_server_answers_the_terminal_and_an_agent_over_stdio_and_http() {
    let mut stage = Stage::new().await;
    let mut remote = stage.remote(&["-r", "./loopback.cjs", EVERYTHING, "streamableHttp"], 0).await;
    // There is no Node on PATH, so `npx` must be Kite's own.
    stage.kite.write("bin/.keep", "");
    std::os::unix::fs::symlink("/bin/sh", stage.kite.path("bin/sh")).unwrap();
    let path = stage.kite.path("bin").display().to_string();
    let inherited = [("PATH", &*path), ("ANTHROPIC_API_KEY", "not-for-servers")];
    stage.kite.env.extend(inherited.map(|(name, value)| (name.into(), value.into())));
    let args = ["--offline", "--no-update-notifier", "mcp-server-everything"];
    stage.name_servers(json!({
        "near": { "command": "npx", "args": args, "cwd": "mcp", "env": { "OWN": "${SERVER_TOKEN}" } },
        "tools": { "type": "http", "url": remote.url(), "headers": { "Accept": "*/*" } },
    }));
    stage.kite.start().await;
    let kite = &stage.kite;

    for server in ["near", "tools"] {
        assert_eq!(stage.server(server, "running").await["protocol"], "2025-11-25");
        stage.tool(&format!("{server}__echo")).await;
        let call = async |tool: &str, args: &str| -> Value {
            let printed = kite.run(&["tool", &format!("{server}__{tool}"), args, "--json"]).await;
            serde_json::from_str(&printed).unwrap()
        };
        assert_eq!(call("echo", HELLO).await["content"][0]["text"], "Echo: 风筝");
        let weather = call("get-structured-content", r#"{"location":"Chicago"}"#).await;
        assert!(weather["details"]["temperature"].is_number(), "{weather}");
        let image =
            find(&call("get-tiny-image", "{}").await["content"], &json!({ "type": "image" }));
        assert!(image["mimeType"] == "image/png" && image["data"].is_string(), "{image}");
    }
    assert_has(&kite.run(&["tool", "near__get-resource-reference"]).await, "This is a plaintext");
    assert_has(&kite.fail(&["tool", "near__get-sum", r#"{"a":1}"#]).await, r#""b" is a required"#);
    let env = kite.run(&["tool", "near__get-env"]).await;
    assert_has(&env, TOKEN);
    for kept_back in [Model::KEY, "not-for-servers", "kite_", "KITE_HOME", "SERVER_TOKEN"] {
        assert!(!env.contains(kept_back), "{kept_back} in {env}");
    }

    kite.model.answer_with(|request| match request.results().as_slice() {
        [] => Reply::calls([(&*question(request), json!({ "a": 2, "b": 3 }))]),
        results => Reply::text(results.concat()),
    });
    let sms = Channel::open(kite, "sms").await;
    kite.add_peer("sms:1", "alice", "owner").await;
    kite.add_peer("sms:2", "bob", "member").await;
    assert_has(&sms.ask("1", "near__get-sum").await, "is 5");
    assert_has(&sms.ask("2", "near__get-sum").await, "not allowed");
    let in_group = sms.say_in("club", "1", "@tools__get-sum").await;
    let asked = sms.told("1", "mcp/tools__get-sum").await;
    sms.say("1", asked.find("/yes").and_then(|at| asked.get(at..at + 11)).unwrap()).await;
    assert_has(&sms.answer_to(&in_group).await, "is 5");

    kite.write("peers/bob/switches.json", r#"{"allow":["near__*"],"deny":["near__get-env"]}"#);
    assert_has(&sms.ask("2", "near__get-sum").await, "is 5");
    for denied in ["near__get-env", "tools__echo"] {
        assert_has(&kite.fail(&["tool", denied, HELLO, "--as", "bob"]).await, "not allowed");
    }

    // A call ends with its server, long before its time is up.
    let (slow, args) = ("tools__trigger-long-running-operation", r#"{"duration":600}"#);
    let kill = async {
        let is_made = async || kite.run(&["audit"]).await.contains(slow).then_some(()).ok_or(slow);
        eventually(is_made).await;
        remote.process.kill().await.unwrap();
    };
    let call = ["tool", slow, args];
    assert_has(&tokio::join!(kite.fail(&call), kill).0, "may or may not have run");
    stage.kite.stop().await;
}

#[tokio::test]
async fn the_newest_protocol_is_followed_over_stdio_and_through_a_proxy() {
    let mut stage = Stage::new().await;
    let (remote, proxy) = (stage.remote(&["server.mjs"], 0).await, Proxy::start().await);
    proxy.serve("mcp.example.com", &format!("http://127.0.0.1:{}", remote.port));
    stage.kite.env.extend(proxy.env());
    stage.kite.start().await;
    let kite = &stage.kite;
    assert_eq!(kite.module("mcp").await, Value::Null, "with no server there is no process");

    let headers = json!({ "Authorization": "Bearer ${SERVER_TOKEN}" });
    let far = json!({ "url": "https://mcp.example.com/mcp", "headers": headers });
    stage.name_servers(json!({ "near": stage.fixture().await, "far": far }));
    for (earlier, server) in ["near", "far"].into_iter().enumerate() {
        let status = stage.server(server, "running").await;
        assert_eq!((&status["protocol"], &status["tools"]), (&json!("2026-07-28"), &json!(7)));
        let name = |tool: &str| format!("{server}__{tool}");
        stage.tool(&name("echo")).await;
        assert_eq!(kite.run(&["tool", &name("echo"), HELLO]).await, "风筝\n");
        assert_eq!(kite.run(&["tool", &name("files.查找")]).await, "{\"found\":1}\n");
        assert_has(&kite.fail(&["tool", &name("fail")]).await, "the token *** was refused");

        kite.run(&["tool", &name("grow")]).await;
        stage.tool(&name("grown")).await;

        let mut caller = kite.command(&["tool", &name("hang")]).spawn().unwrap();
        stage.journal(2 * earlier + 1).await;
        caller.kill().await.unwrap();
        assert_eq!(stage.journal(2 * earlier + 2).await.last().unwrap(), "cancelled");
    }
    assert_has(&kite.fail(&["tool", "read", r#"{"path":"nothing"}"#]).await, "nothing");
    let logs = kite.run(&["logs", "-n", "500"]).await;
    assert_has(&logs, "near: the token *** was refused");
    assert!(!logs.contains(TOKEN) && !kite.run(&["audit", "--json"]).await.contains(TOKEN));

    stage.name_servers(json!({ "far": far }));
    kite.wait_for_status(|status| status["mcp_servers"].as_array().unwrap().len() == 1).await;
    assert_has(&kite.fail(&["tool", "near__echo", HELLO]).await, "near__echo");
    assert_eq!(kite.run(&["tool", "far__grown"]).await, "new\n");
}
