//! Joins what the launcher found in the module's folder to the handlers that were compiled in.

use std::collections::BTreeMap;
use std::future::{Ready, ready};
use std::path::{Path, PathBuf};
use std::{env, fs};

use kite_protocol::RpcError;
use kite_protocol::layout::{HookFile, LAYOUT_VARIABLE, Layout, ToolFolder};
use serde::de::IgnoredAny;

use super::methods::Method;
use super::{App, Result, Tool, hook};
use crate::Error;

#[derive(Default)]
pub(super) struct Compiled {
    pub root: Option<PathBuf>,
    /// By folder, which need not be the tool's name.
    pub tools: BTreeMap<String, Tool>,
    pub hooks: BTreeMap<String, Method>,
}

/// What the module's folder declares.
pub fn layout() -> Result<Layout, Error> {
    let Some(path) = env::var_os(LAYOUT_VARIABLE) else { return Ok(Layout::default()) };
    let read = || Ok(serde_json::from_slice(&fs::read(&path)?)?);
    read().map_err(|cause| Error::File { path: path.into(), cause })
}

impl App {
    /// Adds the layout's tools and hooks, but for those that the code has added under the same
    /// name. One that has no handler fails each call, with a complaint that is also returned.
    pub(super) fn adopt(&mut self, layout: &Layout) -> Vec<String> {
        let mut complaints = Vec::new();
        let mut missing = |handler: &Path, function: &str| {
            let file = handler.strip_prefix(&layout.folder).unwrap_or(handler).display();
            let complaint = format!(
                "{file} is not part of this program. It needs `pub async fn {function}`, and the \
                 module needs kite_sdk_build::find_handlers() in build.rs and kite_sdk::app!() in main"
            );
            complaints.push(complaint.clone());
            RpcError::failed(complaint)
        };

        for (name, ToolFolder { offer, handler }) in &layout.tools {
            if self.tools.iter().all(|(taken, _)| taken != name) {
                let folder = handler.parent().and_then(Path::file_name).unwrap_or_default();
                let tool = self.compiled.tools.remove(&*folder.to_string_lossy());
                let tool = tool.unwrap_or_else(|| Tool::new(failing(missing(handler, "execute"))));
                self.tools.push((name.clone(), tool.offer(offer.clone())));
            }
        }
        for HookFile { point, offer, handler } in &layout.hooks {
            if self.hooks.iter().all(|(taken, ..)| taken != point) {
                let method = self.compiled.hooks.remove(&point.to_string());
                let method =
                    method.unwrap_or_else(|| hook::method(failing(missing(handler, "handle"))));
                self.hooks.push((*point, offer.clone(), method));
            }
        }
        complaints
    }
}

fn failing<Context>(error: RpcError) -> impl Fn(IgnoredAny, Context) -> Ready<Result<()>> {
    move |_, _| ready(Err(error.clone().into()))
}
