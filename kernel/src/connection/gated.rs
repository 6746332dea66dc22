//! The requests that go through the gate, whoever makes them.

use futures_util::FutureExt;
use kite_protocol::action::Act;
use kite_protocol::channel::{QueueSend, Queued};
use kite_protocol::rpc::{CallerKind, parse_params};
use kite_protocol::tool::{Bearer, CallTool, Claim, ListTools, LoadSkill};
use kite_protocol::{ChannelId, ModuleId, Request, RpcError};
use kite_sdk::link::Reply;
use serde_json::value::RawValue;

use super::{Connection, later, target_of};
use crate::tools::{Call, Principal};
use crate::work::Result;

impl Connection {
    /// `None` if the method is no tool, and none of the kernel's for tools.
    pub(super) fn through_gate(
        &self,
        method: &str,
        params: Option<&RawValue>,
    ) -> Result<Option<Reply>> {
        let item = match (method, target_of(method)) {
            (ListTools::METHOD, _) => return self.list_tools(parse_params(params)?).map(Some),
            (CallTool::METHOD, _) => None,
            (_, Some((_, LoadSkill::METHOD))) => {
                return Err(RpcError::forbidden("load a skill with tool.call, as `skill:<name>`"));
            }
            (Act::METHOD, _) if self.is_tools_module() => {
                let (kernel, act) = (self.kernel.clone(), parse_params(params)?);
                return Ok(Some(Reply::Later(async move { kernel.act(act).await }.boxed())));
            }
            (Act::METHOD, _) | (_, Some((_, Act::METHOD))) => {
                return Err(RpcError::forbidden("take an action with tool.call, as `message`"));
            }
            (_, Some((module, method))) => {
                match self.kernel.gate.shelf().tool_at(&module, method)? {
                    Some(item) => Some(item.clone()),
                    None => return Ok(None),
                }
            }
            (_, None) => return Ok(None),
        };
        let request: CallTool = parse_params(params)?;
        let call = Call { principal: self.principal(request.bearer.as_ref())?, request, item };
        Ok(Some(Reply::Later(call.run(self.kernel.clone()).boxed())))
    }

    pub(super) fn send_past_hooks(
        &self,
        request: QueueSend,
    ) -> impl Future<Output = Result<Queued>> + use<> {
        let (kernel, sender) = (self.kernel.clone(), self.caller.id.clone());
        async move {
            let id = request.session_id.clone();
            let session =
                kernel.store.run(move |tx| id.map(|id| tx.session(&id)).transpose()).await?;
            let claim = session.flatten().and_then(|it| Some(Claim::in_session(&it.peer?, &it.id)));
            let content = kernel.vet_message(&request, claim, Some(&sender)).await?;
            kernel.send(QueueSend { content, ..request }).await
        }
    }

    fn is_tools_module(&self) -> bool {
        self.caller.kind == CallerKind::Module && self.caller.id == ModuleId::tools()
    }

    fn list_tools(&self, ListTools { context, bearer }: ListTools) -> Result<Reply> {
        let (kernel, principal) = (self.kernel.clone(), self.principal(bearer.as_ref())?);
        Ok(later(async move { Ok(kernel.party(principal, context).await?.rights.toolbox()) }))
    }

    /// A peer's token is looked up for each request, so that revoking it takes effect at once.
    fn principal(&self, passed_on: Option<&Bearer>) -> Result<Principal> {
        let tokens = &self.kernel.tokens;
        if self.caller.kind == CallerKind::Peer {
            // `kite mcp` connects with the peer's own token.
            let route = passed_on.map(|it| it.route.clone()).filter(|it| *it == ChannelId::mcp());
            let route = route.unwrap_or_else(ChannelId::rpc);
            return tokens.principal(&Bearer { token: self.token.clone(), route });
        }
        passed_on.map_or_else(|| Ok(Principal::trusted()), |bearer| tokens.principal(bearer))
    }
}
