//! What the module and a worker say to each other, on the worker's stdin and stdout.
//!
//! A frame is its length in four bytes, a message as JSON, a zero, and the bytes of a file or body.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use kite_protocol::{AgentId, RpcError};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use url::Url;

/// The most that a file, a body or a result may hold.
pub const MAX_BYTES: usize = 16 << 20;
/// With room for the message beside the bytes.
pub const MAX_FRAME_BYTES: usize = MAX_BYTES + (1 << 20);

#[derive(Serialize, Deserialize)]
pub enum ToWorker {
    Job(Box<Job>),
    Answer { id: u64, answer: Result<Value, Exception> },
}

#[derive(Serialize, Deserialize)]
pub enum FromWorker {
    Ready,
    Ask { id: u64, ask: Ask },
    Done { outcome: Outcome, is_reusable: bool },
}

pub type Outcome = Result<Box<RawValue>, RpcError>;

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub handler: Handler,
    /// A [`Call`]. With none, the handler is only loaded.
    pub call: Option<Box<RawValue>>,
    /// Each granted variable, whether or not it is set.
    pub variables: BTreeMap<String, Option<String>>,
}

/// A handler's two arguments.
#[derive(Serialize)]
pub struct Call<'a, Context> {
    pub input: &'a RawValue,
    pub context: Context,
    /// The data in `context.module`.
    pub module: Value,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Handler {
    pub kind: Kind,
    pub file: Url,
    /// The module's, with its last slash.
    pub folder: Url,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Tool,
    Hook,
}

impl Handler {
    pub fn new(kind: Kind, folder: &Path, file: &Path) -> anyhow::Result<Self> {
        let urls =
            Url::from_file_path(folder.join(file)).ok().zip(Url::from_directory_path(folder).ok());
        let (file, folder) = urls.context("the module's folder must be a full path")?;
        Ok(Self { kind, file, folder })
    }

    /// The handler's file, as its author knows it.
    pub fn name(&self) -> String {
        self.own_file(self.file.as_str()).unwrap_or_else(|| self.file.to_string())
    }

    /// The path of a file from the module's folder, if it is in there.
    pub fn own_file(&self, url: &str) -> Option<String> {
        let file = Url::parse(url).ok()?.to_file_path().ok()?;
        Some(file.strip_prefix(self.folder.to_file_path().ok()?).ok()?.display().to_string())
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ask {
    Import(Url),
    File { path: PathBuf, action: FileAction },
    Fetch(Request),
    Owners(AgentId),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileAction {
    Read,
    List,
    Stat,
    Write,
    Append,
    MakeFolder,
    Remove,
    RemoveAll,
}

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub url: Url,
    pub method: String,
    pub headers: Vec<(String, String)>,
}

#[derive(Debug, Default)]
pub struct Reply {
    pub value: Value,
    pub bytes: Vec<u8>,
}

pub type Answer = Result<Reply, Exception>;

/// An error to throw in the handler.
#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
#[error("{name}: {message}")]
pub struct Exception {
    pub name: String,
    pub message: String,
}

impl Exception {
    pub fn new(name: &str, message: impl Display) -> Self {
        Self { name: name.into(), message: message.to_string() }
    }

    pub fn denied(message: impl Display) -> Self {
        Self::new("PermissionDenied", message)
    }

    /// A refusal that one more entry under `key` would lift.
    pub fn not_granted<'a>(
        attempt: impl Display,
        key: &str,
        granted: impl IntoIterator<Item = &'a String>,
        wanted: &str,
    ) -> Self {
        let entries = granted.into_iter().map(String::as_str).map(Value::from);
        let entries: Vec<_> = entries.chain([wanted.into()]).map(|it| it.to_string()).collect();
        let line = format!("{key}: [{}]", entries.join(", "));
        Self::denied(format!(
            "cannot {attempt}; to allow it, put `{line}` under `sandbox:` in module.md"
        ))
    }

    pub fn too_large(what: impl Display) -> Self {
        Self::new("RangeError", format!("{what} is over the limit of {} MiB", MAX_BYTES >> 20))
    }
}

pub fn encode(message: &impl Serialize, bytes: &[u8]) -> io::Result<Vec<u8>> {
    let json = serde_json::to_vec(message)?;
    let length = u32::try_from(json.len() + 1 + bytes.len()).map_err(io::Error::other)?;
    Ok([&length.to_be_bytes(), json.as_slice(), &[0], bytes].concat())
}

/// Takes a frame without its length.
pub fn decode<T: DeserializeOwned>(mut frame: Vec<u8>) -> io::Result<(T, Vec<u8>)> {
    let zero = frame.iter().position(|&byte| byte == 0).ok_or(io::ErrorKind::InvalidData)?;
    let message = serde_json::from_slice(&frame[..zero])?;
    frame.drain(..=zero);
    Ok((message, frame))
}
