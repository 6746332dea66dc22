//! JSON-RPC 2.0 messages. Parameters and results stay raw text until their last reader wants them.

use std::borrow::Cow;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use crate::{Done, ModuleId, request};

/// The largest frame that anything accepts.
pub const MAX_FRAME_BYTES: usize = 16 << 20;

/// Any one message: a request, a notification or a response.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Message<'a> {
    #[serde(skip_deserializing)]
    pub jsonrpc: Version,
    #[serde(
        borrow,
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    pub id: Option<&'a RawValue>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub method: Option<Text<'a>>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub params: Option<&'a RawValue>,
    #[serde(
        borrow,
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    pub result: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<RpcError>,
    /// Set by the kernel on a call that it routes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caller: Option<Caller>,
    /// How long the kernel waits for the called module.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
}

impl<'a> Message<'a> {
    pub fn request(id: Option<&'a RawValue>, method: &'a str, params: &'a RawValue) -> Self {
        Self { id, method: Some(Text(method.into())), params: Some(params), ..Self::default() }
    }

    pub fn response(id: &'a RawValue, outcome: Result<&'a RawValue, RpcError>) -> Self {
        match outcome {
            Ok(result) => Self { id: Some(id), result: Some(result), ..Self::default() },
            Err(error) => Self { id: Some(id), error: Some(error), ..Self::default() },
        }
    }

    /// What a response says.
    pub fn outcome(self) -> Result<&'a RawValue, RpcError> {
        self.error.map_or(Ok(self.result.unwrap_or(RawValue::NULL)), Err)
    }

    pub fn encode(&self) -> String {
        encode(self, self.params.or(self.result).map_or(0, |raw| raw.get().len()))
    }
}

/// Writes a message that wraps a payload of this size, in one allocation.
pub fn encode(message: &impl Serialize, payload_bytes: usize) -> String {
    let mut bytes = Vec::with_capacity(payload_bytes + 256);
    serde_json::to_writer(&mut bytes, message).expect("a message is plain data");
    String::from_utf8(bytes).expect("JSON is UTF-8")
}

/// Tells `null` from a member that is absent.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

/// A string that borrows from its frame unless it holds escapes.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl std::ops::Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

#[derive(Debug, Default, Serialize)]
pub enum Version {
    #[default]
    #[serde(rename = "2.0")]
    Two,
}

/// Serialises one of the protocol's types, none of which can fail to.
pub fn to_raw<T: Serialize + ?Sized>(value: &T) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).expect("wire types have only string keys")
}

/// Reads a request's parameters. Absent ones count as `{}`.
pub fn parse_params<'a, T: Deserialize<'a>>(params: Option<&'a RawValue>) -> Result<T, RpcError> {
    serde_json::from_str(params.map_or("{}", RawValue::get))
        .map_err(|error| RpcError::invalid(format!("invalid params: {error}")))
}

/// Who made a routed call. The kernel sets it, so it can be trusted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Caller {
    pub id: ModuleId,
    pub kind: CallerKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CallerKind {
    Kernel,
    Launcher,
    Module,
    Operator,
    /// A client whose token acts as one peer.
    Peer,
}

/// A notification: its sender no longer wants the answer to this request.
#[derive(Debug, Serialize, Deserialize)]
pub struct Cancel {
    pub id: Box<RawValue>,
}
request!(Cancel, "rpc.cancel" => Done);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ErrorCode(pub i64);

impl ErrorCode {
    pub const PARSE: Self = Self(-32700);
    pub const INVALID_REQUEST: Self = Self(-32600);
    pub const METHOD_NOT_FOUND: Self = Self(-32601);
    pub const INVALID_PARAMS: Self = Self(-32602);
    pub const INTERNAL: Self = Self(-32603);
    /// The method ran and did not succeed.
    pub const FAILED: Self = Self(-32000);
    /// The target is not connected, or went away before it answered.
    pub const UNAVAILABLE: Self = Self(-32001);
    pub const TIMEOUT: Self = Self(-32002);
    pub const FORBIDDEN: Self = Self(-32003);
    pub const NOT_FOUND: Self = Self(-32004);
    pub const OVER_LIMIT: Self = Self(-32005);
    /// A bearer token that was passed on is no good.
    pub const UNAUTHENTICATED: Self = Self(-32006);
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error, JsonSchema)]
#[error("{message}")]
pub struct RpcError {
    pub code: ErrorCode,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Box<serde_json::Value>>,
}

impl RpcError {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::INVALID_PARAMS, message)
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::FAILED, message)
    }

    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::UNAVAILABLE, message)
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::FORBIDDEN, message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::NOT_FOUND, message)
    }

    pub fn over_limit(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::OVER_LIMIT, message)
    }

    pub fn timeout(what: &str, after: Duration) -> Self {
        Self::new(ErrorCode::TIMEOUT, format!("{what} did not answer within {after:?}"))
    }

    pub fn with_data(self, data: &impl Serialize) -> Self {
        Self { data: serde_json::to_value(data).ok().map(Box::new), ..self }
    }

    /// The error's data, if it has this shape.
    pub fn data<T: serde::de::DeserializeOwned>(&self) -> Option<T> {
        T::deserialize(self.data.as_deref()?).ok()
    }
}

impl From<crate::InvalidId> for RpcError {
    fn from(error: crate::InvalidId) -> Self {
        Self::invalid(error.to_string())
    }
}
