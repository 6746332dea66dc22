//! Printing. Much of it was written by strangers or models, so none of it may steer the terminal.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use anyhow::Result;
use serde::Serialize;

pub fn plain(text: impl Display) -> String {
    text.to_string().replace(|c: char| c.is_control() && c != '\n' && c != '\t', "")
}

pub fn time(milliseconds: kite_protocol::Timestamp) -> String {
    format!("{:.0}", jiff::Timestamp::from_millisecond(milliseconds).unwrap_or_default())
}

/// Prints a line of the command's result.
pub fn say(text: impl Display) {
    print(&plain(text));
}

/// Prints a line that is not part of the result.
pub fn aside(text: impl Display) {
    let _ = writeln!(io::stderr(), "{}", plain(text));
}

/// Prints one line of JSON. Raw values keep every digit, and may hold line breaks between tokens.
pub fn json(value: &impl Serialize) -> Result<()> {
    print(&serde_json::to_string(value)?.replace(['\n', '\r'], " "));
    Ok(())
}

/// Prints rows in columns. The last cell of a row may be of any length.
pub fn table<const COLUMNS: usize>(
    heading: [&str; COLUMNS],
    rows: impl Iterator<Item = [String; COLUMNS]>,
) {
    let one_line = |cell: String| cell.replace(char::is_control, " ");
    let rows = [heading.map(String::from)].into_iter().chain(rows.map(|row| row.map(one_line)));
    let rows: Vec<_> = rows.collect();
    let widths: [usize; COLUMNS] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default()
    });
    let line = |row: &[String; COLUMNS]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        cells.collect::<String>().trim_end().to_owned()
    };
    print(&rows.iter().map(line).collect::<Vec<_>>().join("\n"));
}

/// When the reader has gone, as in `kite logs | head`, the command's work is done.
fn print(line: &str) {
    match writeln!(io::stdout(), "{line}") {
        Ok(()) => {}
        Err(error) if error.kind() == ErrorKind::BrokenPipe => std::process::exit(0),
        Err(error) => {
            aside(format_args!("error: cannot write the output: {error}"));
            std::process::exit(1);
        }
    }
}
