//! The figures as a Markdown table.

use kite_plugin_host::Dialect;

use crate::scenario::Figures;
use crate::stage::PEOPLE;

pub fn table(kite: Option<&Figures>, openclaw: Option<&Figures>) -> String {
    let row = |name: &str, unit: &str, decimals: usize, figure: fn(&Figures) -> f64| {
        let (kite, openclaw) = (kite.map(figure), openclaw.map(figure));
        let ratio = kite.zip(openclaw).map(|(kite, openclaw)| format!("{:.2}", kite / openclaw));
        let cell = |value: Option<f64>| value.map(|value| format!("{value:.decimals$}{unit}"));
        let [kite, openclaw, ratio] =
            [cell(kite), cell(openclaw), ratio].map(Option::unwrap_or_default);
        format!("| {name:<30} | {kite:>9} | {openclaw:>17} | {ratio:>5} |")
    };
    let throughput = format!("Messages a second, {} chats", PEOPLE.count());
    [
        format!("| {:30} | {:>9} | OpenClaw {} | Ratio |", "", "Kite", Dialect::OpenClaw.version()),
        format!("|{:-<32}|{:-<10}:|{:-<18}:|{:-<6}:|", "", "", "", ""),
        row("Memory (PSS), idle", " MB", 0, |it| it.idle_megabytes),
        row("Memory (PSS), after load", " MB", 0, |it| it.loaded_megabytes),
        row("Restart to first reply", " s", 2, |it| it.restart.as_secs_f64()),
        row("Median reply time", " ms", 0, |it| it.reply.as_secs_f64() * 1e3),
        row(&throughput, "", 1, |it| it.messages_a_second),
        row("Processor time per message", " ms", 1, |it| {
            it.processor_per_message.as_secs_f64() * 1e3
        }),
        row("Owner's request for \"hi\"", " KB", 1, |it| it.greeting_bytes as f64 / 1e3),
    ]
    .join("\n")
}
