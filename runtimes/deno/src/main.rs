//! `kite-deno`: the module that serves a folder with `runtime: deno`.
//!
//! The module's own process runs no JavaScript. It keeps a [`pool`] of [`worker`] processes, each
//! of which holds an engine and nothing else: no token, no variables, no files and no network. For
//! all of those, its own source included, a worker asks over the [`wire`], and [`access`] decides.
//! A call that goes wrong is ended by killing its worker, which works alike under every engine.

mod access;
mod module;
mod pool;
mod process;
mod runner;
mod wire;
mod worker;

use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let ended = match arguments.as_slice() {
        [role, memory_mb] if role == worker::ARGUMENT => {
            worker::run(memory_mb).map(|()| ExitCode::SUCCESS)
        }
        _ => module::run(),
    };
    ended.unwrap_or_else(|error| {
        eprintln!("kite-deno: {error:#}");
        ExitCode::FAILURE
    })
}
