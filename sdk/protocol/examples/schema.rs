//! Prints the JSON Schema from which the other SDKs' types are made.

use kite_protocol::*;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

/// The definitions of the types, as they are under the settings' contract.
macro_rules! definitions {
    ($settings:expr; $($name:ty),* $(,)?) => {{
        let mut generator = $settings.into_generator();
        $(generator.subschema_for::<$name>();)*
        generator.take_definitions(true)
    }};
}

fn main() {
    // What a module is given has all its members. What it gives may leave out those with defaults.
    let mut definitions = definitions!(SchemaSettings::draft07().for_serialize();
        boot::Credentials, layout::Layout, event::Delivery<Value>, event::Published, rpc::Caller,
        tool::Invocation<Map<String, Value>>, hook::HookCall, channel::Deliver, channel::Queued,
        settings::Shown,
    );
    definitions.extend(definitions!(SchemaSettings::draft07().for_deserialize();
        registry::Registration, tool::ToolOffer, tool::ToolOutput, tool::Claim, hook::HookOffer,
        channel::MessageReceived, channel::QueueSend, channel::Delivered, channel::Retry,
        action::Abilities, RpcError,
    ));
    println!("{:#}", json!({ "definitions": definitions }));
}
