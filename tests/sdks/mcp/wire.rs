//! An MCP client that works line by line. Anything else on the server's stdout fails the test.

use std::process::Stdio;

use kite_standins::DEADLINE;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

pub struct Client {
    pub process: Child,
    lines: Lines<BufReader<ChildStdout>>,
    requests: u64,
}

impl Client {
    pub async fn open(mut command: Command) -> Self {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut client = Self { process, lines, requests: 0 };
        let identity = json!({ "name": "test", "version": "1" });
        let hello =
            json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": identity });
        client.ask("initialize", hello).await;
        client.write(json!({ "method": "notifications/initialized" })).await;
        client
    }

    pub async fn write(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let stdin = self.process.stdin.as_mut().unwrap();
        stdin.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    pub async fn send(&mut self, method: &str, params: Value) -> u64 {
        self.requests += 1;
        self.write(json!({ "id": self.requests, "method": method, "params": params })).await;
        self.requests
    }

    pub async fn answer_to(&mut self, id: u64) -> Value {
        loop {
            let line = tokio::time::timeout(DEADLINE, self.lines.next_line()).await.unwrap();
            let message: Value = serde_json::from_str(&line.unwrap().unwrap()).unwrap();
            assert_eq!(message["jsonrpc"], "2.0");
            if message["id"] == id {
                return message;
            }
        }
    }

    pub async fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params).await;
        self.answer_to(id).await
    }

    /// The text of a tool's result or error.
    pub async fn call(&mut self, name: &str, arguments: Value) -> Result<String, String> {
        let answer = self.ask("tools/call", json!({ "name": name, "arguments": arguments })).await;
        let text = answer["result"]["content"][0]["text"].as_str().unwrap().to_owned();
        if answer["result"]["isError"] == true { Err(text) } else { Ok(text) }
    }
}
