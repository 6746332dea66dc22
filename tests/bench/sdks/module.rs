//! The Rust module under test. `entry.py` and `entry.mjs` do the same.

use std::process::ExitCode;

use futures_util::{StreamExt, TryStreamExt, stream};
use kite_sdk::{App, Call, Event, Result, Tool, Value, json};
use serde::Deserialize;

pub fn run() -> ExitCode {
    let mirror = Tool::new(async |args: Value, _| Ok(args));
    App::new()
        .method("echo", async |params: Value, _| Ok(params))
        .method("burst", burst)
        .tool("mirror", mirror.describe("Returns its arguments.", json!({ "text": "string" })))
        .on("bench.in", async |event: Event, module| {
            if event.data["answer"] == true {
                module.publish("bench.heard", &()).await?;
            }
            Ok(())
        })
        .run()
}

#[derive(Deserialize)]
struct Burst {
    count: usize,
    at_once: usize,
    data: Value,
}

async fn burst(Burst { count, at_once, data }: Burst, call: Call) -> Result<()> {
    let events = stream::iter(0..count).map(|_| call.module.publish("bench.out", &data));
    Ok(events.buffer_unordered(at_once).map_ok(drop).try_collect().await?)
}
