//! One client's requests: which part of the kernel, or which module, answers each.

mod gated;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{FutureExt, TryFutureExt};
use kite_protocol::action::GetAbilities;
use kite_protocol::boot::{GenerateTokens, Token};
use kite_protocol::channel::{MAX_CONTENT_BYTES, MessageReceived, QueueSend, Report};
use kite_protocol::event::{ModuleReady, PUBLISH, Publish, Published, Subscribe, Unsubscribe};
use kite_protocol::hook::{Point, RunHooks};
use kite_protocol::launcher::{Expect, GetKernelStatus};
use kite_protocol::oversight::{ListAudit, ListQuestions};
use kite_protocol::registry::{Deregister, ListModules, Lookup, Registration};
use kite_protocol::rpc::{Caller, CallerKind, Message, parse_params, to_raw};
use kite_protocol::{Done, ErrorCode, Event, ModuleId, Request, RpcError};
use kite_sdk::link::{Dispatch, Reply, Wire};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::bus::{DEFAULT_CALL_TIME, Pattern, check_event_name};
use crate::shelf::Offers;
use crate::{Kernel, methods};

const MAX_SUBSCRIPTIONS: usize = 4096;

pub struct Connection {
    kernel: Arc<Kernel>,
    caller: Caller,
    token: Token,
    wire: Arc<Wire>,
    subscriptions: HashSet<Pattern>,
    /// Those whose queues this client has filled. Its next frame waits for them.
    congested: Vec<Arc<Wire>>,
}

impl Connection {
    pub fn open(kernel: Arc<Kernel>, caller: Caller, token: Token, wire: Arc<Wire>) -> Self {
        kernel.bus.join(&caller.id, &wire);
        // A connection that this one replaces must not leave its registration standing.
        kernel.update_registry(|registry| registry.lose(&caller));
        Self { kernel, caller, token, wire, subscriptions: HashSet::new(), congested: Vec::new() }
    }

    fn answer(&mut self, method: &str, request: &Message) -> Result<Reply, RpcError> {
        let params = request.params;
        if let Some(reply) = self.through_gate(method, params)? {
            return Ok(reply);
        }
        match method {
            _ if self.caller.kind == CallerKind::Peer => {
                Err(RpcError::forbidden("a peer's token can only list and call tools"))
            }
            RunHooks::METHOD => Ok(later(self.kernel.clone().run_hooks_for(parse_params(params)?))),
            QueueSend::METHOD if self.kernel.gate.shelf().has_hooks(Point::BeforeMessageSend) => {
                Ok(later(self.send_past_hooks(parse_params(params)?)))
            }
            QueueSend::METHOD => Ok(later(self.kernel.send(parse_params(params)?))),
            GetAbilities::METHOD => {
                let (kernel, asked) = (self.kernel.clone(), parse_params(params)?);
                Ok(later(async move { kernel.abilities(asked).await }))
            }
            ListQuestions::METHOD => now(&self.kernel.gate.approvals.questions()),
            ListAudit::METHOD => {
                Ok(later(self.kernel.audit.list(parse_params(params)?).err_into()))
            }
            PUBLISH => self.publish(parse_params(params)?),
            Subscribe::METHOD => now(&self.subscribe(&parse_params(params)?)?),
            Unsubscribe::METHOD => now(&self.unsubscribe(&parse_params(params)?)?),
            Registration::METHOD => now(&self.register(parse_params(params)?)?),
            Deregister::METHOD => now(&self.deregister(&parse_params(params)?)?),
            Lookup::METHOD => now(&self.kernel.registry.borrow().lookup(&parse_params(params)?)),
            ListModules::METHOD => now(&self.kernel.registry.borrow().modules()),
            Report::METHOD => {
                let report = parse_params(params)?;
                self.kernel.update_registry(|registry| registry.report(&self.caller.id, report));
                now(&Done {})
            }
            GetKernelStatus::METHOD => Ok(later(self.kernel.status())),
            GenerateTokens::METHOD if self.caller.kind == CallerKind::Launcher => {
                now(&self.kernel.tokens.generate(parse_params(params)?)?)
            }
            Expect::METHOD if self.caller.kind == CallerKind::Launcher => {
                let expect = parse_params(params)?;
                self.kernel.update_registry(|registry| registry.expect(expect));
                now(&Done {})
            }
            GenerateTokens::METHOD | Expect::METHOD => {
                Err(RpcError::forbidden(format!("only the launcher may call {method}")))
            }
            _ => match methods::stored(method, params) {
                Some(job) => Ok(Reply::Later(self.kernel.transact(job?).boxed())),
                None => self.route(method, request),
            },
        }
    }

    fn publish(&mut self, event: Publish<&RawValue>) -> Result<Reply, RpcError> {
        check_event_name(&event.event)?;
        let data = event.data.unwrap_or(RawValue::NULL);
        if &*event.event == MessageReceived::NAME {
            return self.receive(event.event_id.as_deref(), data);
        }
        let (bus, source) = (&self.kernel.bus, &self.caller.id);
        // A module that starts again may count its ids from the beginning, and is still ready.
        let checked_id = event.event_id.as_deref().filter(|_| &*event.event != ModuleReady::NAME);
        let duplicate = checked_id.is_some_and(|id| bus.is_repeat(source, id));
        if !duplicate {
            bus.deliver(source, event.event_id.as_deref(), &event.event, data, &mut self.congested);
        }
        now(&Published { duplicate })
    }

