//! A hook, as the method that the kernel calls.

use kite_protocol::rpc::CallerKind;
use kite_protocol::tool;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::methods::{Call, Method};
use super::{Handle, Result};

/// What a hook gets beside its data.
#[derive(Clone)]
pub struct HookContext {
    /// Whom the step is taken for, and where. Some are taken for nobody.
    pub party: Option<tool::Context>,
    pub module: Handle,
}

/// A `HookCall`, with its data in the handler's own type.
#[derive(Deserialize)]
struct Params<Data> {
    data: Data,
    context: Option<tool::Context>,
}

pub(super) fn method<Data, Changes, F>(
    handle: impl Fn(Data, HookContext) -> F + Send + Sync + 'static,
) -> Method
where
    Data: DeserializeOwned + Send + 'static,
    Changes: Serialize,
    F: Future<Output = Result<Changes>> + Send + 'static,
{
    let method = Method::new(move |Params { data, context }, Call { module, .. }| {
        handle(data, HookContext { party: context, module })
    });
    method.only_for(CallerKind::Kernel)
}
