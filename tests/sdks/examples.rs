//! Everything in `examples/`, installed as its README says.

use std::fs;
use std::path::{Path, PathBuf};

use kite_harness::{Kite, Output, assert_has, eventually};
use serde_json::json;
use tokio::process::Command;

const MODULES: [&str; 6] =
    ["deno-tool", "folder-channel", "redact-hook", "node-tool", "python-tool", "rust-tool"];
const PLUGIN: &str = "clawdbot-plugin";

fn examples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples")
}

#[tokio::test]
async fn each_does_what_it_says() {
    let folders =
        fs::read_dir(examples()).unwrap().filter(|it| it.as_ref().unwrap().path().is_dir());
    assert_eq!(folders.count(), MODULES.len() + 1, "each example needs its test");

    let mut kite = Kite::new().await;
    kite.use_registries();
    fs::create_dir_all(kite.path("extensions/services")).unwrap();
    let mut copy = Command::new("cp");
    copy.current_dir(examples()).arg("-r").args(MODULES).arg(kite.path("extensions/services"));
    Output::of(copy, "").await.success();
    kite.run(&["add", examples().join(PLUGIN).to_str().unwrap()]).await;
    kite.start_and_install().await;

    for (tool, args, expected) in [
        ("word_count", json!({ "text": "To be or not to be", "top": 1 }), r#""to":2"#),
        ("time_in", json!({ "zone": "Asia/Tokyo", "at": "2030-01-01T20:00Z" }), "2 January 2030"),
        ("factorise", json!({ "number": 360 }), "[2,2,2,3,3,5]"),
        ("note", json!({ "text": "milk" }), "- milk"),
        ("note", json!({ "text": "tea" }), "-milk-tea"),
        ("reverse", json!({ "text": "kite👍🏽" }), "👍🏽etik"),
    ] {
        let result = kite.run(&["tool", tool, &args.to_string()]).await;
        let bare = |text: &str| text.replace([' ', '\n'], "");
        assert_has(&bare(&result), &bare(expected));
    }

    kite.add_peer("folder:bob", "bob", "member").await;
    kite.write("peers/bob/switches.json", json!({ "allow": ["word_count"] }));
    let long = json!({ "text": "word ".repeat(300) }).to_string();
    assert_has(&kite.run(&["tool", "word_count", &long]).await, "300");
    assert_has(&kite.fail(&["tool", "word_count", &long, "--as", "bob"]).await, "only owners");

    kite.write("data/modules/folder-channel/in/bob.txt", "Mine is 4111 1111 1111 1111.");
    let answers = kite.path("data/modules/folder-channel/out/bob.txt");
    let written = || fs::read_to_string(&answers).ok().filter(|text| text.ends_with('\n'));
    let answer = eventually(async || written().ok_or("no answer")).await;
    assert_eq!(answer, "echo: Mine is [card number].\n");
}
