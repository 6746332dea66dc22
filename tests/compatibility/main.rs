//! Installs and starts each plugin in `subjects.json`, and writes the table in docs/compatibility.md.
//!
//! `cargo test -p kite-cli --test compatibility [-- FILTER]`. With a filter it only prints.

#![expect(clippy::unwrap_used, reason = "a panic is how this fails")]

mod subject;
mod trial;

use std::collections::BTreeMap;
use std::fs;
use std::process::{Command, ExitCode};

use crate::subject::{Level, Subject};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/compatibility.md");
const HEAD: &str = "| Package | Version | Offers | Host | Tested |\n|---|---|---|---|---|\n";

#[tokio::main]
async fn main() -> ExitCode {
    let filter = std::env::args().nth(1);
    let mut subjects: Vec<Subject> = serde_json::from_str(include_str!("subjects.json")).unwrap();
    subjects.retain(|it| filter.as_ref().is_none_or(|filter| it.to_string().contains(filter)));

    let (mut table, mut trips, mut all_hold) = (HEAD.to_owned(), BTreeMap::new(), true);
    for subject in &subjects {
        let trial::Outcome { package, host, mut level, detail } = trial::run(subject).await;
        if let Some(test) = subject.round_trip.as_ref().filter(|_| filter.is_none()) {
            if *trips.entry(test).or_insert_with(|| passes(test)) {
                level = Level::RoundTrip;
            }
            all_hold &= level == Level::RoundTrip;
        }
        all_hold &= level != Level::Fails;
        println!("{subject}: {level}. {detail}");
        let (name, version, kind) = (package.name, package.version, &subject.kind);
        let bundled = if subject.is_bundled() { ", bundled" } else { "" };
        table += &format!("| `{name}` | {version} | {kind} | {host}{bundled} | {level} |\n");
    }

    if filter.is_none() {
        let page = fs::read_to_string(PAGE).unwrap();
        let (before, _) = page.split_once(HEAD).unwrap();
        fs::write(PAGE, before.to_owned() + &table).unwrap();
    }
    if all_hold { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Whether the filter names some tests of the target, and all of them pass.
fn passes((target, filter): &(String, String)) -> bool {
    let mut cargo = Command::new(env!("CARGO"));
    let run = cargo.args(["test", "-p", "kite-cli", "--test", target, filter]).output().unwrap();
    let said = String::from_utf8_lossy(&run.stdout);
    let passes = run.status.success() && !said.contains("running 0 tests");
    if !passes {
        println!("{said}");
    }
    passes
}
