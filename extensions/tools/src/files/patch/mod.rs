//! `apply_patch`: changes to several files, in the `*** Begin Patch` format.

mod hunks;
mod parse;
#[cfg(test)]
mod tests;

use kite_protocol::RpcError;
use kite_protocol::tool::ToolOutput;
use schemars::JsonSchema;
use serde::Deserialize;

use self::parse::{Action, Change};
use super::Transaction;
use crate::tool::{Call, Result, Tool, failed};

/// Change files, all or none. Format: *** Begin Patch, then *** Add File: p (+lines), *** Update
/// File: p (@@, then lines after ' ', - or +) or *** Delete File: p, then *** End Patch.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ApplyPatch {
    #[serde(alias = "patch")]
    #[schemars(with = "Option<String>")]
    input: String,
}

impl Tool for ApplyPatch {
    async fn run(self, call: Call) -> Result {
        Transaction::run(call.context.workspace, move |files| {
            let changes = parse::patch(&self.input).map_err(RpcError::invalid)?;
            let done: Result<Vec<_>> = changes.iter().map(|it| apply(files, it)).collect();
            let done = done.map_err(|error| RpcError {
                message: format!("no file was changed: {error}"),
                ..error
            })?;
            Ok(ToolOutput::text(done.join("\n")))
        })
        .await
    }
}

fn apply(files: &mut Transaction, Change { path, action }: &Change) -> Result<String> {
    let vacant = |files: &Transaction, path| match files.exists(path)? {
        true => Err(failed(format!("{path} exists; update it, or delete it first"))),
        false => Ok(()),
    };
    match action {
        Action::Add(content) => {
            vacant(files, path)?;
            files.write(path, content).map(|()| format!("Added {path}"))
        }
        Action::Delete => files.remove(path).map(|()| format!("Deleted {path}")),
        Action::Update { hunks, move_to } => {
            let updated = hunks::apply(&files.read(path)?, hunks);
            files.write(path, &updated.map_err(|why| failed(format!("in {path}, {why}")))?)?;
            let Some(to) = move_to.filter(|to| to != path) else {
                return Ok(format!("Updated {path}"));
            };
            vacant(files, to)?;
            files.rename(path, to).map(|()| format!("Moved {path} to {to}"))
        }
    }
}
