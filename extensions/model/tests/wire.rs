//! What only shows on the socket: headers, odd responses, cancellation and silence.
#![cfg(test)]

use std::fs;

use kite_home::Home;
use kite_model::{Failure, FailureKind, Models};
use kite_protocol::model::{Complete, Completion, Message, TIME_LIMIT};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

const KEY: &str = "sk-very-secret";

/// A call in progress, and the server that it is aimed at.
struct Call {
    listener: TcpListener,
    outcome: JoinHandle<Result<Completion, Failure>>,
}

impl Call {
    async fn start(provider: &str, key: Option<&str>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = listener.local_addr().unwrap().to_string();
        let folder = TempDir::new().unwrap();
        let home = Home::at(folder.path());
        let model = json!({"provider": provider, "model": "m", "base_url": url, "api_key": key});
        fs::write(home.settings_file(), json!({"models": {"default": model}}).to_string()).unwrap();
        let outcome = tokio::spawn(async move {
            let _folder = folder;
            let messages = vec![Message::user("private words")];
            Models::new(&home).complete(Complete { messages, ..Complete::default() }).await
        });
        Self { listener, outcome }
    }

    /// Reads a request, and returns its head.
    async fn accept(&self) -> (String, BufReader<TcpStream>) {
        let mut socket = BufReader::new(self.listener.accept().await.unwrap().0);
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(socket.read_line(&mut head).await.unwrap(), 0);
        }
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        socket.read_exact(&mut vec![0; length.parse().unwrap()]).await.unwrap();
        (head, socket)
    }

    /// `status` may be followed by header lines.
    async fn answer(self, status: &str, body: Value) -> Result<Completion, Failure> {
        let (_, mut socket) = self.accept().await;
        let response = format!(
            "HTTP/1.1 {status}\r\ncontent-type: application/json\r\nconnection: close\r\n\r\n{body}"
        );
        socket.write_all(response.as_bytes()).await.unwrap();
        drop((socket, self.listener));
        self.outcome.await.unwrap()
    }
}

#[tokio::test]
async fn only_the_configured_key_is_sent() {
    for provider in ["openai", "ollama"] {
        let (head, _) = Call::start(provider, None).await.accept().await;
        assert!(!head.contains("authorization"), "{head}");
        let (head, _) = Call::start(provider, Some(KEY)).await.accept().await;
        assert!(head.contains(&format!("authorization: Bearer {KEY}")), "{head}");
    }
}

#[tokio::test]
async fn a_key_that_the_server_echoes_is_masked() {
    let body = json!({"error": {"message": format!("Bad key {KEY}, or sk-ve****cret.")}});
    let failure = Call::start("openai", Some(KEY)).await.answer("401 -", body).await.unwrap_err();
    assert!(failure.message.contains("Bad key") && !failure.message.contains("sk-"), "{failure}");
}

#[tokio::test]
async fn reasoning_in_its_own_field_stays_out() {
    let openai = json!({"choices": [{"message": {"content": "Hi", "reasoning_content": "hm"}}]});
    let blocks = json!([{"type": "thinking", "thinking": "hm", "signature": "s"}, {"type": "text", "text": "Hi"}]);
    let parts = json!([{"text": "hm", "thought": true}, {"text": "Hi"}]);
    for (provider, body) in [
        ("openai", openai),
        ("anthropic", json!({"content": blocks, "usage": {}, "stop_reason": "end_turn"})),
        ("gemini", json!({"candidates": [{"content": {"parts": parts}}]})),
        ("ollama", json!({"message": {"content": "Hi", "thinking": "hm"}})),
    ] {
        let completion = Call::start(provider, None).await.answer("200 -", body).await;
        assert_eq!(completion.unwrap().speech.content, "Hi", "{provider}");
    }
}

#[tokio::test]
async fn odd_responses_are_classified_without_quoting_the_conversation() {
    let filtered = json!({"choices": [{"message": {}, "finish_reason": "content_filter"}]});
    let blocked = json!({"promptFeedback": {"blockReason": "SAFETY"}});
    let unpaid = json!({"error": {"code": 402, "message": "Pay up"}});
    for (provider, status, body, kind) in [
        ("openai", "200 -", filtered, FailureKind::Filtered),
        ("gemini", "200 -", blocked, FailureKind::Filtered),
        ("openai", "200 -", unpaid, FailureKind::Quota),
        ("openai", "429 -\r\nretry-after: 60", json!({}), FailureKind::RateLimit),
        ("anthropic", "307 -\r\nlocation: /elsewhere", json!({}), FailureKind::BadConfig),
    ] {
        let failure = Call::start(provider, None).await.answer(status, body).await.unwrap_err();
        assert_eq!(failure.kind, kind, "{failure}");
        assert!(!failure.message.contains("private words"), "{failure}");
    }
}

#[tokio::test]
async fn a_server_that_keeps_hanging_up_is_unreachable() {
    let call = Call::start("ollama", None).await;
    for _attempt in 0..3 {
        call.accept().await;
    }
    assert_eq!(call.outcome.await.unwrap().unwrap_err().kind, FailureKind::Unreachable);
}

#[tokio::test]
async fn dropping_the_call_closes_the_connection() {
    let call = Call::start("openai", None).await;
    let (_, mut socket) = call.accept().await;
    call.outcome.abort();
    assert_eq!(socket.read(&mut [0]).await.unwrap(), 0);
}

#[tokio::test]
async fn a_silent_server_times_out() {
    let call = Call::start("openai", None).await;
    let _open = call.accept().await;
    tokio::time::pause();
    tokio::time::advance(TIME_LIMIT).await;
    assert_eq!(call.outcome.await.unwrap().unwrap_err().kind, FailureKind::Timeout);
}
