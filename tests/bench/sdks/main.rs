//! The three SDKs side by side. `docs/benchmarks.md` gives the method.

#![expect(clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

mod module;
mod subject;

use std::env;
use std::process::ExitCode;

use kite_harness::Kite;
use serde_json::json;

use subject::{AT_ONCE, Subject};

const SDKS: [&str; 3] = ["Rust", "Node", "Python"];
/// Each payload's name and size, and how many of it make one measurement.
const PAYLOADS: [(&str, usize, usize); 2] = [("100 B", 100, 20_000), ("100 KB", 100_000, 1_000)];

fn main() -> ExitCode {
    match env::args().next_back().as_deref() {
        Some("--module") => return module::run(),
        Some("--bench") => compare(),
        _ => eprintln!("This benchmark runs only under `cargo bench`."),
    }
    ExitCode::SUCCESS
}

#[tokio::main(flavor = "current_thread")]
async fn compare() {
    let kite = kite_with_modules().await;
    let mut columns = Vec::new();
    for sdk in SDKS {
        eprintln!("Measuring {sdk}");
        columns.push(measure(Subject::new(&kite, &sdk.to_lowercase()).await).await);
    }
    println!("| | {} |\n|---|--:|--:|--:|", SDKS.join(" | "));
    for (row, (name, _)) in columns[0].iter().enumerate() {
        let figures: Vec<_> = columns.iter().map(|column| column[row].1.as_str()).collect();
        println!("| {name} | {} |", figures.join(" | "));
    }
}

async fn kite_with_modules() -> Kite {
    let mut kite = Kite::new().await;
    kite.use_registries();
    // Kite's own Node, so that the figures do not depend on which one is installed.
    let node = kite_harness::host().await.node().parent().unwrap().display();
    kite.env.insert("PATH".into(), format!("{node}:{}", kite.env["PATH"]));

    let write = |name: &str, text: &str| kite.write(&format!("extensions/services/{name}"), text);
    let manifest = |keys| format!("---\n{keys}\n---\n");
    let launch = json!({ "cmd": [env::current_exe().unwrap(), "--module"] });
    write("rust/module.md", &manifest(json!({ "runtime": "binary", "launch": launch })));
    write("node/module.md", &manifest(json!({ "runtime": "node", "entry": "entry.mjs" })));
    write("node/entry.mjs", include_str!("entry.mjs"));
    write("python/module.md", &manifest(json!({ "runtime": "python" })));
    write("python/entry.py", include_str!("entry.py"));
    kite.start_and_install().await;
    kite
}

async fn measure(subject: Subject) -> Vec<(String, String)> {
    let mut rows = vec![
        ("Start to ready".into(), format!("{:.0} ms", subject.start_time().await * 1e3)),
        ("Memory, idle".into(), format!("{:.0} MB", subject.megabytes().await)),
    ];
    for (size, bytes, count) in PAYLOADS {
        // A debug build only shows that the benchmark works.
        let count = if cfg!(debug_assertions) { count / 10 } else { count };
        let text = "风筝 kite\n".repeat(bytes / 12);
        let mut add = |name: &str, figure| rows.push((format!("{size}: {name}"), figure));

        let call = async || subject.call(&text).await;
        let tool = async || subject.call_tool(&text).await;
        subject::rate_of(count / 4, &call).await;
        let (median, rate) = subject::one_at_a_time(count / 4, &call).await;
        add("a call, median", format!("{:.2} ms", median * 1e3));
        add("calls a second, one at a time", rounded(rate));
        let rate = subject::rate_of(count, &call).await;
        add(&format!("calls a second, {AT_ONCE} at once"), rounded(rate));
        let (median, _) = subject::one_at_a_time(count / 4, &tool).await;
        add("a tool call, median", format!("{:.2} ms", median * 1e3));
        let rate = subject::rate_of(count, &tool).await;
        add(&format!("tool calls a second, {AT_ONCE} at once"), rounded(rate));
        add("events heard a second", rounded(subject.events_in(count * 2, &text).await));
        add("events published a second", rounded(subject.events_out(count * 2, &text).await));
    }
    rows.push(("Memory, after load".into(), format!("{:.0} MB", subject.megabytes().await)));
    rows
}

/// To the nearest ten, with a comma for thousands.
fn rounded(rate: f64) -> String {
    match (rate / 10.0).round() as u64 * 10 {
        rate @ ..1000 => rate.to_string(),
        rate => format!("{},{:03}", rate / 1000, rate % 1000),
    }
}
