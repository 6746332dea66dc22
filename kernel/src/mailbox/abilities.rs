//! Passes on to a channel's module the calls that are not sends.

use std::time::Duration;

use kite_protocol::action::{Abilities, Act, GetAbilities};
use kite_protocol::rpc::parse_params;
use kite_protocol::{ChannelId, ErrorCode, ModuleId, PlatformId, RpcError};
use kite_sdk::link::Outcome;

use crate::Kernel;
use crate::bus::DEFAULT_CALL_TIME;
use crate::work::Result;

/// Long enough for a plugin to load.
const ASKING_TIME: Duration = Duration::from_secs(30);

impl Kernel {
    pub async fn abilities(&self, asked: GetAbilities) -> Result<Abilities> {
        let (module, account) = self.module_of(&asked.channel, asked.account.as_ref())?;
        let asked = GetAbilities { account: Some(account), ..asked };
        match self.bus.call(&module, &asked, ASKING_TIME).await {
            Err(error) if error.code == ErrorCode::METHOD_NOT_FOUND => Ok(Abilities::default()),
            answer => parse_params(Some(&answer?)),
        }
    }

    pub async fn act(&self, act: Act) -> Outcome {
        let (module, account) = self.module_of(&act.channel, act.account.as_ref())?;
        self.bus.call(&module, &Act { account: Some(account), ..act }, DEFAULT_CALL_TIME).await
    }

    fn module_of(
        &self,
        channel: &ChannelId,
        account: Option<&PlatformId>,
    ) -> Result<(ModuleId, PlatformId)> {
        let sender = self.registry.borrow().sender(channel, account);
        sender.ok_or_else(|| RpcError::not_found(format!("the channel {channel} is not open")))
    }
}
