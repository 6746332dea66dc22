//! `kite add` and `kite remove`.

use kite_harness::assert_has;

use super::fixture;
use crate::rig::Rig;

#[tokio::test]
async fn a_plugin_is_added_and_removed_while_kite_runs_and_node_runs_only_meanwhile() {
    let rig = Rig::start().await;
    let [broken, modern] = ["broken", "modern"].map(|name| fixture(name).display().to_string());
    assert_eq!(rig.node_processes(), 0);

    assert_has(&rig.kite.fail(&["add", &broken]).await, "a-package-that-is-not-there");
    assert_has(&rig.kite.fail(&["add", "./absent"]).await, "no file or folder");
    assert!(!rig.kite.read("extensions/services/clawdbot-skills/package.json").contains("broken"));

    let said = rig.kite.run(&["add", &modern]).await;
    assert!(said.contains("\"plugin:modern\"") && said.contains("shared by all"), "{said}");
    assert_eq!(rig.kite.run(&["tool", "shout", r#"{"text":"hi"}"#]).await, "\"HI\"\n");
    assert_has(&rig.kite.run(&["why", "shout"]).await, "shared by all");

    assert_has(&rig.kite.fail(&["remove", "modren"]).await, "did you mean `modern`?");
    rig.kite.run(&["remove", "modern"]).await;
    assert_has(&rig.kite.fail(&["tool", "shout"]).await, "no tool `shout`");
    assert_eq!(rig.node_processes(), 0);
}
