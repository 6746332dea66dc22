//! The tools module: Kite's own tools, with Clawdbot's names and parameters.
//!
//! A tool is a struct of its arguments that implements `Tool`. The kernel has decided whether a
//! call may be made. Each tool then keeps it within what its context may reach.

mod config;
mod exec;
mod files;
mod message;
mod sessions;
mod tool;
mod web;

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::FutureExt;
use kite_home::{Home, Watched};
use kite_protocol::registry::Registration;
use kite_protocol::rpc::{Caller, CallerKind};
use kite_protocol::tool::Invocation;
use kite_protocol::{ErrorCode, RpcError};
use kite_sdk::{Client, Module, Router};
use serde_json::json;

use crate::config::Config;
use crate::exec::{Confinement, Jobs};
use crate::tool::{Entry, entry};

pub const MANIFEST: &str = include_str!("../module.md");

/// What all calls share.
struct Shared {
    home: Home,
    kernel: Client,
    config: Watched<Config>,
    confinement: Confinement,
    jobs: Jobs,
}

fn tools(confinement: Confinement) -> BTreeMap<&'static str, Entry> {
    let mut exec = entry::<exec::Exec>("exec");
    exec.1.offer.ask = confinement.reason_to_ask();
    BTreeMap::from([
        entry::<files::Read>("read"),
        entry::<files::Write>("write"),
        entry::<files::Edit>("edit"),
        entry::<files::ApplyPatch>("apply_patch"),
        entry::<files::List>("ls"),
        exec,
        entry::<exec::Process>("process"),
        entry::<sessions::List>("sessions_list"),
        entry::<sessions::History>("sessions_history"),
        entry::<sessions::Tell>("sessions_send"),
        entry::<sessions::Delegate>("sessions_spawn"),
        entry::<sessions::Status>("session_status"),
        entry::<web::Fetch>("web_fetch"),
        entry::<message::Message>("message"),
    ])
}

pub async fn run(module: Module, home: Home) -> anyhow::Result<()> {
    message::Tray::clear_all(&home)?;
    let config = Config::watch(&home);
    let confinement = Confinement::choose(config.get().map_or(true, |it| it.exec.confine));
    let (kernel, jobs) = (module.client(), Jobs::default());
    let shared = Arc::new(Shared { home, kernel, config, confinement, jobs });

    let tools = tools(confinement);
    let registration = Registration {
        module_type: Some("service".into()),
        tools: tools.iter().map(|(name, tool)| (name.to_string(), json!(tool.offer))).collect(),
        ..Registration::default()
    };
    let served = tokio::select! {
        served = module.serve(registration, router(tools, shared.clone())) => served,
        never = config::report_mistakes(&shared.config, &shared.kernel) => match never {},
    };
    shared.jobs.end_all().await;
    Ok(served?)
}

fn router(tools: BTreeMap<&'static str, Entry>, shared: Arc<Shared>) -> Router {
    Router::new().other_methods(move |name, invocation: Invocation, caller: Option<Caller>| {
        let refusal = match tools.get(name) {
            None => RpcError::new(ErrorCode::METHOD_NOT_FOUND, format!("no tool `{name}` here")),
            Some(tool) if caller.is_some_and(|it| it.kind == CallerKind::Kernel) => {
                return (tool.run)(invocation, shared.clone());
            }
            Some(_) => RpcError::forbidden("tools are called through the gate; use `tool.call`"),
        };
        std::future::ready(Err(refusal)).boxed()
    })
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_definitions_together_stay_within_their_share_of_a_request() {
        let define = |(name, Entry { offer, .. })| {
            let (description, parameters) = (offer.description, offer.parameters);
            let function =
                json!({ "name": name, "description": description, "parameters": parameters });
            json!({ "type": "function", "function": function })
        };
        let all: Vec<_> = tools(Confinement::Unavailable).into_iter().map(define).collect();
        let text = json!(all).to_string();
        assert!(text.len() < 5000, "{} bytes: {text}", text.len());
        assert!(!text.contains("null") && !text.contains('$'), "{text}");
    }

    #[test]
    fn only_exec_asks_where_it_cannot_be_confined() {
        let tools = tools(Confinement::Unavailable);
        let asking = tools.iter().filter(|(_, tool)| tool.offer.ask.is_some());
        assert_eq!(asking.map(|(name, _)| *name).collect::<Vec<_>>(), ["exec"]);
    }

    #[tokio::test]
    async fn a_context_counts_only_when_it_comes_from_the_kernel() {
        use kite_protocol::rpc::{Message, to_raw};
        use kite_sdk::link::{Dispatch, Reply};

        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        let (config, confinement) = (Config::watch(&home), Confinement::Unavailable);
        let shared =
            Shared { home, kernel: Client::new(), config, confinement, jobs: Jobs::default() };
        let mut router = router(tools(confinement), Arc::new(shared));
        let context = json!({ "peer_identity": "p", "agent_identity": "main", "role": "owner",
            "is_owner": true, "channel": "cli", "workspace": folder.path() });
        let args = json!({ "path": "a", "content": "" });
        let params = to_raw(&json!({ "args": args, "context": context, "call_id": "1" }));

        for kind in [CallerKind::Module, CallerKind::Operator, CallerKind::Kernel] {
            let caller = Some(Caller { id: kite_protocol::ModuleId::kernel(), kind });
            let request = Message { caller, ..Message::request(None, "write", &params) };
            let Reply::Later(answer) = router.dispatch("write", &request) else { panic!() };
            assert_eq!(answer.await.is_ok(), kind == CallerKind::Kernel);
            assert_eq!(folder.path().join("a").exists(), kind == CallerKind::Kernel);
        }
    }
}
