//! The kernel alone, and clients that use no SDK.

use std::process::Stdio;

use futures_util::{SinkExt, StreamExt};
use kite_harness::Kite;
use kite_standins::DEADLINE;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpStream;
use tokio::process::Child;
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async};

pub struct Kernel {
    pub process: Child,
    pub launcher: Socket,
    port: u64,
}

impl Kernel {
    pub async fn start(kite: &Kite) -> Self {
        let mut command = kite.command(&["kernel"]);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next_line().await;
        let announced: Value = serde_json::from_str(&line.unwrap().unwrap()).unwrap();
        assert_eq!(announced["kite"], "port");
        let port = announced["port"].as_u64().unwrap();
        let launcher = Socket::open(port, announced["token"].as_str().unwrap(), "launcher").await;
        Self { process, launcher: launcher.unwrap(), port }
    }

    pub async fn token(&mut self, id: &str) -> String {
        let minted = self.launcher.call("kernel.generate_tokens", json!({ "modules": [id] })).await;
        minted["tokens"][id].as_str().unwrap().to_owned()
    }

    pub async fn connect(&self, token: &str, id: &str) -> Result<Socket, Error> {
        Socket::open(self.port, token, id).await
    }

    pub async fn module(&mut self, id: &str) -> Socket {
        let token = self.token(id).await;
        self.connect(&token, id).await.unwrap()
    }
}

pub struct Socket {
    stream: WebSocketStream<MaybeTlsStream<TcpStream>>,
    /// Requests and events that came while a call waited.
    early: Vec<Value>,
}

impl Socket {
    async fn open(port: u64, token: &str, id: &str) -> Result<Self, Error> {
        let (stream, _) =
            connect_async(format!("ws://127.0.0.1:{port}/ws?token={token}&id={id}")).await?;
        Ok(Self { stream, early: Vec::new() })
    }

    pub async fn send(&mut self, text: impl ToString) {
        self.stream.send(Message::text(text.to_string())).await.unwrap();
    }

    pub async fn frame(&mut self) -> Message {
        tokio::time::timeout(DEADLINE, self.stream.next()).await.unwrap().unwrap().unwrap()
    }

    pub async fn next(&mut self) -> Value {
        if self.early.is_empty() { self.read().await } else { self.early.remove(0) }
    }

    pub async fn answer(&mut self, request: &Value, result: Value) {
        self.send(json!({ "jsonrpc": "2.0", "id": request["id"], "result": result })).await;
    }

    pub async fn call(&mut self, method: &str, params: Value) -> Value {
        let response = self.request(method, params).await;
        response.get("result").unwrap_or_else(|| panic!("{response}")).clone()
    }

    /// The message of the error that the call must get.
    pub async fn refusal(&mut self, method: &str, params: Value) -> String {
        let response = self.request(method, params).await;
        response["error"]["message"].as_str().unwrap_or_else(|| panic!("{response}")).to_owned()
    }

    pub async fn publish(&mut self, id: &str, event: &str, data: Value) -> Value {
        self.call("event.publish", json!({ "event_id": id, "event": event, "data": data })).await
    }

    async fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({ "jsonrpc": "2.0", "id": "call", "method": method, "params": params }))
            .await;
        loop {
            match self.read().await {
                response if response["id"] == "call" => return response,
                other => self.early.push(other),
            }
        }
    }

    async fn read(&mut self) -> Value {
        serde_json::from_str(self.frame().await.to_text().unwrap()).unwrap()
    }
}
