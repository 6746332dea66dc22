//! Publishing and subscribing.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::rpc::Text;
use crate::{Done, ModuleId, Timestamp, event, request};

/// The method that publishes a [`Publish`].
pub const PUBLISH: &str = "event.publish";
/// The notification that delivers a [`Delivery`].
pub const DELIVER: &str = "event";

/// In a pattern `*` is one segment and `>` the rest; a last `*` also takes the rest.
#[derive(Debug, Serialize, Deserialize)]
pub struct Subscribe {
    pub events: Vec<String>,
}
request!(Subscribe, "event.subscribe" => Done);

#[derive(Debug, Serialize, Deserialize)]
pub struct Unsubscribe {
    pub events: Vec<String>,
}
request!(Unsubscribe, "event.unsubscribe" => Done);

#[derive(Debug, Serialize, Deserialize)]
pub struct Publish<'a, Data> {
    /// A repeat of a recent id from the same module is dropped.
    #[serde(borrow)]
    pub event_id: Option<Text<'a>>,
    #[serde(borrow)]
    pub event: Text<'a>,
    pub data: Option<Data>,
}

#[derive(Debug, Default, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Published {
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub duplicate: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Delivery<'a, Data> {
    #[serde(borrow)]
    pub event_id: Text<'a>,
    #[serde(borrow)]
    pub event: Text<'a>,
    pub source: ModuleId,
    pub timestamp: Timestamp,
    pub data: Data,
}

macro_rules! module_event {
    ($(#[$doc:meta])* $data:ident, $name:literal) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Serialize, Deserialize)]
        pub struct $data {
            pub module_id: ModuleId,
        }
        event!($data, $name);
    };
}

module_event!(ModuleStarting, "module.starting");
module_event!(
    /// A module has subscribed and registered.
    ModuleReady,
    "module.ready"
);
module_event!(ModuleStarted, "module.started");
module_event!(
    /// Asks a module that declared `graceful_shutdown` to finish and exit.
    ModuleShutdown,
    "module.shutdown"
);
module_event!(ModuleStopped, "module.stopped");

/// Something that the operator should read. The launcher prints it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OperatorNotice {
    pub text: String,
}
event!(OperatorNotice, "operator.notice");
