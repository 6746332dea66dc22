//! Each module gets the versions that it asks for.

use kite_harness::{Kite, assert_has, eventually};
use serde_json::json;

use super::{add, file, move_and_start, with_registries};

const PYTHON: (&str, &str) = (
    "entry.py",
    r#"
import six
from kite_module_sdk import Module

module = Module()

@module.method()
async def version(params, caller):
    return six.__version__

module.run()
"#,
);

const NODE: (&str, &str) = (
    "main.mjs",
    r#"
import { createRequire } from "node:module";
import { Module } from "@kite/module-sdk";

const kite = new Module();
kite.method("version", () => createRequire(import.meta.url)("ms/package.json").version);
kite.run();
"#,
);

async fn versions(kite: &Kite) -> Vec<String> {
    let mut versions = Vec::new();
    for module in ["old-py", "new-py", "old-js", "new-js"] {
        let version = kite.call(&format!("{module}.version"), json!({})).await;
        versions.push(version.as_str().unwrap().to_owned());
    }
    versions
}

#[tokio::test]
async fn modules_that_need_different_versions_of_one_package_all_run() {
    let mut kite = with_registries().await;
    add(&kite, "old-py", "runtime: python", &[PYTHON, ("requirements.txt", "six==1.15.0\n")]);
    let project = "[project]\nname = 'x'\ndependencies = ['kite-module-sdk', 'six==1.16.0']\n";
    let own_command = "launch:\n  cmd: python entry.py";
    add(&kite, "new-py", own_command, &[PYTHON, ("pyproject.toml", project)]);

    let node = "runtime: node\nentry: main.mjs";
    let loose = json!({ "dependencies": { "ms": "^2.1.1" } });
    let packages = json!({ "": loose, "node_modules/ms": { "version": "2.1.1" } });
    let lock = json!({ "lockfileVersion": 3, "packages": packages }).to_string();
    let locked = [NODE, ("package.json", &loose.to_string()), ("package-lock.json", &lock)];
    add(&kite, "old-js", node, &locked);
    let with_sdk = json!({ "dependencies": { "@kite/module-sdk": "*", "ms": "2.1.3" } });
    add(&kite, "new-js", node, &[NODE, ("package.json", &with_sdk.to_string())]);

    kite.start_and_install().await;
    assert_eq!(versions(&kite).await, ["1.15.0", "1.16.0", "2.1.1", "2.1.3"]);
    assert_eq!(kite.read(&file("old-js", "package-lock.json")), lock);
    assert_eq!(kite.read(&file("new-js", "package.json")), with_sdk.to_string());

    // A bad requirement leaves the module running as it was.
    kite.write(&file("old-py", "requirements.txt"), "# Newer\nsix=1.17.0\n");
    let told = kite.wait_for_output("Invalid requirement: 'six=1.17.0'").await;
    assert_has(&told, "line 2 of requirements.txt");
    assert_has(&kite.run(&["logs", "old-py"]).await, "Did you mean ==");
    assert_eq!(kite.call("old-py.version", json!({})).await, "1.15.0");

    kite.write(&file("old-py", "requirements.txt"), "six==1.17.0\n");
    kite.write(&file("new-js", "package.json"), json!({ "dependencies": { "ms": "2.1.2" } }));
    for (module, version) in [("old-py", "1.17.0"), ("new-js", "2.1.2")] {
        eventually(async || {
            let call = kite.command(&["call", &format!("{module}.version")]).output().await;
            let answer = String::from_utf8(call.unwrap().stdout).unwrap();
            answer.contains(version).then_some(()).ok_or(answer)
        })
        .await;
    }

    kite.stop().await;
    move_and_start(&mut kite).await;
    assert_eq!(versions(&kite).await, ["1.17.0", "1.16.0", "2.1.1", "2.1.2"]);
}
