//! The layer that authors use: what a module offers, put together in one value.

mod channel;
mod failure;
mod folders;
mod handle;
mod health;
mod hook;
mod life;
mod listeners;
mod methods;
mod offers;
mod origin;
mod outbox;
mod settings;
mod tool;

use std::path::PathBuf;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use kite_protocol::hook::{HookOffer, Point};
use kite_protocol::tool::ToolOffer;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use channel::Channel;
pub use failure::{Failure, Result, refuse};
pub use folders::layout;
pub use handle::Handle;
pub use hook::HookContext;
pub use listeners::Event;
pub use methods::Call;
pub use tool::{Context, Tool, allow_all};

use folders::Compiled;
use listeners::Listener;
use methods::Method;

type Callback = Box<dyn Fn(Handle) -> BoxFuture<'static, Result<()>> + Send + Sync>;
type Task = Box<dyn FnOnce(Handle) -> BoxFuture<'static, Result<()>> + Send>;

/// A module. Add what it offers, and then [`run`](Self::run) it.
///
/// Handlers are async, and run side by side. One whose caller cancels is dropped.
#[derive(Default)]
#[must_use = "an app does nothing until it is run"]
pub struct App {
    compiled: Compiled,
    tools: Vec<(String, Tool)>,
    hooks: Vec<(Point, HookOffer, Method)>,
    channels: Vec<(String, Channel)>,
    methods: Vec<(String, Method)>,
    descriptions: Vec<(String, ToolOffer)>,
    listeners: Vec<Listener>,
    background: Vec<Task>,
    last_work: Vec<Task>,
    on_settings: Vec<Callback>,
    health: Vec<Callback>,
}

impl App {
    pub fn new() -> Self {
        Self::default()
    }

    /// Offers a tool, which is called through the gate.
    pub fn tool(mut self, name: impl Into<String>, tool: Tool) -> Self {
        self.tools.push((name.into(), tool));
        self
    }

    /// Runs at a point. It returns the changes, or `()` for none.
    pub fn hook<Data, Changes, F>(
        mut self,
        point: Point,
        offer: HookOffer,
        handle: impl Fn(Data, HookContext) -> F + Send + Sync + 'static,
    ) -> Self
    where
        Data: DeserializeOwned + Send + 'static,
        Changes: Serialize,
        F: Future<Output = Result<Changes>> + Send + 'static,
    {
        self.hooks.push((point, offer, hook::method(handle)));
        self
    }

    /// Carries a channel's replies. Pass its messages to [`Handle::receive`].
    pub fn channel(mut self, name: impl Into<String>, channel: Channel) -> Self {
        self.channels.push((name.into(), channel));
        self
    }

    /// Answers `<module>.<name>`, for other modules and the operator.
    pub fn method<Params, T, F>(
        mut self,
        name: impl Into<String>,
        handler: impl Fn(Params, Call) -> F + Send + Sync + 'static,
    ) -> Self
    where
        Params: DeserializeOwned + Send + 'static,
        T: Serialize,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        self.methods.push((name.into(), Method::new(handler)));
        self
    }

    /// Lists a method under `tools.rpc`, so that a model may be allowed to call it.
    pub fn describe(
        mut self,
        method: impl Into<String>,
        description: impl Into<String>,
        parameters: Value,
    ) -> Self {
        let description = description.into();
        let offer = ToolOffer { description, parameters, ..ToolOffer::default() };
        self.descriptions.push((method.into(), offer));
        self
    }

    /// Hears the events that match, in order and one at a time. In a pattern `*` is one segment
    /// and `>` the rest; a last `*` also takes the rest.
    pub fn on<Data, F>(
        mut self,
        pattern: impl Into<String>,
        listener: impl Fn(Event<Data>, Handle) -> F + Send + Sync + 'static,
    ) -> Self
    where
        Data: DeserializeOwned + Send + 'static,
        F: Future<Output = Result<()>> + Send + 'static,
    {
        self.listeners.push(Listener::new(pattern.into(), listener));
        self
    }

    /// Background work. It starts when the module is first ready, and is dropped at the stop.
    /// If it fails the module exits, so that the launcher starts it again.
    pub fn on_start<F>(mut self, work: impl FnOnce(Handle) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        self.background.push(Box::new(|module| work(module).boxed()));
        self
    }

    /// Runs at a clean stop, after the last calls.
    pub fn on_stop<F>(mut self, work: impl FnOnce(Handle) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        self.last_work.push(Box::new(|module| work(module).boxed()));
        self
    }

    /// Runs when [`Handle::settings`] has changed.
    pub fn on_settings<F>(mut self, listener: impl Fn(Handle) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        self.on_settings.push(Box::new(move |module| listener(module).boxed()));
        self
    }

    /// While this check fails, `/health` says that the module is unavailable.
    pub fn health<F>(mut self, check: impl Fn(Handle) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        self.health.push(Box::new(move |module| check(module).boxed()));
        self
    }
}

/// For the code that `kite-sdk-build` writes.
#[doc(hidden)]
impl App {
    pub fn compiled_in(root: impl Into<PathBuf>) -> Self {
        let compiled = Compiled { root: Some(root.into()), ..Compiled::default() };
        Self { compiled, ..Self::default() }
    }

    pub fn with(self, add: impl FnOnce(Self) -> Self) -> Self {
        add(self)
    }

    pub fn folder_tool(mut self, folder: &str, tool: Tool) -> Self {
        self.compiled.tools.insert(folder.into(), tool);
        self
    }

    pub fn folder_hook<Data, Changes, F>(
        mut self,
        point: &str,
        handle: impl Fn(Data, HookContext) -> F + Send + Sync + 'static,
    ) -> Self
    where
        Data: DeserializeOwned + Send + 'static,
        Changes: Serialize,
        F: Future<Output = Result<Changes>> + Send + 'static,
    {
        self.compiled.hooks.insert(point.into(), hook::method(handle));
        self
    }
}
