//! Takes the kernel's calls of tools and hooks to their plugins.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kite_protocol::RpcError;
use kite_protocol::hook::{Data, HookCall, Point};
use kite_protocol::rpc::{Caller, CallerKind, parse_params, to_raw};
use kite_protocol::tool::Invocation;
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::value::StrDeserializer;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::board::Board;
use crate::context::{HookContext, ToolContext};
use crate::hooks::{self, Outcome, Step, Turns};
use crate::node::state_folder;
use crate::offers::Target;
use crate::wire::{self, Execute, RunHook};

pub struct Calls {
    board: Board,
    state: PathBuf,
    /// By the key in the registration.
    targets: Mutex<BTreeMap<String, Target>>,
    turns: Mutex<Turns>,
}

impl Calls {
    pub fn new(board: Board, data: &Path) -> Self {
        let (targets, turns) = Default::default();
        Self { board, state: state_folder(data), targets, turns }
    }

    pub fn route(&self, targets: BTreeMap<String, Target>) {
        *self.targets.lock() = targets;
    }

    pub async fn answer(
        self: Arc<Self>,
        method: String,
        params: Box<RawValue>,
        caller: Option<Caller>,
    ) -> Result<Box<RawValue>, RpcError> {
        let point = method.strip_prefix("hooks.").map(StrDeserializer::<serde_json::Error>::new);
        let point = point.and_then(|name| Point::deserialize(name).ok());
        let target = self.targets.lock().get(&method).cloned();
        // Anyone else's context would be their own claim.
        let is_gated = caller.is_some_and(|caller| caller.kind == CallerKind::Kernel);
        match (point, target) {
            (None, None) => Err(RpcError::not_found(format!("no plugin has a tool `{method}`"))),
            _ if !is_gated => Err(RpcError::forbidden("go through `tool.call` or `hook.run`")),
            (Some(point), _) => Ok(to_raw(&self.hook(point, parse_params(Some(&params))?).await?)),
            (_, Some(target)) => self.tool(target, parse_params(Some(&params))?).await,
        }
    }

    async fn tool(
        &self,
        (plugin, tool): Target,
        call: Invocation,
    ) -> Result<Box<RawValue>, RpcError> {
        let (line, _) = self.board.line(&plugin).await?;
        let execute = Execute {
            plugin: &plugin,
            tool: &tool,
            call_id: &call.call_id,
            args: &call.args,
            context: ToolContext::new(&call.context, line.plugin.package.dialect, &self.state),
        };
        line.call(wire::EXECUTE, &execute, line.plugin.time_limit()).await
    }

    /// Runs one plugin's handlers for a point, and returns what they change.
    async fn hook(&self, point: Point, call: HookCall) -> Result<Data, RpcError> {
        let HookCall { data, context: Some(context), plugin: Some(plugin) } = call else {
            return Ok(Data::new());
        };
        let step = Step::new(point, &data, &context);
        if let Some(earlier) = step.turn().and_then(|turn| self.turns.lock().recall(&plugin, turn))
        {
            return Ok(step.changes(&earlier));
        }

        let (line, loaded) = self.board.line(&plugin).await?;
        let mut outcome = Outcome::default();
        for (index, handler) in hooks::handlers(&loaded, point) {
            let context = HookContext::new(&context, line.plugin.package.dialect, &self.state);
            let (event, context) = step.translate(context, &outcome);
            let run = RunHook { plugin: &plugin, index, event, context };
            match line.call::<Value>(wire::HOOK, &run, hooks::TIME_LIMIT).await {
                Ok(returned) => step.absorb(&mut outcome, &returned),
                Err(error) if point == Point::BeforeToolCall => return Err(error),
                Err(error) => tracing::warn!("{plugin}: skipped its {}: {error}", handler.name),
            }
            if outcome.is_blocked() {
                break;
            }
        }
        let changes = step.changes(&outcome);
        if let Some(turn) = step.turn() {
            self.turns.lock().remember(&plugin, turn, outcome);
        }
        Ok(changes)
    }
}
