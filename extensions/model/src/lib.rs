//! The model module: one `complete` method for every provider.
//!
//! A model's settings become a `Target`, genai speaks the provider's dialect, and what comes back
//! is reduced to an answer without reasoning, or to a [`Failure`] with its cause and fix.

mod address;
mod caller;
mod dialogue;
mod fault;
mod models;
mod names;
mod pictures;
mod providers;
mod reasoning;
mod schema;
mod target;

use std::sync::Arc;
use std::time::Duration;

use kite_home::{Home, ModelSettings};
use kite_protocol::model::{Complete, Message};
pub use kite_protocol::model::{Failure, FailureKind};
use kite_protocol::registry::Registration;
use kite_sdk::{Module, Router};

use crate::caller::Caller;
pub use crate::models::Models;
pub use crate::names::on_wire;
pub use crate::providers::{PROVIDERS, ProviderInfo};
use crate::target::Target;

pub const MANIFEST: &str = include_str!("../module.md");

/// Long enough for a local server to load its model.
const CHECK_LIMIT: Duration = Duration::from_secs(60);

pub async fn run(module: Module, home: Home) -> anyhow::Result<()> {
    let models = Arc::new(Models::new(&home));
    let router = Router::new().method(move |request: Complete, _| {
        let models = models.clone();
        async move { Ok(models.complete(request).await?) }
    });
    let registration = Registration { module_type: Some("service".into()), ..Default::default() };
    Ok(module.serve(registration, router).await?)
}

/// Proves the address, the key and the model's name with one tiny request.
pub async fn check(settings: &ModelSettings) -> Result<(), Failure> {
    let target = Target::new(settings)?;
    let question = Message::user("Reply with the word OK.");
    let request = Complete { messages: vec![question], ..Complete::default() };
    match Caller::default().ask(&target, request, CHECK_LIMIT).await {
        Err(failure) if failure.kind != FailureKind::EmptyAnswer => Err(failure),
        _ => Ok(()),
    }
}
