//! Brings a running module its settings.

use std::sync::Arc;

use kite_home::FileError;
use kite_protocol::settings::{ApplySettings, Shown};
use kite_protocol::{ModuleId, RpcError};

use super::Roster;
use crate::settings::Settings;

impl Roster {
    pub fn settings(&self, id: &ModuleId) -> Result<Arc<Settings>, RpcError> {
        self.supervised(id)
            .and_then(|module| module.settings)
            .ok_or_else(|| RpcError::not_found(format!("{id} has no `settings` in its module.md")))
    }

    /// Answers once the module works with the new values.
    pub async fn change_settings(
        &self,
        id: &ModuleId,
        change: impl FnOnce(&Settings) -> Result<(), FileError>,
    ) -> Result<Shown, RpcError> {
        let invalid = |fault: FileError| RpcError::invalid(fault.to_string());
        let settings = self.settings(id)?;
        change(&settings).map_err(invalid)?;
        self.apply_settings(id).await;
        settings.show().map_err(invalid)
    }

    /// Tells the module if its file has changed. One that is not connected asks when it connects.
    pub async fn apply_settings(&self, id: &ModuleId) {
        if let Ok(settings) = self.settings(id)
            && settings.reload() == Ok(true)
            && let Some(session) = self.context.session()
        {
            let values = settings.values();
            let _ = session.client.call_module(id, &ApplySettings { values }).await;
        }
    }
}
