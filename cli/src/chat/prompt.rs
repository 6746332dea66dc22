//! A line editor that others can print above.

use std::io;

use anyhow::Result;
use nix::sys::termios::{self, SetArg, Termios};
use rustyline::error::ReadlineError;
use rustyline::{Config, DefaultEditor, ExternalPrinter};
use tokio::sync::mpsc;

use crate::output::plain;

pub enum Typed {
    Line(String),
    Interrupt,
    End,
}

pub struct Prompt {
    /// Asks the editor's thread for one line.
    requests: std::sync::mpsc::Sender<()>,
    is_reading: bool,
    typed: mpsc::Receiver<rustyline::Result<String>>,
    printer: Box<dyn ExternalPrinter>,
    settings: Termios,
}

impl Prompt {
    pub fn open() -> Result<Self> {
        let settings = termios::tcgetattr(io::stdin())?;
        let mut editor =
            DefaultEditor::with_config(Config::builder().auto_add_history(true).build())?;
        let printer = Box::new(editor.create_external_printer()?);
        let (sender, typed) = mpsc::channel(1);
        let (requests, wanted) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            wanted.iter().try_for_each(|()| sender.blocking_send(editor.readline("> ")))
        });
        Ok(Self { requests, is_reading: false, typed, printer, settings })
    }

    /// Dropping the future leaves the prompt open, with what has been typed.
    pub async fn next(&mut self) -> Result<Typed> {
        if !std::mem::replace(&mut self.is_reading, true) {
            self.requests.send(())?;
        }
        let typed = self.typed.recv().await;
        self.is_reading = false;
        match typed {
            Some(Ok(line)) => Ok(Typed::Line(line)),
            Some(Err(ReadlineError::Interrupted)) => Ok(Typed::Interrupt),
            Some(Err(ReadlineError::Eof)) | None => Ok(Typed::End),
            Some(Err(error)) => Err(error.into()),
        }
    }

    pub fn print(&mut self, text: &str) -> Result<()> {
        Ok(self.printer.print(plain(text) + "\n\n")?)
    }
}

/// An editor that is left in the middle of a read cannot restore the terminal itself.
impl Drop for Prompt {
    fn drop(&mut self) {
        const CLEAR_LINE_AND_END_BRACKETED_PASTE: &str = "\r\x1b[K\x1b[?2004l";
        let _ = termios::tcsetattr(io::stdin(), SetArg::TCSANOW, &self.settings);
        eprint!("{CLEAR_LINE_AND_END_BRACKETED_PASTE}");
    }
}
