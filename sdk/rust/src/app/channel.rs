//! Channels, and the kernel's calls to them.

use std::collections::BTreeMap;
use std::future::ready;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use kite_protocol::action::{Abilities, Act, GetAbilities};
use kite_protocol::channel::{Deliver, Delivered, Retry};
use kite_protocol::rpc::CallerKind;
use kite_protocol::{ChannelId, Request, RpcError};
use serde_json::Value;

use super::methods::{Call, Method, Methods};
use super::{Handle, Result};
use crate::Error;

type Work<T> = BoxFuture<'static, Result<T>>;
type Handler<R> = Box<dyn Fn(R, Handle) -> Work<<R as Request>::Response> + Send + Sync>;

#[must_use = "add it to an app"]
pub struct Channel {
    send: Handler<Deliver>,
    abilities: Abilities,
    act: Option<Handler<Act>>,
}

impl Channel {
    /// `send` passes a reply to the platform. To say whether and when to try again, fail it with
    /// [`Retry::because`]. Any other failure is tried five times.
    pub fn new<F>(send: impl Fn(Deliver, Handle) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Delivered>> + Send + 'static,
    {
        let send = Box::new(move |message, module| send(message, module).boxed());
        Self { send, abilities: Abilities::default(), act: None }
    }

    /// Says what it can do besides sending text.
    pub fn abilities(self, abilities: Abilities) -> Self {
        Self { abilities, ..self }
    }

    /// Carries out the actions that its abilities name.
    pub fn act<F>(self, act: impl Fn(Act, Handle) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Value>> + Send + 'static,
    {
        Self { act: Some(Box::new(move |action, module| act(action, module).boxed())), ..self }
    }
}

/// Adds the methods that serve these channels, and returns their names.
pub(super) fn serve(
    named: Vec<(String, Channel)>,
    methods: &mut Methods,
) -> Result<Vec<ChannelId>, Error> {
    let mut channels = BTreeMap::new();
    for (name, channel) in named {
        let id = name.parse::<ChannelId>().map_err(|error| Error::Misuse(error.to_string()))?;
        if channels.insert(id, channel).is_some() {
            return Err(Error::Misuse(format!("the channel `{name}` is added twice; keep one")));
        }
    }
    if channels.is_empty() {
        return Ok(Vec::new());
    }

    let channels = Arc::new(channels);
    let send = route(
        &channels,
        |it: &Deliver| &it.channel,
        |channel, message, module| (channel.send)(message, module),
    );
    let abilities = route(
        &channels,
        |it: &GetAbilities| &it.channel,
        |channel, _, _| ready(Ok(channel.abilities.clone())).boxed(),
    );
    let act = route(
        &channels,
        |it: &Act| &it.channel,
        |channel, act, module| match &channel.act {
            Some(handler) => handler(act, module),
            None => fail(RpcError::not_found(format!("{} takes no actions", act.channel))),
        },
    );
    methods.add(Deliver::METHOD, send)?;
    methods.add(GetAbilities::METHOD, abilities)?;
    methods.add(Act::METHOD, act)?;
    Ok(channels.keys().cloned().collect())
}

fn route<R: Request>(
    channels: &Arc<BTreeMap<ChannelId, Channel>>,
    name: fn(&R) -> &ChannelId,
    handler: fn(&Channel, R, Handle) -> Work<R::Response>,
) -> Method {
    let channels = channels.clone();
    let method =
        Method::new(move |request, Call { module, .. }| match channels.get(name(&request)) {
            Some(channel) => handler(channel, request, module),
            None => fail(Retry::NEVER.because(format!("no channel `{}` here", name(&request)))),
        });
    method.only_for(CallerKind::Kernel)
}

fn fail<T: Send + 'static>(error: RpcError) -> Work<T> {
    ready(Err(error.into())).boxed()
}
