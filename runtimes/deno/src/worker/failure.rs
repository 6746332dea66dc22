//! Words an error with the author's own file and line.

use deno_core::error::{CoreError, CoreErrorKind, JsError};
use kite_protocol::RpcError;

use crate::wire::Handler;

/// What QuickJS and V8 throw when they cannot get memory.
const NO_MEMORY: [&str; 2] = ["out of memory", "Array buffer allocation failed"];

pub fn explain(error: CoreError, handler: &Handler, memory_mb: u32) -> RpcError {
    match error.into_kind() {
        CoreErrorKind::Js(thrown) => {
            eprintln!("{thrown}");
            let place = place_of(&thrown, handler);
            match (thrown.name, thrown.message) {
                (_, Some(message)) if NO_MEMORY.contains(&&*message) => {
                    out_of_memory(memory_mb, &place)
                }
                (Some(name), Some(message)) => {
                    RpcError::failed(format!("{name}: {message} ({place})"))
                }
                _ => RpcError::failed(format!("{} ({place})", thrown.exception_message)),
            }
        }
        CoreErrorKind::PendingPromiseResolution => RpcError::failed(format!(
            "the handler waits for a promise that nothing is left to settle ({})",
            handler.name()
        )),
        // The loader's, which has named the place.
        CoreErrorKind::JsBox(error) => RpcError::failed(error.to_string()),
        other => RpcError::failed(format!("{other} ({})", handler.name())),
    }
}

pub fn out_of_memory(memory_mb: u32, place: &str) -> RpcError {
    RpcError::over_limit(format!(
        "the handler needs more than its {memory_mb} MB of memory; if it should, raise `memory_mb` \
         under `sandbox:` in module.md ({place})"
    ))
}

/// The innermost frame that is in the module's own code.
fn place_of(thrown: &JsError, handler: &Handler) -> String {
    let own = thrown.frames.iter().find_map(|frame| {
        Some(format!("{}:{}", handler.own_file(frame.file_name.as_ref()?)?, frame.line_number?))
    });
    own.unwrap_or_else(|| handler.name())
}
