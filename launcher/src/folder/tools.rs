//! `tools/<name>/tool.md`, and the handler beside it.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::Path;

use kite_home::{FileError, frontmatter, read_text};
use kite_protocol::layout::{TOOL_FILE, ToolFolder, check_tool_name};
use kite_protocol::tool::ToolOffer;
use kite_schema::Schema;
use serde::Deserialize;
use serde_json::Value;

use super::{entries, handler};
use crate::manifest::Runtime;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Keys {
    /// Defaults to the folder's.
    name: Option<String>,
    description: Option<String>,
    parameters: Value,
    optional: bool,
    ask: Option<String>,
    timeout_ms: Option<u64>,
}

pub fn read(folder: &Path, runtime: Runtime) -> (BTreeMap<String, ToolFolder>, Vec<FileError>) {
    let (mut tools, mut faults) = (BTreeMap::<_, ToolFolder>::new(), Vec::new());
    for folder in entries(folder) {
        match read_one(&folder, runtime) {
            Ok(None) => {}
            Err(fault) => faults.push(fault),
            Ok(Some((name, tool))) => match tools.entry(name) {
                Entry::Vacant(place) => drop(place.insert(tool)),
                Entry::Occupied(first) => {
                    let other = first.get().handler.with_file_name(TOOL_FILE);
                    let message = format!("{} has the same `name`; change one", other.display());
                    faults.push(FileError::new(&folder.join(TOOL_FILE), None, message));
                }
            },
        }
    }
    (tools, faults)
}

/// `None` for a folder that is not meant as a tool, such as a package of helpers.
fn read_one(folder: &Path, runtime: Runtime) -> Result<Option<(String, ToolFolder)>, FileError> {
    let files = entries(folder);
    let is_described = |name: &std::ffi::OsStr| name.eq_ignore_ascii_case(TOOL_FILE);
    let file = files.iter().find(|file| file.file_name().is_some_and(is_described));
    let missing = |what: &str| FileError::new(folder, None, format!("there is no {what}; add it"));
    let (file, handler) = match (file, handler(&files, "handler", runtime)) {
        (None, Ok(None) | Err(_)) => return Ok(None),
        (None, Ok(Some(_))) => return Err(missing(TOOL_FILE)),
        (Some(file), found) => {
            (file, found?.ok_or_else(|| missing(&format!("handler.{}", runtime.endings()[0])))?)
        }
    };

    let text = read_text(file)?.unwrap_or_default();
    let (keys, usage): (Keys, _) = frontmatter::parse_required(file, &text, &[])?;
    let fault = |key, message| FileError::new(file, frontmatter::line_of(&text, key), message);
    let Keys { name, description, parameters, optional, ask, timeout_ms } = keys;
    let name = name.unwrap_or_else(|| folder.file_name().unwrap_or_default().display().to_string());
    check_tool_name(&name).map_err(|rule| fault("name", format!("{rule}; set another `name`")))?;
    Schema::new(parameters.clone())
        .check_itself()
        .map_err(|error| fault("parameters", format!("`parameters`: {error}")))?;
    let description = format!("{}\n\n{usage}", description.unwrap_or_default().trim());
    if description.trim().is_empty() {
        return Err(fault("description", "say in `description` what the tool is for".into()));
    }

    let description = description.trim().to_owned();
    let offer = ToolOffer { description, parameters, optional, ask, timeout_ms, ..<_>::default() };
    Ok(Some((name, ToolFolder { offer, handler })))
}
