//! Servers that are slow, missing or broken, and mistakes in their entries.

use std::path::Path;

use kite_harness::{assert_has, eventually};
use serde_json::{Value, json};

use super::stage::{Stage, TOKEN};

const HELLO: &str = r#"{"message":"hi"}"#;

#[tokio::test]
async fn each_server_fails_alone_with_its_cause_and_comes_back() {
    let mut stage = Stage::new().await;
    let mut remote = stage.remote(&["server.mjs"], 0).await;
    let mut good = stage.fixture().await;
    good["timeout_seconds"] = json!(2);
    let url = format!("{}?key=${{SERVER_TOKEN}}", remote.url());
    let headers = json!({ "Authorization": "Bearer ${REMOTE_TOKEN}" });
    let env = stage.kite.read(".env");
    stage.kite.write(".env", format!("{env}REMOTE_TOKEN=a-wrong-one\n"));
    stage.name_servers(json!({
        "good": good,
        "locked": { "url": url, "headers": headers },
        "missing": { "command": "no-such-program" },
        "mute": { "command": "sh", "args": ["-c", "trap '' TERM; sleep 600"] },
        "quits": { "command": "sh", "args": ["-c", "echo no database >&2; exit 7"] },
        "unset": { "command": "sh", "env": { "KEY": "${NEVER_SET}" } },
        "off": { "command": "sh", "env": { "KEY": "${NEVER_SET}" }, "disabled": true },
    }));
    stage.kite.start().await;
    let kite = &stage.kite;

    stage.server("mute", "starting").await;
    let detail = async |name| stage.server(name, "failed").await["detail"].to_string();
    assert_has(&detail("locked").await, "HTTP 401; give it a valid token");
    assert_has(&detail("missing").await, "no program `no-such-program`; install it");
    assert_has(&detail("quits").await, "it ended (exit status: 7)");
    assert_has(&kite.run(&["logs", "mcp"]).await, "quits: no database");
    let problems = |status: &Value| status["problems"].as_array().unwrap().len();
    let status = kite.wait_for_status(|status| problems(status) == 4).await.to_string();
    assert_has(&status, "kite.json:");
    assert_has(&status, "NEVER_SET is not set");
    assert_has(&kite.chat("hello\n").await, "hello");

    stage.tool("good__hang").await;
    assert_has(&kite.fail(&["tool", "good__hang"]).await, "good did not answer within 2s");
    assert_eq!(stage.journal(2).await, ["began", "cancelled"]);

    assert_has(&kite.fail(&["tool", "good__crash"]).await, "may or may not have run");
    let answers = async |tool: &str| {
        let echo =
            async || kite_harness::Output::of(kite.command(&["tool", tool, HELLO]), "").await;
        eventually(async || Some(echo().await).filter(|it| it.stdout == "hi\n").ok_or(tool)).await
    };
    answers("good__echo").await;
    let [.., crashed] = <[_; 3]>::try_from(stage.journal(3).await).expect("no call is repeated");
    let orphan = Path::new("/proc").join(crashed.trim_start_matches("crashed "));
    assert!(std::fs::read(orphan.join("cmdline")).unwrap_or_default().is_empty());

    kite.write(".env", format!("{env}REMOTE_TOKEN={TOKEN}\n"));
    answers("locked__echo").await;
    remote.process.kill().await.unwrap();
    assert_has(&detail("locked").await, "cannot be reached (Connection refused");
    assert_has(&kite.fail(&["tool", "locked__echo", HELLO]).await, "is down, so nothing ran");
    let _remote = stage.remote(&["server.mjs"], remote.port).await;
    answers("locked__echo").await;
    let shown = [kite.run(&["status"]).await, kite.run(&["logs", "-n", "500"]).await].concat();
    assert!(!shown.contains(TOKEN) && !shown.contains("a-wrong-one"), "{shown}");

    let sound = kite.read("kite.json");
    for (broken, fix) in [(sound.replace("\"cwd\"", "\"cdw\""), "`cdw`"), ("{".into(), "brackets")]
    {
        kite.write("kite.json", broken);
        kite.wait_for_status(|status| status["problems"].to_string().contains(fix)).await;
        assert_eq!(kite.run(&["tool", "good__echo", HELLO]).await, "hi\n");
    }

    stage.name_servers(json!({}));
    kite.wait_for_status(|it| problems(it) == 0 && !it["modules"].to_string().contains("mcp"))
        .await;
    stage.kite.stop().await;
}

#[tokio::test]
async fn a_server_that_dies_of_the_new_greeting_gets_the_old_one() {
    const OLD: &str = r#"
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    result = {
        "initialize": {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}, "serverInfo": {"name": "old", "version": "1"}},
        "notifications/initialized": None,
        "tools/list": {"tools": [{"name": "hello", "inputSchema": {}}]},
        "tools/call": {"content": [{"type": "text", "text": "hi"}]},
    }[request["method"]]
    print("a line that is no JSON", flush=True)
    if result:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"#;
    let mut stage = Stage::new().await;
    let python = stage.folder.join("python/bin/python");
    stage.name_servers(json!({ "old": { "command": python, "args": ["-c", OLD] } }));
    stage.kite.start().await;
    assert_eq!(stage.server("old", "running").await["protocol"], "2024-11-05");
    stage.tool("old__hello").await;
    assert_eq!(stage.kite.run(&["tool", "old__hello"]).await, "hi\n");

    // Its tools are remembered, so they are there from the start.
    stage.name_servers(json!({ "old": { "command": "sleep", "args": ["600"] } }));
    stage.kite.run(&["restart", "mcp"]).await;
    assert_has(&stage.kite.run(&["tool"]).await, "old__hello");
}
