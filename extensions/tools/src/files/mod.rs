//! The file tools.

mod edit;
mod list;
mod patch;
mod place;
mod read;
mod transaction;

use kite_protocol::tool::ToolOutput;
use schemars::JsonSchema;
use serde::Deserialize;

pub use self::edit::Edit;
pub use self::list::List;
pub use self::patch::ApplyPatch;
pub use self::place::{Place, about, open_file};
pub use self::read::Read;
use self::transaction::Transaction;
use crate::tool::{Call, Result, Tool};

/// Create or replace a file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Write {
    #[serde(alias = "file_path")]
    #[schemars(with = "Option<String>")]
    path: String,
    content: String,
}

impl Tool for Write {
    async fn run(self, call: Call) -> Result {
        Transaction::run(call.context.workspace, move |files| {
            files.write(&self.path, &self.content)?;
            Ok(ToolOutput::text(format!("Wrote {} bytes to {}.", self.content.len(), self.path)))
        })
        .await
    }
}

/// The ending that most of the text's lines have.
fn line_ending(text: &str) -> &'static str {
    if text.matches("\r\n").count() * 2 > text.matches('\n').count() { "\r\n" } else { "\n" }
}
