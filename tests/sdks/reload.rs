//! What a save does to a running module.

use kite_harness::{Kite, assert_has, eventually, find};
use kite_protocol::RpcError;
use kite_sdk::{Client, Router};
use serde_json::{Value, json};

const FOLDER: &str = "extensions/services/shop";
const TOOL: &str = "---\ndescription: Gives the price.\n---\n";

fn save(kite: &Kite, name: &str, text: &str) {
    kite.write(&format!("{FOLDER}/{name}"), text);
}

fn returning(value: &str) -> String {
    format!("def execute(args, context):\n    return {value}\n")
}

async fn call(client: &Client, tool: &str) -> Result<Value, RpcError> {
    let call = json!({ "name": tool, "context": { "peer_identity": "operator" } });
    client.call_method("tool.call", &call).await
}

/// No call on the way may fail.
async fn wait_for_price(client: &Client, price: i64) {
    while call(client, "price").await.unwrap() != price {}
}

async fn has_problem(kite: &Kite, part: &str) {
    kite.wait_for_status(|status| status["problems"].to_string().contains(part)).await;
}

#[tokio::test]
async fn saves_take_effect_with_no_failed_call_and_a_bad_one_changes_nothing() {
    let mut kite = Kite::new().await;
    kite.use_registries();
    save(&kite, "tools/price/tool.md", TOOL);
    save(&kite, "tools/price/handler.py", &returning("1"));
    let keys = "---\nsettings:\n  tax: {type: integer, default: 0}\n---\n";
    save(&kite, "module.md", keys);
    kite.start_and_install().await;
    let (client, _link) = kite.connect(Router::new()).await;

    for price in 2..=3 {
        let sum = format!("{price} + context.module.settings['tax']");
        save(&kite, "tools/price/handler.py", &returning(&sum));
        tokio::time::timeout(kite_standins::DEADLINE, wait_for_price(&client, price))
            .await
            .unwrap();
    }
    let pid = kite.wait_for_module("shop", |it| it["state"] == "running").await["pid"].clone();

    save(&kite, "notes.txt", "not a source");
    save(&kite, "tools/price/handler.py", &kite.read(&format!("{FOLDER}/tools/price/handler.py")));
    save(&kite, "config.json", r#"{ "tax": 10 }"#);
    tokio::time::timeout(kite_standins::DEADLINE, wait_for_price(&client, 13)).await.unwrap();
    save(&kite, "config.json", r#"{ "taxx": 20 }"#);
    has_problem(&kite, "config.json:1: `taxx` is not among").await;
    save(&kite, "module.md", "---\nruntme: python\n---\n");
    has_problem(&kite, "module.md:2: unknown key `runtme`").await;
    assert_eq!(call(&client, "price").await.unwrap(), 13);
    assert_eq!(kite.module("shop").await["pid"], pid);

    save(&kite, "config.json", "{}");
    save(&kite, "module.md", keys);
    save(&kite, "tools/stock/tool.md", TOOL);
    has_problem(&kite, "tools/stock: there is no handler.py").await;
    save(&kite, "tools/stock/handler.py", "def execute(args, context)\n");
    kite.wait_for_output("tools/stock/handler.py:1").await;
    assert_eq!(call(&client, "price").await.unwrap(), 3);
    kite.wait_for_status(|status| status["problems"] == json!([])).await;

    let (folder, aside) = (kite.path(FOLDER), kite.path("aside"));
    std::fs::rename(&folder, &aside).unwrap();
    kite.wait_for_status(|it| find(&it["modules"], &json!({ "id": "shop" })).is_null()).await;
    assert_has(&call(&client, "price").await.unwrap_err().message, "there is no tool");
    std::fs::rename(&aside, &folder).unwrap();
    assert_eq!(eventually(async || call(&client, "price").await).await, 3);
}

#[tokio::test]
async fn a_required_hook_holds_from_the_start_and_through_a_reload_until_it_is_stopped() {
    let mut kite = Kite::new().await;
    kite.use_registries();
    let blocking =
        |reason| format!("def handle(*_):\n    return dict(block=True, reason='{reason}')");
    save(&kite, "hooks/before_tool_call.py", &blocking("first"));
    save(&kite, "entry.py", "raise SystemExit('not yet')");
    let keys = "hooks:\n  before_tool_call: {required: true}\nsettings:\n  key: string";
    save(&kite, "module.md", &format!("---\n{keys}\n---\n"));
    kite.start().await;
    let (client, _link) = kite.connect(Router::new()).await;
    let refusal = async || call(&client, "ls").await.unwrap_err().message;
    assert_eq!(kite.module("shop").await["state"], "failed");
    assert_has(&refusal().await, "a required hook of shop failed");

    save(&kite, "config.json", r#"{ "key": "a" }"#);
    kite.wait_for_output("not yet").await;
    assert_has(&refusal().await, "a required hook of shop failed");

    std::fs::remove_file(kite.path(&format!("{FOLDER}/entry.py"))).unwrap();
    eventually(async || Some(refusal().await).filter(|it| it.ends_with("first")).ok_or(())).await;
    save(&kite, "hooks/before_tool_call.py", &blocking("second"));
    let reloaded = async { while refusal().await.ends_with("first") {} };
    tokio::time::timeout(kite_standins::DEADLINE, reloaded).await.unwrap();
    assert_has(&refusal().await, "second");

    kite.run(&["stop", "shop"]).await;
    call(&client, "ls").await.unwrap();
}
