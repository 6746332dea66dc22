//! `runtime: deno`, through the real `kite` and `kite-deno`.

mod access;
mod handlers;
mod limits;
mod site;

use kite_harness::{Kite, assert_has, binary};
use kite_protocol::{ErrorCode, RpcError};
use kite_sdk::{Client, Link, Router};
use serde_json::{Value, json};

/// Runs the body of a function, so that each test has its JavaScript beside what it expects.
const EVALUATOR: &str = "\
const AsyncFunction = (async () => {}).constructor;
export const execute = (args, context) => new AsyncFunction('context', 'load', args.code)(context, (it) => import(it));
";

async fn new_kite() -> Kite {
    let program = binary().with_file_name("kite-deno");
    assert!(
        program.is_file(),
        "there is no kite-deno; build it with: scripts/deno --quickjs build"
    );
    Kite::new().await
}

/// A module with one tool, `<name>_run`. `more` goes into its frontmatter.
fn write_module(kite: &Kite, name: &str, more: &str) {
    write_tool(kite, name, &format!("{name}_run"), EVALUATOR);
    write(kite, name, "module.md", &format!("---\nruntime: deno\n{more}\n---\n"));
}

fn write_tool(kite: &Kite, module: &str, tool: &str, handler: &str) {
    let about = "---\ndescription: A test.\nparameters: { code: \"string?\" }\n---\n";
    write(kite, module, &format!("tools/{tool}/tool.md"), about);
    write(kite, module, &format!("tools/{tool}/handler.js"), handler);
}

fn write(kite: &Kite, module: &str, file: &str, text: &str) {
    kite.write(&format!("extensions/services/{module}/{file}"), text);
}

/// Calls one module's tools for one peer.
#[derive(Clone)]
struct Caller {
    client: Client,
    module: &'static str,
    peer: &'static str,
}

impl Caller {
    async fn connect(kite: &Kite, module: &'static str) -> (Self, Link) {
        let (client, link) = kite.connect(Router::new()).await;
        (Self { client, module, peer: "operator" }, link)
    }

    async fn call(&self, tool: &str, code: &str) -> Result<Value, RpcError> {
        let params = json!({ "args": { "code": code }, "context": { "peer_identity": self.peer } });
        self.client.call_method(&format!("{}.{tool}", self.module), &params).await
    }

    async fn try_run(&self, code: &str) -> Result<Value, RpcError> {
        self.call(&format!("{}_run", self.module), code).await
    }

    async fn run(&self, code: &str) -> Value {
        self.try_run(code).await.unwrap_or_else(|error| panic!("{code}: {error}"))
    }

    async fn fails(&self, code: &str, expected: ErrorCode, part: &str) -> String {
        let error = self.try_run(code).await.expect_err(code);
        assert_eq!(error.code, expected, "{code}: {error}");
        assert_has(&error.message, part);
        error.message
    }

    async fn is_denied(&self, code: &str, part: &str) -> String {
        let message = self.fails(code, ErrorCode::FAILED, "PermissionDenied: ").await;
        assert_has(&message, part);
        message
    }
}
