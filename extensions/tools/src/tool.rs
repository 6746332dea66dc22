//! What a tool is, and what it gets to work with.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use kite_protocol::RpcError;
use kite_protocol::tool::{
    Claim, Context, Invocation, ListTools, ListedSkill, ToolOffer, ToolOutput, Toolbox,
};
use kite_sdk::Client;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Shared;
use crate::config::Config;

/// The most text that one result holds, besides a line about what was left out.
pub const MAX_RESULT_BYTES: usize = 24_000;

pub type Result<T = ToolOutput> = std::result::Result<T, RpcError>;

/// A tool's arguments. The doc comments on the struct and its fields are what a model reads, in
/// every request, so they are terse.
///
/// A field with an alias is optional in the schema, or the kernel would refuse the alias.
pub trait Tool: DeserializeOwned + JsonSchema + Send + 'static {
    /// In place of the kernel's two minutes.
    const TIME_LIMIT: Option<Duration> = None;

    fn run(self, call: Call) -> impl Future<Output = Result> + Send;
}

pub struct Entry {
    pub offer: ToolOffer,
    pub run: fn(Invocation, Arc<Shared>) -> BoxFuture<'static, Result>,
}

pub fn entry<T: Tool>(name: &'static str) -> (&'static str, Entry) {
    let settings = SchemaSettings::default().with(|it| it.inline_subschemas = true);
    let generator = settings.with_transform(RecursiveTransform(abridge)).into_generator();
    let mut schema = generator.into_root_schema_for::<T>();
    let description = schema.remove("description");
    let offer = ToolOffer {
        description: description.as_ref().and_then(Value::as_str).unwrap_or("").replace('\n', " "),
        parameters: schema.to_value(),
        timeout_ms: T::TIME_LIMIT.map(|limit| limit.as_secs() * 1000),
        ..ToolOffer::default()
    };
    let run = |Invocation { args, context, call_id, .. }: Invocation, shared| {
        async move {
            let args: T = serde_json::from_str(args.get())
                .map_err(|error| RpcError::invalid(format!("invalid arguments: {error}")))?;
            args.run(Call { context, id: call_id, shared }).await
        }
        .boxed()
    };
    (name, Entry { offer, run })
}

/// Leaves out what tells a model nothing. Reading the arguments still checks all of it.
fn abridge(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.retain(|key, value| match key.as_str() {
        "$schema" | "title" | "format" | "minimum" | "default" => false,
        "additionalProperties" => value.is_object(),
        _ => true,
    });
    if let Some(Value::Array(types)) = schema.get("type") {
        let without_null = types.iter().find(|it| *it != "null").cloned();
        schema.insert("type".into(), without_null.unwrap_or_default());
    }
}

pub struct Call {
    pub context: Context,
    pub id: String,
    pub shared: Arc<Shared>,
}

impl Call {
    pub fn kernel(&self) -> &Client {
        &self.shared.kernel
    }

    pub fn config(&self) -> Result<Arc<Config>> {
        self.shared.config.get().map_err(failed)
    }

    /// What else this context may use.
    pub async fn toolbox(&self) -> Result<Toolbox> {
        let request = ListTools { context: Claim::from(&self.context), bearer: None };
        self.kernel().call(&request).await
    }

    /// A skill's folder, unless reading it would open all of the home.
    pub fn folder_of<'a>(&self, listed: &'a ListedSkill) -> Option<&'a Path> {
        let real = |path: &Path| path.canonicalize().ok();
        let holds_home = real(self.shared.home.root())?.starts_with(real(&listed.skill.folder)?);
        (!holds_home).then_some(&listed.skill.folder)
    }
}

pub fn failed(cause: impl ToString) -> RpcError {
    RpcError::failed(cause.to_string())
}

pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(failed)?
}

/// The longest start of `text` that has at most this many bytes.
pub fn head(text: &str, bytes: usize) -> &str {
    text.split_at(text.floor_char_boundary(bytes)).0
}

/// The longest end of `text` that has at most this many bytes.
pub fn tail(text: &str, bytes: usize) -> &str {
    text.split_at(text.ceil_char_boundary(text.len().saturating_sub(bytes))).1
}