    /// A chat message is the one event that goes to disk, and through the gate.
    fn receive(&self, event_id: Option<&str>, data: &RawValue) -> Result<Reply, RpcError> {
        if data.get().len() > MAX_CONTENT_BYTES {
            return Err(RpcError::invalid("the message is over the limit of 1 MiB"));
        }
        let message: MessageReceived = parse_params(Some(data))?;
        let (source, channel) = (self.caller.id.clone(), &message.channel);
        if !self.kernel.registry.borrow().has_channel(&source, channel) {
            return Err(RpcError::forbidden(format!(
                "{source} has not registered the channel `{channel}`; list it under `channels` in \
                 registry.register"
            )));
        }
        let event_id = event_id.map(str::to_owned);
        if !message.media.is_empty() {
            return Ok(later(self.kernel.clone().receive_with_files(source, event_id, message)));
        }
        Ok(later(self.kernel.transact(move |work| work.receive(&source, event_id, message))))
    }

    fn subscribe(&mut self, request: &Subscribe) -> Result<Done, RpcError> {
        if self.subscriptions.len() + request.events.len() > MAX_SUBSCRIPTIONS {
            let message = format!("over {MAX_SUBSCRIPTIONS} subscriptions; use wildcards");
            return Err(RpcError::over_limit(message));
        }
        for pattern in patterns(&request.events)? {
            if self.subscriptions.insert(pattern.clone()) {
                self.kernel.bus.subscribe(&pattern, &self.wire);
            }
        }
        Ok(Done {})
    }

    fn unsubscribe(&mut self, request: &Unsubscribe) -> Result<Done, RpcError> {
        for pattern in patterns(&request.events)? {
            self.subscriptions.remove(&pattern);
            self.kernel.bus.unsubscribe(&pattern, &self.wire);
        }
        Ok(Done {})
    }

    fn register(&self, registration: Registration) -> Result<Done, RpcError> {
        self.check_is_own(registration.module_id.as_ref())?;
        self.kernel.registry.borrow().check(&self.caller, &registration)?;
        let (id, home) = (&self.caller.id, &self.kernel.gate.home);
        let folder = self.kernel.tokens.folder_of(id).unwrap_or_else(|| home.service_folder(id));
        let offers = Offers::read(id, &folder, &registration)?;
        self.kernel.update_registry(|registry| registry.register(id, registration, offers));
        Ok(Done {})
    }

    fn deregister(&self, request: &Deregister) -> Result<Done, RpcError> {
        self.check_is_own(request.module_id.as_ref())?;
        self.kernel.update_registry(|registry| registry.withdraw(&self.caller.id));
        Ok(Done {})
    }

    fn check_is_own(&self, named: Option<&ModuleId>) -> Result<(), RpcError> {
        let own = &self.caller.id;
        match named.filter(|named| *named != own) {
            Some(other) => Err(RpcError::forbidden(format!("{own} cannot speak for {other}"))),
            None => Ok(()),
        }
    }

    fn route(&mut self, method: &str, request: &Message) -> Result<Reply, RpcError> {
        let Some((module, own_method)) = target_of(method) else {
            let message =
                format!("there is no method `{method}`; a module's is `<module>.<method>`");
            return Err(RpcError::new(ErrorCode::METHOD_NOT_FOUND, message));
        };
        let target = self.kernel.bus.wire_of(&module)?;
        let caller = Some(self.caller.clone());
        let forwarded = Message {
            caller,
            params: request.params,
            ..Message::request(None, own_method, RawValue::NULL)
        };

        let reply = if request.id.is_some() {
            let time = request.timeout_ms.map_or(DEFAULT_CALL_TIME, Duration::from_millis);
            Reply::Later(crate::bus::call(&target, module, forwarded, time).boxed())
        } else {
            Reply::Now(target.send(&forwarded).map(|()| to_raw(&Done {})))
        };
        self.congested.extend(target.is_congested().then_some(target));
        Ok(reply)
    }
}

impl Dispatch for Connection {
    fn dispatch(&mut self, method: &str, request: &Message) -> Reply {
        self.answer(method, request).unwrap_or_else(|error| Reply::Now(Err(error)))
    }

    async fn pace(&mut self) {
        self.congested.extend(self.wire.is_congested().then(|| self.wire.clone()));
        while let Some(wire) = self.congested.pop() {
            wire.relieve().await;
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let Self { kernel, caller, wire, .. } = self;
        for pattern in &self.subscriptions {
            kernel.bus.unsubscribe(pattern, wire);
        }
        if kernel.bus.leave(caller, wire) {
            kernel.update_registry(|registry| registry.lose(caller));
        }
    }
}

/// The module and its method, in `<module>.<method>`.
fn target_of(method: &str) -> Option<(ModuleId, &str)> {
    let (id, method) = method.split_once('.')?;
    Some((id.parse().ok().filter(|id: &ModuleId| !id.is_kernel())?, method))
}

fn patterns(texts: &[String]) -> Result<Vec<Pattern>, RpcError> {
    texts.iter().map(|text| text.parse()).collect()
}

fn now(result: &impl Serialize) -> Result<Reply, RpcError> {
    Ok(Reply::Now(Ok(to_raw(result))))
}

fn later<T: Serialize>(work: impl Future<Output = Result<T, RpcError>> + Send + 'static) -> Reply {
    Reply::Later(work.map(|result| Ok(to_raw(&result?))).boxed())
}
