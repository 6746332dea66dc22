//! Offers the layout's tools and hooks.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use kite_home::Home;
use kite_protocol::Event;
use kite_protocol::event::OperatorNotice;
use kite_protocol::layout::{HookFile, ToolFolder};
use kite_sdk::{App, Context, Handle, HookContext, Tool};
use serde_json::value::RawValue;

use crate::runner::Runner;
use crate::wire::{Handler, Kind};

/// What the kernel allows a tool beyond the sandbox's own limit, for its wait for a worker.
const WAITING_MS: u64 = 120_000;

pub fn run() -> Result<ExitCode> {
    let layout = kite_sdk::layout()?;
    let timeout_ms = u64::from(layout.sandbox.timeout) * 1000 + WAITING_MS;
    // Imports are URLs, which cannot hold the `..` that a home's path may.
    let folder = fs::canonicalize(&layout.folder)
        .context("`kite-deno` is started by Kite, for each module with `runtime: deno`")?;
    let handler_at =
        |kind, file: PathBuf| Handler::new(kind, &folder, file.strip_prefix(&layout.folder)?);
    let runner = Arc::new(Runner::new(layout.sandbox, folder.clone(), Home::locate()?)?);
    let (mut app, mut handlers) = (App::new(), Vec::new());

    for (name, ToolFolder { mut offer, handler }) in layout.tools {
        let handler = handler_at(Kind::Tool, handler)?;
        offer.timeout_ms.get_or_insert(timeout_ms);
        app = app.tool(name, tool(runner.clone(), handler.clone()).offer(offer));
        handlers.push(handler);
    }
    for HookFile { point, offer, handler } in layout.hooks {
        let handler = handler_at(Kind::Hook, handler)?;
        handlers.push(handler.clone());
        let runner = runner.clone();
        app = app.hook(point, offer, move |data: Box<RawValue>, context: HookContext| {
            let (runner, handler, HookContext { party, module }) =
                (runner.clone(), handler.clone(), context);
            async move { Ok(runner.call(handler, &data, &party, party.as_ref(), &module).await?) }
        });
    }

    let app = app.on_start(move |module| async move {
        let (reported, ()) = tokio::join!(report_faults(&runner, handlers, &module), runner.tidy());
        reported
    });
    Ok(app.run())
}

fn tool(runner: Arc<Runner>, handler: Handler) -> Tool {
    Tool::new(move |args: Box<RawValue>, context: Context| {
        let (runner, handler) = (runner.clone(), handler.clone());
        async move {
            Ok(runner.call(handler, &args, &context, Some(&context.party), &context.module).await?)
        }
    })
}

/// Loads each handler, so that its author hears of a mistake without calling it.
async fn report_faults(
    runner: &Runner,
    handlers: Vec<Handler>,
    module: &Handle,
) -> kite_sdk::Result<()> {
    let mut told = Vec::new();
    for handler in handlers {
        if let Err(fault) = runner.load(handler, module).await
            && !told.contains(&fault.message)
        {
            let text = format!("{}: {}", module.id(), fault.message);
            module.publish(OperatorNotice::NAME, &OperatorNotice { text }).await?;
            told.push(fault.message);
        }
    }
    Ok(())
}
