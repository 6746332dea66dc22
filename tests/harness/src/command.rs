//! Running a command to its end.

use std::process::Stdio;

use kite_standins::DEADLINE;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

#[derive(Debug)]
pub struct Output {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub async fn of(mut command: Command, input: &str) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.kill_on_drop(true).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).await.unwrap();
        let output = tokio::time::timeout(DEADLINE, child.wait_with_output()).await;
        let output = output.unwrap_or_else(|_| panic!("{command:?} did not end")).unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let succeeded = output.status.success();
        Self { succeeded, stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn success(self) -> String {
        assert!(self.succeeded, "{self:#?}");
        self.stdout
    }

    #[track_caller]
    pub fn failure(self) -> String {
        assert!(!self.succeeded, "{self:#?}");
        self.stderr
    }
}
