//! What a provider can find out for itself about a caller.

use kite_harness::Kite;
use serde_json::{Value, json};

#[tokio::test]
async fn an_agents_owners_are_kites_and_its_own_unless_they_are_blocked() {
    let kite = Kite::running().await;
    let owners = async || {
        let printed = kite.run(&["call", "identity.owners", r#"{"agent":"main"}"#]).await;
        serde_json::from_str::<Value>(&printed).unwrap()
    };
    assert_eq!(owners().await, json!(["operator"]));

    kite.run(&["peers", "add", "telegram:1", "--id", "alice", "--role", "owner"]).await;
    kite.run(&["peers", "add", "telegram:2", "--id", "bob"]).await;
    kite.write("agents/main/profile.md", "---\nowners: [bob]\n---\nHelp.\n");
    assert_eq!(owners().await, json!(["alice", "bob"]));

    kite.run(&["peers", "block", "bob"]).await;
    assert_eq!(owners().await, json!(["alice"]));
}
