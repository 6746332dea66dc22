//! One call's way through the gate: the switches, the hooks, the schema, an owner, the provider.

use std::sync::Arc;
use std::time::{Duration, Instant};

use kite_protocol::hook::Point;
use kite_protocol::identity::Verdict;
use kite_protocol::oversight::Fate;
use kite_protocol::rpc::{parse_params, to_raw};
use kite_protocol::tool::{CallTool, Invocation, SkillName, ToolCompleted};
use kite_protocol::{Event, ModuleId, RpcError};
use kite_sdk::link::Outcome;
use kite_switches::Subject;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::record::Record;
use super::{Party, Principal, hook_data};
use crate::Kernel;
use crate::bus::DEFAULT_CALL_TIME;
use crate::gate::Rights;
use crate::shelf::Item;
use crate::text::clip;
use crate::work::Result;

const MAX_ARGS_BYTES: usize = 4 << 20;

pub struct Call {
    pub principal: Principal,
    pub request: CallTool,
    /// Set if the caller named the module too.
    pub item: Option<Arc<Item>>,
}

/// A call on its way.
pub(super) struct Passage<'a> {
    pub kernel: &'a Arc<Kernel>,
    pub party: Party,
    pub item: Arc<Item>,
    pub id: String,
    pub args: Box<RawValue>,
    pub record: Record,
}

impl Call {
    pub async fn run(self, kernel: Arc<Kernel>) -> Outcome {
        let Self { principal, request: CallTool { name, args, context: claim, call_id, .. }, item } =
            self;
        let args = args.unwrap_or_else(|| to_raw(&json!({})));
        if args.get().len() > MAX_ARGS_BYTES {
            return Err(RpcError::invalid("the arguments are over the limit of 4 MiB"));
        }
        let party = kernel.party(principal.clone(), claim.clone()).await?;
        let item = item.map_or_else(|| find(&party.rights, &name), Ok)?;
        let record = Record::new(&kernel.audit, &party.context, item.subject.to_string(), &args);
        let id = call_id.unwrap_or_else(|| format!("call-{:016x}", rand::random::<u64>()));
        let mut passage = Passage { kernel: &kernel, party, item, id, args, record };

        // The switches come first, so that no hook hears of a call that they deny.
        let verdict = passage.consult_switches()?;
        passage.run_hooks().await?;
        passage.check_args()?;
        if verdict == Verdict::Ask {
            passage.ask_owners().await?;
            passage.party.rights = kernel.party(principal, claim).await?.rights;
            passage.consult_switches()?;
        }
        passage.invoke().await
    }
}

impl Passage<'_> {
    /// The refusal names no file, since a model or a stranger may read it.
    fn consult_switches(&mut self) -> Result<Verdict> {
        let ruling = self.party.rights.to_call(&self.item);
        self.record.entry.ground = Some(ruling.ground.to_string());
        if ruling.denies() {
            let (tool, peer) = (&self.item.subject, &self.party.context.peer_identity);
            let error = RpcError::forbidden(format!("`{tool}` is not allowed for {peer} here"));
            return Err(self.record.fail(Fate::Denied, error));
        }
        Ok(ruling.verdict)
    }

    async fn run_hooks(&mut self) -> Result<()> {
        if !self.party.rights.shelf.has_hooks(Point::BeforeToolCall) {
            return Ok(());
        }
        let data = hook_data(&self.description());
        let mut chain =
            self.kernel.run_hooks(Point::BeforeToolCall, data, Some(&self.party), None).await;
        if chain.block {
            let reason = chain.reason.as_deref().unwrap_or("it gave no reason");
            let error = RpcError::forbidden(format!("a hook blocked the call: {reason}"));
            return Err(self.record.fail(Fate::Blocked, error));
        }
        self.args = to_raw(&chain.data.remove("args"));
        self.record.set_args(&self.args);
        Ok(())
    }

    /// The provider gets what was checked and shown, and not text that it might read otherwise, as
    /// with a key that appears twice.
    fn check_args(&mut self) -> Result<()> {
        let checked = parse_params::<Value>(Some(&self.args))
            .and_then(|args| self.item.schema.check(&args).map(|()| args));
        let args = checked.map_err(|error| self.record.fail(Fate::Invalid, error))?;
        self.args = match &self.item.subject {
            Subject::Skill(name) => to_raw(&SkillName { name: name.clone() }),
            _ => to_raw(&args),
        };
        Ok(())
    }

    async fn invoke(mut self) -> Outcome {
        let Self { kernel, party, item, id, args, record } = &mut self;
        let context =
            party.furnished_context().map_err(|error| record.fail(Fate::Failed, error))?;
        let settings = party.rights.settings_for(item);
        let params = match item.subject {
            Subject::Rpc(_) => args.clone(),
            _ => to_raw(&Invocation { args: &**args, context, call_id: id.clone(), settings }),
        };

        kernel.wait_for_return(&item.module).await;
        record.reach(Fate::Started);
        let (began, time) = (Instant::now(), item.time.unwrap_or(DEFAULT_CALL_TIME));
        let outcome = kernel.bus.call_method(&item.module, &item.method, &params, time).await;
        match &outcome {
            Ok(_) => record.end(Fate::Succeeded),
            Err(error) => drop(record.fail(Fate::Failed, error.clone())),
        }
        self.announce(&outcome, began.elapsed());
        outcome
    }

    fn announce(self, outcome: &Outcome, took: Duration) {
        let is_hooked = self.party.rights.shelf.has_hooks(Point::AfterToolCall);
        if !is_hooked && !self.kernel.bus.has_subscribers(ToolCompleted::NAME) {
            return;
        }
        let completed = ToolCompleted {
            tool: self.item.subject.to_string(),
            call_id: self.id,
            args: self.args,
            result: outcome.as_ref().ok().cloned(),
            error: outcome.as_ref().err().map(ToString::to_string),
            duration_ms: took.as_millis().try_into().unwrap_or(u64::MAX),
            context: self.party.context.clone(),
        };
        self.kernel.bus.announce(
            &ModuleId::kernel(),
            None,
            ToolCompleted::NAME,
            &to_raw(&completed),
        );
        if is_hooked {
            let mut data = hook_data(&completed);
            data.insert("name".into(), self.item.name().into());
            self.kernel.tell_hooks(Point::AfterToolCall, data, Some(self.party));
        }
    }

    fn description(&self) -> impl serde::Serialize {
        let (tool, name) = (self.item.subject.to_string(), self.item.name());
        let args = serde_json::from_str::<Value>(self.args.get()).unwrap_or_default();
        json!({ "tool": tool, "name": name, "call_id": self.id, "args": args })
    }
}

/// It suggests only what the party may use.
fn find(rights: &Rights, name: &str) -> Result<Arc<Item>> {
    rights.shelf.find(name)?.cloned().ok_or_else(|| {
        let name = clip(name, 200);
        let usable: Vec<_> =
            rights.usable().map(|(item, _)| rights.shelf.short_name(item)).collect();
        let hint = kite_home::hint(&name, usable.iter().map(String::as_str));
        RpcError::not_found(format!("there is no tool `{name}`{hint}"))
    })
}
