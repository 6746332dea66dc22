//! `ls`.

use std::collections::BTreeSet;
use std::io;

use kite_protocol::tool::ToolOutput;
use schemars::JsonSchema;
use serde::Deserialize;

use super::place::{Place, about};
use crate::tool::{Call, MAX_RESULT_BYTES, Result, Tool, blocking};

const MAX_NAMES: usize = 500;

/// List a folder.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct List {
    #[serde(default, alias = "file_path")]
    path: String,
    limit: Option<usize>,
    after: Option<String>,
}

impl Tool for List {
    async fn run(self, call: Call) -> Result {
        let place = Place::readable(&call, &self.path).await?;
        blocking(move || self.list(&place).map(ToolOutput::text).map_err(about(&self.path))).await
    }
}

impl List {
    fn list(&self, place: &Place) -> io::Result<String> {
        let limit = self.limit.unwrap_or(MAX_NAMES).clamp(1, MAX_NAMES);
        let (mut first, mut bytes, mut left_out) = (BTreeSet::new(), 0, None);
        for entry in place.root.read_dir(&place.path)? {
            let entry = entry?;
            let mark = if entry.file_type()?.is_dir() { "/" } else { "" };
            let name = format!("{}{mark}", entry.file_name().display());
            if Some(&name) > self.after.as_ref() && left_out.as_ref().is_none_or(|it| name < *it) {
                bytes += name.len() + 1;
                first.insert(name);
            }
            while first.len() > limit || bytes > MAX_RESULT_BYTES {
                left_out = first.pop_last();
                bytes -= left_out.as_ref().map_or(bytes, |name| name.len() + 1);
            }
        }

        let names = Vec::from_iter(first);
        Ok(match names.last() {
            None => "[The folder is empty.]".into(),
            Some(last) if left_out.is_some() => {
                format!("{}\n[More: after={}]", names.join("\n"), serde_json::json!(last))
            }
            Some(_) => names.join("\n"),
        })
    }
}
