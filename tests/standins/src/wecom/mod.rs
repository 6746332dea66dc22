//! WeCom's callbacks to one "intelligent bot".
//!
//! Such a bot has no API to call. It answers in its response to a callback, with a stream that
//! WeCom asks for again until it is finished.
//!
//! ```no_run
//! # use kite_standins::wecom::{Incoming, WeCom};
//! # async fn example() {
//! // Start the bot under test with `WeCom::TOKEN` and `WeCom::AES_KEY`, then:
//! let wecom = WeCom::at("http://127.0.0.1:8080/wecom");
//! wecom.verify().await.unwrap();
//! assert_eq!(wecom.receive(&Incoming::private("alice", "hi")).await.unwrap(), "echo: hi");
//! # }
//! ```

pub mod cipher;

use std::time::{Duration, Instant};

use reqwest::{Client, Method};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use crate::{DEADLINE, http_client};

const REFRESH_INTERVAL: Duration = Duration::from_millis(100);
const MAX_CONTENT_BYTES: usize = 20_480;

/// Why WeCom shows no answer.
#[derive(Debug, PartialEq, Serialize)]
pub enum Failure {
    Unreachable,
    Status(u16),
    Invalid(&'static str),
    Unfinished,
}

/// A message to the bot. Sending one twice is a retry.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Incoming {
    from: String,
    text: String,
    group: Option<String>,
    #[serde(default = "unique")]
    id: String,
}

impl Incoming {
    pub fn private(from: &str, text: impl Into<String>) -> Self {
        Self { from: from.into(), text: text.into(), group: None, id: unique() }
    }

    /// Of a group's messages the bot gets only those that hold [`WeCom::MENTION`].
    pub fn group(group: &str, from: &str, text: impl Into<String>) -> Self {
        Self { group: Some(group.into()), ..Self::private(from, text) }
    }

    /// A callback about this message, whose `content` is of this `kind`.
    fn callback(&self, id: &str, kind: &str, content: Value) -> Value {
        let mut callback = json!({
            "msgid": id, "aibotid": "kite", "chattype": "single", "from": {"userid": self.from},
            "msgtype": kind, kind: content,
        });
        if let Some(group) = &self.group {
            callback["chattype"] = "group".into();
            callback["chatid"] = group.as_str().into();
        }
        callback
    }
}

#[derive(Deserialize)]
struct Envelope {
    encrypt: String,
    msgsignature: String,
    timestamp: Value,
    nonce: String,
}

#[derive(Deserialize)]
#[serde(tag = "msgtype", rename_all = "snake_case")]
enum Reply {
    Stream { stream: Stream },
}

#[derive(Deserialize)]
struct Stream {
    id: String,
    #[serde(default)]
    finish: bool,
    #[serde(default)]
    content: String,
}

#[derive(Clone)]
pub struct WeCom {
    url: String,
    token: String,
    client: Client,
}

impl WeCom {
    pub const TOKEN: &str = "StandInToken";
    pub const AES_KEY: &str = "StandInEncodingAESKey0123456789abcdefghijkA";
    pub const MENTION: &str = "@Kite";

    /// With the address that the operator enters in WeCom's console.
    pub fn at(url: &str) -> Self {
        let client = http_client().build().expect("an HTTP client");
        Self { url: url.into(), token: Self::TOKEN.into(), client }
    }

    /// As if the callbacks were for another bot, which has this token.
    pub fn signing_with(&self, token: &str) -> Self {
        Self { token: token.into(), ..self.clone() }
    }

    /// The check that WeCom makes before it accepts an address.
    pub async fn verify(&self) -> Result<(), Failure> {
        let challenge = unique();
        let echo = self.request(Method::GET, &challenge, &unique()).await?;
        require(echo == challenge, "the challenge did not come back decrypted")
    }

    /// What the person sees in the end, which is empty if the bot said nothing.
    pub async fn receive(&self, message: &Incoming) -> Result<String, Failure> {
        if message.group.is_some() && !message.text.contains(Self::MENTION) {
            return Ok(String::new());
        }
        let began = Instant::now();
        let text = message.callback(&message.id, "text", json!({"content": message.text}));
        let mut stream = self.call(text).await?;
        let id = stream.id.clone();
        while !stream.finish {
            if began.elapsed() > DEADLINE {
                return Err(Failure::Unfinished);
            }
            tokio::time::sleep(REFRESH_INTERVAL).await;
            stream = self.call(message.callback(&unique(), "stream", json!({"id": id}))).await?;
            require(stream.id == id, "the stream's id changed")?;
        }
        Ok(stream.content)
    }

    async fn call(&self, callback: Value) -> Result<Stream, Failure> {
        let sent_nonce = unique();
        let body = self.request(Method::POST, &callback.to_string(), &sent_nonce).await?;
        let Envelope { encrypt, msgsignature, timestamp, nonce } =
            serde_json::from_str(&body).or(Err(Failure::Invalid("not an encrypted envelope")))?;
        let timestamp = timestamp.as_str().map_or_else(|| timestamp.to_string(), Into::into);
        require(nonce == sent_nonce, "not the callback's nonce")?;
        let signature = cipher::sign(&self.token, &timestamp, &nonce, &encrypt);
        require(msgsignature == signature, "a wrong signature")?;
        let plain = cipher::unseal(&encrypt).ok_or(Failure::Invalid("it does not decrypt"))?;
        let Reply::Stream { stream } =
            serde_json::from_str(&plain).or(Err(Failure::Invalid("not a stream")))?;
        require(stream.content.len() <= MAX_CONTENT_BYTES, "too long")?;
        Ok(stream)
    }

    async fn request(&self, method: Method, text: &str, nonce: &str) -> Result<String, Failure> {
        let (sealed, timestamp) =
            (cipher::seal(text), jiff::Timestamp::now().as_second().to_string());
        let signature = cipher::sign(&self.token, &timestamp, nonce, &sealed);
        let query = [("msg_signature", &*signature), ("timestamp", &timestamp), ("nonce", nonce)];
        let mut url = Url::parse_with_params(&self.url, query).or(Err(Failure::Unreachable))?;
        let request = if method == Method::GET {
            url.query_pairs_mut().append_pair("echostr", &sealed);
            self.client.get(url)
        } else {
            self.client.post(url).json(&json!({"encrypt": sealed}))
        };
        let response = request.send().await.or(Err(Failure::Unreachable))?;
        match response.status().as_u16() {
            200 => response.text().await.or(Err(Failure::Unreachable)),
            status => Err(Failure::Status(status)),
        }
    }
}

fn require(holds: bool, otherwise: &'static str) -> Result<(), Failure> {
    holds.then_some(()).ok_or(Failure::Invalid(otherwise))
}

fn unique() -> String {
    crate::discord::snowflake().to_string()
}
