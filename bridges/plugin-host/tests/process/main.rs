//! A real Node behind the pipe.

use std::collections::BTreeMap;
use std::path::Path;

use futures_util::FutureExt;
use kite_home::Variables;
use kite_plugin_host::{
    Dialect, FamilyLock, NodeCommand, NodeProcess, Secrets, provision, unpack_scripts,
};
use kite_sdk::Router;
use kite_sdk::protocol::RpcError;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

const FIXTURE: &str = "plugin-host/tests/process/fixture.ts";

async fn start(lock: Option<&FamilyLock>) -> anyhow::Result<(NodeProcess, TempDir)> {
    let cache = &Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
    let state = tempdir()?;
    let command = NodeCommand {
        host: &provision(cache, Dialect::OpenClaw, |_| {}).await?,
        cache,
        script: &unpack_scripts(cache, &[(FIXTURE, include_str!("fixture.ts"))])?.join(FIXTURE),
        state: state.path(),
        variables: &Variables::default(),
        env: &BTreeMap::from([("GIVEN".into(), "yes".into())]),
        secrets: &Secrets::default(),
        lock,
    };
    Ok((command.spawn(Router::new())?, state))
}

async fn call(node: &NodeProcess, method: &str, text: &str) -> Result<Value, RpcError> {
    node.client().call_method(method, text).await
}

#[tokio::test]
async fn node_gets_only_the_variables_that_it_is_given() {
    let (node, _state) = start(None).await.unwrap();
    let names = call(&node, "environment", "").await.unwrap().to_string();
    assert!(names.contains("GIVEN") && !names.contains("CARGO"), "{names}");
}

#[tokio::test]
async fn neither_printing_nor_half_an_emoji_disturbs_the_pipe() {
    let (node, _state) = start(None).await.unwrap();
    assert_eq!(call(&node, "echo", "a\u{2028}\n😀").await.unwrap(), "a\u{2028}\n\u{fffd}");
    assert_eq!(node.stop().await, "exit status: 0");
}

#[tokio::test]
async fn a_spinning_node_holds_the_lock_until_it_is_killed() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("lock");
    let lock = FamilyLock::acquire(&path, || {}).await.unwrap();
    let (node, _state) = start(Some(&lock)).await.unwrap();
    drop(lock);
    call(&node, "spin", "").await.unwrap();
    assert!(FamilyLock::acquire(&path, || {}).now_or_never().is_none());

    let ending = node.stop().await;
    assert!(ending.contains("SIGKILL"), "{ending}");
    FamilyLock::acquire(&path, || {}).await.unwrap();
}

#[tokio::test]
async fn a_deferred_chunk_loads_at_its_first_call_with_its_intercepts() {
    let (node, _state) = start(None).await.unwrap();
    let expected = json!({ "loaded_early": false, "greeting": "hello, host of Kite" });
    assert_eq!(call(&node, "greet", "word").await.unwrap(), expected);
}

#[tokio::test]
async fn a_function_that_is_not_there_cannot_be_intercepted() {
    let (node, _state) = start(None).await.unwrap();
    let error = call(&node, "greet", "renamed").await.unwrap_err();
    assert!(error.message.contains("must hook renamed"), "{error}");
}
