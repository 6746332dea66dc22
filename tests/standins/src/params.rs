//! A call to a chat platform, and the encodings that its parameters come in.

use std::convert::Infallible;
use std::time::Instant;

use axum::body::Bytes;
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE};
use axum::http::{HeaderMap, Uri};
use futures_util::stream;
use serde::Serialize;
use serde_json::{Map, Value};
use url::form_urlencoded;

/// One answered request.
#[derive(Clone, Debug, Serialize)]
pub struct Call {
    /// A method's name, or a verb and a path: `sendMessage`, `GET /users/@me`.
    pub method: String,
    pub status: u16,
    pub params: Value,
    #[serde(skip)]
    pub at: Instant,
}

/// A file that came with a request.
#[derive(Clone, Debug, Serialize)]
pub struct Upload {
    pub name: String,
    #[serde(skip)]
    pub bytes: Bytes,
}

#[derive(Default)]
pub(crate) struct Params {
    pub fields: Value,
    pub uploads: Vec<Upload>,
}

impl Params {
    /// Merges the query with a JSON, form or multipart body. `None` means that the body is broken.
    pub async fn read(uri: &Uri, headers: &HeaderMap, body: Bytes) -> Option<Self> {
        let content_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let content_type = content_type.unwrap_or_default();
        let mut fields = form(uri.query().unwrap_or_default().as_bytes());
        let mut uploads = Vec::new();
        if let Ok(boundary) = multer::parse_boundary(content_type) {
            let body = stream::iter([Ok::<_, Infallible>(body)]);
            let mut parts = multer::Multipart::new(body, boundary);
            while let Some(part) = parts.next_field().await.ok()? {
                match part.file_name().map(str::to_owned) {
                    Some(name) => uploads.push(Upload { name, bytes: part.bytes().await.ok()? }),
                    None => {
                        fields.insert(part.name()?.to_owned(), part.text().await.ok()?.into());
                    }
                }
            }
        } else if content_type.starts_with("application/x-www-form-urlencoded") {
            fields.extend(form(&body));
        } else if content_type.starts_with("application/json") && !body.is_empty() {
            match serde_json::from_slice(&body).ok()? {
                Value::Object(object) => fields.extend(object),
                fields => return Some(Self { fields, uploads }),
            }
        }
        Some(Self { fields: fields.into(), uploads })
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.fields[name].as_str()
    }

    /// A field that is not text. Forms and queries carry those as JSON inside a string.
    pub fn json(&self, name: &str) -> Value {
        match &self.fields[name] {
            Value::String(text) => serde_json::from_str(text).unwrap_or_default(),
            value => value.clone(),
        }
    }
}

pub(crate) fn bearer(headers: &HeaderMap) -> Option<&str> {
    headers.get(AUTHORIZATION)?.to_str().ok()?.strip_prefix("Bearer ")
}

fn form(encoded: &[u8]) -> Map<String, Value> {
    form_urlencoded::parse(encoded).map(|(name, value)| (name.into(), value.into())).collect()
}
