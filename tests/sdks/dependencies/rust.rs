//! Modules with a `Cargo.toml`.

use kite_harness::{Output, assert_has};
use tokio::process::Command;

use super::{add, detail, file, move_and_start, with_registries};

const ONCE: &str = "runtime: binary\nrestart: never";
const MANIFEST: (&str, &str) =
    ("Cargo.toml", "[package]\nname = 'twin'\nedition = '2024'\n[workspace]");
const MAIN: (&str, &str) =
    ("src/main.rs", r#"fn main() { println!(include_str!("../name.txt")) }"#);

#[tokio::test]
async fn crates_of_one_name_share_a_target_folder_and_each_runs_its_own_code() {
    let mut kite = with_registries().await;
    // Of its own, so that every run builds.
    let cache = tempfile::tempdir().unwrap();
    kite.env.insert("KITE_CACHE".into(), cache.path().to_str().unwrap().into());
    add(&kite, "a", ONCE, &[MANIFEST, MAIN, ("name.txt", "Castor")]);
    add(&kite, "b", ONCE, &[MANIFEST, MAIN, ("name.txt", "Pollux")]);
    add(&kite, "c", ONCE, &[MANIFEST, ("src/main.rs", "fn main() {\n    nothing()\n}")]);
    kite.start_and_install().await;

    assert_has(&detail(&kite, "a", "stopped").await, "Castor");
    assert_has(&detail(&kite, "b", "stopped").await, "Pollux");
    let error = detail(&kite, "c", "failed").await;
    assert_has(&error, "src/main.rs:2:5: error[E0425]: cannot find function `nothing`");
    assert_has(&kite.run(&["logs", "c"]).await, "not found in this scope");
    assert!(!kite.path(&file("a", "target")).exists());

    kite.stop().await;
    std::fs::remove_dir_all(kite.path(&file("c", ""))).unwrap();
    move_and_start(&mut kite).await;
    assert_has(&detail(&kite, "a", "stopped").await, "Castor");
    assert_has(&detail(&kite, "b", "stopped").await, "Pollux");

    kite.write(&file("a", "name.txt"), "Helen");
    kite.command(&["restart", "a"]).output().await.unwrap();
    kite.wait_for_output("Helen").await;
}

#[tokio::test]
async fn the_authors_own_cargo_finds_the_sdk_in_a_new_module() {
    let kite = with_registries().await;
    kite.run(&["new", "module", "fresh", "--runtime", "rust"]).await;
    let mut tree = Command::new("cargo");
    tree.args(["tree", "--depth=1"]).current_dir(kite.path(&file("fresh", "")));
    let tree = Output::of(tree, "").await.success();
    assert_eq!(tree.matches("/modules/rust-sdk/").count(), 2, "{tree}");
}
