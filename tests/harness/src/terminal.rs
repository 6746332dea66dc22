//! Running a command in a terminal, and answering its questions.

use std::fs::File;
use std::io::{Read, Write};
use std::sync::{Arc, Mutex};

use nix::pty::{Winsize, openpty};
use nix::sys::termios::{SetArg, cfmakeraw, tcgetattr, tcsetattr};
use tokio::process::{Child, Command};

use crate::eventually;

pub struct Terminal {
    child: Child,
    keyboard: File,
    screen: Arc<Mutex<Vec<u8>>>,
}

impl Terminal {
    pub fn run(mut command: Command) -> Self {
        let size = Winsize { ws_row: 50, ws_col: 500, ws_xpixel: 0, ws_ypixel: 0 };
        let pty = openpty(&size, None).unwrap();
        // Otherwise the terminal itself would echo what is typed between two reads.
        let mut mode = tcgetattr(&pty.slave).unwrap();
        cfmakeraw(&mut mode);
        tcsetattr(&pty.slave, SetArg::TCSANOW, &mode).unwrap();
        let end = || pty.slave.try_clone().unwrap();
        let child = command.stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();

        let (keyboard, screen) = (File::from(pty.master), Arc::<Mutex<Vec<u8>>>::default());
        let (mut output, shown) = (keyboard.try_clone().unwrap(), screen.clone());
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = output.read(&mut bytes) {
                shown.lock().unwrap().extend(&bytes[..count]);
            }
        });
        Self { child, keyboard, screen }
    }

    /// Waits for `text`, and returns all that has been shown.
    pub async fn sees(&self, text: &str) -> String {
        eventually(async || {
            let shown = String::from_utf8_lossy(&self.screen.lock().unwrap()).into_owned();
            if shown.contains(text) { Ok(shown) } else { Err(shown) }
        })
        .await
    }

    pub async fn answer(&mut self, question: &str, keys: &str) {
        self.sees(question).await;
        write!(self.keyboard, "{keys}\r").unwrap();
    }

    pub async fn succeeds(mut self) {
        assert!(self.child.wait().await.unwrap().success(), "{}", self.sees("").await);
    }
}
