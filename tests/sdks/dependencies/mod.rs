//! A module's dependencies, and the SDKs as packages. These need the registries.

mod failures;
mod packages;
mod rust;
mod versions;

use kite_harness::Kite;
use serde_json::Value;

fn file(module: &str, name: &str) -> String {
    format!("extensions/services/{module}/{name}")
}

/// `keys` are the lines of its frontmatter.
fn add(kite: &Kite, module: &str, keys: &str, files: &[(&str, &str)]) {
    for (name, text) in files {
        kite.write(&file(module, name), text);
    }
    kite.write(&file(module, "module.md"), format!("---\n{keys}\n---\n"));
}

async fn with_registries() -> Kite {
    let mut kite = Kite::new().await;
    kite.use_registries();
    kite
}

/// Waits until a module is in this state, and returns the detail.
async fn detail(kite: &Kite, module: &str, state: &str) -> String {
    let status = kite.wait_for_module(module, |it| it["state"] == state).await;
    status.get("detail").and_then(Value::as_str).unwrap_or_default().to_owned()
}

/// Moves the stopped home, starts it there, and checks that no installer has had to run.
async fn move_and_start(kite: &mut Kite) {
    let moved = kite.home().root().with_file_name("moved");
    std::fs::rename(kite.home().root(), &moved).unwrap();
    kite.env.insert("KITE_HOME".into(), moved.to_str().unwrap().into());
    kite.start().await;
    assert!(!kite.output().contains("(waiting)"), "{}", kite.output());
}
