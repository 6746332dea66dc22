//! The listener for webhooks.

use std::net::TcpListener;
use std::path::Path;

use kite_harness::{BRIDGE_CONFIG, assert_has, question};
use serde_json::json;

use crate::parrot::Aviary;
use crate::servers::free_port;

#[tokio::test]
async fn the_listener_serves_the_plugins_routes_within_limits_and_says_when_it_cannot() {
    let mut aviary = Aviary::new(&["parrot"]).await;
    let squatter = TcpListener::bind(&aviary.stage.listener).unwrap();
    aviary.stage.configure(json!({ "parrot": { "prech": "high" } }));
    aviary.stage.kite.start().await;
    let deaf = aviary.stage.kite.wait_for_account("parrot", "default", "degraded").await;
    assert_has(deaf["detail"].as_str().unwrap(), "cannot listen on");
    assert_has(&deaf["notes"].to_string(), "did you mean `perch`?");

    aviary.stage.listener = format!("127.0.0.1:{}", free_port());
    let settings = aviary.stage.kite.read("kite.json");
    let taken = squatter.local_addr().unwrap().to_string();
    aviary.stage.kite.write("kite.json", settings.replace(&taken, &aviary.stage.listener));
    assert!(aviary.stage.webhook("parrot").await.ends_with("/parrot"));
    assert_eq!(aviary.tell_parrot("hello").await, "echo: hello");

    aviary.stage.assert_listener_serves_nothing_else().await;
    assert_eq!(aviary.post("/parrot/admin", "{}".into()).await.0, 404);
    assert_eq!(aviary.post("/parrot", "no JSON".into()).await.0, 500);
    let long = "x".repeat(900_000);
    assert!(aviary.tell_parrot(&long).await.starts_with("echo: xxx"));
    assert_eq!(aviary.post("/parrot", "x".repeat((1 << 20) + 1)).await.0, 413);

    aviary.stage.configure(json!({}));
    kite_harness::eventually(async || TcpListener::bind(&aviary.stage.listener)).await;
}

#[tokio::test]
async fn a_plugin_that_sends_the_files_which_a_reply_names_cannot_read_private_ones() {
    let mut aviary = Aviary::new(&["parrot"]).await;
    let kite = &aviary.stage.kite;
    let (key, named) = (kite.path("../.ssh/key"), kite.path("../certificate"));
    kite.write("../.ssh/key", "private");
    kite.write("../certificate", "named in the block");
    let private = [kite.path(".env"), kite.path(BRIDGE_CONFIG), kite.path("data/kernel.db"), key];
    aviary.stage.configure(json!({ "parrot": { "certificate": named } }));
    aviary.stage.start().await;

    let fetch =
        async |path: &Path| aviary.tell_parrot(&format!("<file>{}</file>", path.display())).await;
    assert_eq!(fetch(&named).await, "named in the block");
    for path in private {
        assert_eq!(fetch(&path).await, "EACCES", "{}", path.display());
    }
}

#[tokio::test]
async fn a_message_that_waits_for_its_answer_takes_nobody_elses() {
    let mut aviary = Aviary::new(&["parrot"]).await;
    aviary.stage.configure(json!({ "parrot": {} }));
    aviary.stage.kite.add_peer("parrot:rita", "rita", "member").await;
    aviary.stage.start().await;
    let kite = &aviary.stage.kite;
    aviary.post("/parrot", json!({ "sender": "rita", "text": "hello" }).to_string()).await;

    let slow = kite.model.hold(|request| question(request) == "think");
    let write_to_rita = async {
        slow.held().next().await;
        let letter = json!({ "channel": "parrot", "account": "default", "to": "rita", "content": "private" });
        kite.call("channel.send", letter).await;
        kite.wait_for_status(|status| status["outbox"] == 0).await;
        slow.release();
    };
    assert_eq!(tokio::join!(aviary.tell_parrot("think"), write_to_rita).0, "echo: think");
}
