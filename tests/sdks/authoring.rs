//! From `kite new` to a tool that an agent calls, in each runtime.

use kite_harness::{Kite, Output, assert_has};
use kite_standins::model::{Reply, Request};
use serde_json::json;
use tokio::process::Command;

/// The example's and the template's Rust, here so that rustfmt and clippy see it.
#[expect(dead_code, reason = "modules run them")]
#[path = "../.."]
mod linted {
    #[path = "examples/rust-tool/tools/factorise/handler.rs"]
    mod example;
    #[path = "launcher/templates/rust/handler.rs"]
    mod template;
}

fn greet(request: &Request) -> Reply {
    match request.results().first() {
        Some(result) => Reply::text(*result),
        None => Reply::calls([("demo_hello", json!({ "name": "world" }))]),
    }
}

/// Runs the command after `To try it:`, as it is printed.
async fn try_it(kite: &Kite, printed: &str) -> String {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", printed.split_once("To try it: ").unwrap().1]).env_clear();
    shell.envs(&kite.env).env_remove("KITE_HOME");
    Output::of(shell, "").await.success()
}

/// `mistake` takes the place of the line that greets.
async fn a_module_is_written_called_and_changed(runtime: &str, ending: &str, mistake: &str) {
    let mut kite = Kite::new().await;
    kite.use_registries();
    kite.model.answer_with(greet);
    let printed = kite.run(&["new", "module", "demo", "--runtime", runtime]).await;
    assert_has(&printed, "Start Kite with");
    kite.start_and_install().await;
    assert_eq!(try_it(&kite, &printed).await, "Hello, world!\n");
    assert_has(&kite.chat("Greet the world.\n").await, "Hello, world!");

    let printed = kite.run(&["new", "tool", "second", "--module", "demo"]).await;
    assert_eq!(try_it(&kite, &printed).await, "Hello, world!\n");

    let name = format!("tools/demo_hello/handler.{ending}");
    let file = format!("extensions/services/demo/{name}");
    let code = kite.read(&file);
    let (index, greeting) = code.lines().enumerate().find(|(_, it)| it.contains("Hello")).unwrap();
    kite.write(&file, code.replace(greeting.trim(), mistake));
    let failure = kite.wait_for_failure(&["tool", "demo_hello"]).await;
    assert_has(&failure, &format!("{name}:{}", index + 1));
    assert_eq!(kite.run(&["tool", "second"]).await, "Hello, operator!\n");
}

#[tokio::test]
async fn in_python() {
    a_module_is_written_called_and_changed("python", "py", "return args['city']").await;
}

#[tokio::test]
async fn in_node() {
    a_module_is_written_called_and_changed("node", "js", "return name.length;").await;
}

#[tokio::test]
async fn in_deno() {
    a_module_is_written_called_and_changed("deno", "js", "return name.length;").await;
}

#[tokio::test]
async fn in_rust() {
    let mistake = "Ok(name.unwrap_or(context.call_id).parse::<u8>()?.to_string())";
    a_module_is_written_called_and_changed("rust", "rs", mistake).await;
}

#[tokio::test]
async fn a_tool_needs_no_module_and_nothing_is_ever_overwritten() {
    let mut kite = Kite::new().await;
    kite.use_registries();
    kite.run(&["new", "tool", "问候"]).await;
    kite.start_and_install().await;
    let printed = kite.run(&["new", "tool", "read"]).await;
    assert_has(&printed, "python-tools/tools/read/handler.py");
    assert_eq!(try_it(&kite, &printed).await, "Hello, world!\n");
    assert_eq!(kite.run(&["tool", "问候"]).await, "Hello, operator!\n");

    for (arguments, cause) in [
        (["tool", "read"].as_slice(), "already has `read`"),
        (&["tool", "../up"], "use letters"),
        (&["tool", "x", "--module", "pyton-tools"], "did you mean `python-tools`?"),
        (&["tool", "x", "--module", "model"], "model is built in"),
        (&["module", "python-tools"], "new tool NAME --module python-tools"),
        (&["module", "tools"], "a name of Kite's own"),
    ] {
        assert_has(&kite.fail(&[&["new"], arguments].concat()).await, cause);
    }
}
