//! A module's settings. The launcher keeps them, in `config.json` in the module's folder, and each
//! of its methods here is about the module that calls it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Done, request};

pub type Values = Map<String, Value>;

/// The values to work with: defaults filled in, and `${VAR}` read. They may hold secrets.
#[derive(Debug, Serialize, Deserialize)]
pub struct LoadSettings {}
request!(LoadSettings, "load_settings" => Values);

/// The launcher's call to a module whose values have changed.
#[derive(Debug, Serialize, Deserialize)]
pub struct ApplySettings {
    pub values: Values,
}
request!(ApplySettings, "apply_settings" => Done);

/// A module offers this and the next two under `tools.rpc.module.config`, and passes them on.
#[derive(Debug, Serialize, Deserialize)]
pub struct GetSettings {}
request!(GetSettings, "get_settings" => Shown);

/// Changes the settings that it names. `null` brings back a default, and a mask changes nothing.
#[derive(Debug, Serialize, Deserialize)]
pub struct UpdateSettings(pub Values);
request!(UpdateSettings, "update_settings" => Shown);

#[derive(Debug, Serialize, Deserialize)]
pub struct ResetSettings {}
request!(ResetSettings, "reset_settings" => Shown);

/// Settings as people may see them: secrets masked, and `${VAR}` as it is written.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Shown {
    pub values: Values,
    pub schema: Value,
}
