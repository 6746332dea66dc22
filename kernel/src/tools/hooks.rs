//! Runs the hooks at a point.

use std::sync::Arc;
use std::time::Duration;

use kite_protocol::channel::QueueSend;
use kite_protocol::hook::{CHANGEABLE, ChainResult, Data, HookCall, Point, RunHooks};
use kite_protocol::rpc::to_raw;
use kite_protocol::tool::Claim;
use kite_protocol::{ModuleId, RpcError};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Party, Principal};
use crate::Kernel;
use crate::shelf::Hook;
use crate::work::{Effect, Result, Work};

const DEFAULT_HOOK_TIME: Duration = Duration::from_secs(10);

pub fn hook_data(data: &impl Serialize) -> Data {
    serde_json::from_str(to_raw(data).get()).unwrap_or_default()
}

impl Kernel {
    /// `hook.run`.
    pub async fn run_hooks_for(
        self: Arc<Self>,
        RunHooks { point, data, context }: RunHooks,
    ) -> Result<ChainResult> {
        let party = self.party_if_any(context).await?;
        if point.is_modifying() {
            return Ok(self.run_hooks(point, data, party.as_ref(), None).await);
        }
        self.tell_hooks(point, data, party);
        Ok(ChainResult::default())
    }

    /// Each hook gets what the last one left. Those of `except` are left out.
    pub async fn run_hooks(
        &self,
        point: Point,
        data: Data,
        party: Option<&Party>,
        except: Option<&ModuleId>,
    ) -> ChainResult {
        let shelf = self.gate.shelf();
        let is_due = |hook: &&Hook| {
            hook.point == point
                && Some(&hook.module) != except
                && party.map_or(hook.offer.plugin.is_none(), |party| party.rights.admit(hook))
        };
        let mut chain = ChainResult { data, ..ChainResult::default() };
        for hook in shelf.hooks().iter().filter(is_due) {
            match self.call_hook(hook, &chain.data, party).await {
                _ if !point.is_modifying() => {}
                Ok(result) => merge(&mut chain, result),
                Err(_) if hook.offer.required => {
                    chain.block = true;
                    chain.reason = Some(format!("a required hook of {} failed", hook.module));
                }
                Err(_) => {}
            }
            if chain.block {
                break;
            }
        }
        chain
    }

    /// For a point at which nothing waits.
    pub fn tell_hooks(self: &Arc<Self>, point: Point, data: Data, party: Option<Party>) {
        let kernel = self.clone();
        tokio::spawn(async move { kernel.run_hooks(point, data, party.as_ref(), None).await });
    }

    /// The text as the hooks leave it, or an error if one blocks it. A module's own hook is left
    /// out of what it sends, or a hook that sends would call itself for ever.
    pub async fn vet_message(
        self: &Arc<Self>,
        message: &QueueSend,
        claim: Option<Claim>,
        sender: Option<&ModuleId>,
    ) -> Result<String> {
        let party = self.party_if_any(claim).await.unwrap_or_default();
        let QueueSend { content, channel, to, session_id, .. } = message;
        let data =
            json!({ "content": content, "channel": channel, "to": to, "session_id": session_id });
        let chain = self
            .run_hooks(Point::BeforeMessageSend, hook_data(&data), party.as_ref(), sender)
            .await;
        if chain.block {
            let reason = chain.reason.unwrap_or_else(|| "it gave no reason".into());
            return Err(RpcError::forbidden(format!("a hook blocked the message: {reason}")));
        }
        Ok(chain.data.get("content").and_then(Value::as_str).unwrap_or(content).to_owned())
    }

    async fn party_if_any(self: &Arc<Self>, claim: Option<Claim>) -> Result<Option<Party>> {
        let Some(claim) = claim else { return Ok(None) };
        self.party(Principal::trusted(), claim).await.map(Some)
    }

    async fn call_hook(&self, hook: &Hook, data: &Data, party: Option<&Party>) -> Result<Value> {
        let Hook { module, point, offer } = hook;
        let context = party.map(Party::furnished_context).transpose()?;
        let params =
            to_raw(&HookCall { data: data.clone(), context, plugin: offer.plugin.clone() });
        let time = offer.timeout_ms.map_or(DEFAULT_HOOK_TIME, Duration::from_millis);
        self.wait_for_return(module).await;
        let result = self.bus.call_method(module, &point.method(), &params, time).await;
        let result =
            result.inspect_err(|error| tracing::warn!("{module}'s {point} hook failed: {error}"));
        Ok(serde_json::from_str(result?.get()).unwrap_or_default())
    }
}

impl Work<'_> {
    /// Once this work is on disk. `prepare` runs only if there is a hook to tell.
    pub fn tell_hooks<T: Serialize>(
        &mut self,
        point: Point,
        prepare: impl FnOnce(&Self) -> (Option<Party>, T),
    ) {
        if self.gate.shelf().has_hooks(point) {
            let (party, data) = prepare(self);
            self.then(Effect::TellHooks(point, hook_data(&data), party.map(Box::new)));
        }
    }
}

fn merge(chain: &mut ChainResult, mut result: Value) {
    for key in CHANGEABLE {
        if let Some(value) = result.get_mut(key).map(Value::take).filter(|value| !value.is_null()) {
            chain.data.insert(key.into(), value);
        }
    }
    chain.block = result["block"] == true;
    chain.reason = result["reason"].as_str().filter(|_| chain.block).map(String::from);
}
