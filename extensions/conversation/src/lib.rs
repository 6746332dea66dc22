//! The conversation agent: answers each turn from its session's history.
//!
//! The kernel repeats a turn until it is answered, so a turn is transactions that can all be
//! repeated: one admits it and stores the message, some store its tool calls, and one stores the
//! outcome. `agent`, `work`, `hooks`, `model` and `store` act; the other modules decide.

mod absence;
mod agent;
mod attachments;
mod command;
mod history;
mod hooks;
mod kit;
mod limits;
mod model;
mod notice;
mod prompt;
mod round;
mod store;
mod transcript;
mod work;

use std::path::Path;
use std::sync::Arc;

use kite_home::Home;
use kite_protocol::model::LlmCompleted;
use kite_protocol::registry::Registration;
use kite_protocol::rpc::CallerKind;
use kite_protocol::session::{Answer, GetHistory, Note, Turn};
use kite_protocol::{Done, Event, RpcError};
use kite_sdk::{Client, Module, Router};
use serde_json::{Map, json};

use crate::agent::Agent;
use crate::store::Store;

pub const MANIFEST: &str = include_str!("../module.md");

pub async fn run(module: Module, home: Home) -> anyhow::Result<()> {
    let router = router(home, module.data_dir(), module.client())?;
    let registration = Registration {
        module_type: Some("agent".into()),
        events_publish: Map::from_iter([(LlmCompleted::NAME.into(), json!({}))]),
        ..Registration::default()
    };
    Ok(module.serve(registration, router).await?)
}

/// The module's methods, with its history in `data_dir` and its model behind `kernel`.
pub fn router(home: Home, data_dir: &Path, kernel: Client) -> anyhow::Result<Router> {
    let store = Store::open(&data_dir.join("conversation.db"))?;
    let agent = Arc::new(Agent::new(home, store, kernel));
    let (reading, noting) = (agent.clone(), agent.clone());
    let router = Router::new()
        .method(move |asked: GetHistory, _| {
            let agent = reading.clone();
            async move { Ok(transcript::of(&agent.store.latest(asked).await?)) }
        })
        .method(move |note: Note, _| {
            let agent = noting.clone();
            async move { Ok(agent.store.note(note).await.map(|()| Done {})?) }
        });
    Ok(router.method(move |turn: Turn, caller| {
        let agent = agent.clone();
        async move {
            // A turn names its own session and role, which only the kernel can vouch for.
            if caller.is_some_and(|caller| caller.kind != CallerKind::Kernel) {
                return Err(RpcError::forbidden(
                    "only the kernel gives turns; publish channel.message.received instead",
                ));
            }
            Ok(Answer { content: agent.answer(Arc::new(turn)).await? })
        }
    }))
}
