//! The native functions under js/. None of them can reach anything: they compute, or they ask.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use deno_core::{Extension, ExtensionFileSource, OpState, ToJsBuffer, ascii_str_include, op2, v8};
use serde_json::Value;
use url::{Url, form_urlencoded, quirks};

use super::link::Link;
use crate::wire::{Exception, Reply};

/// As `atob` reads it.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// The function through which handlers are called.
pub struct Invoke(pub v8::Global<v8::Function>);

pub struct Variables(pub BTreeMap<String, Option<String>>);

/// `extension!` would read the scripts from the source folder, when the program runs.
macro_rules! scripts {
    ($($name:literal),*) => {
        vec![$(ExtensionFileSource::new(
            concat!("ext:kite/", $name),
            ascii_str_include!(concat!("../../js/", $name)),
        )),*]
    };
}

pub fn extension(link: Arc<Link>) -> Extension {
    let ops = vec![
        op_set_invoke(),
        op_ask(),
        op_variable(),
        op_random(),
        op_to_base64(),
        op_from_base64(),
        op_parse_url(),
        op_change_url(),
        op_parse_query(),
        op_format_query(),
    ];
    let scripts = scripts![
        "main.js",
        "abort.js",
        "ask.js",
        "console.js",
        "deno.js",
        "fetch.js",
        "text.js",
        "timers.js",
        "url.js"
    ];
    Extension {
        name: "kite",
        ops: Cow::Owned(ops),
        esm_files: Cow::Owned(scripts),
        esm_entry_point: Some("ext:kite/main.js"),
        op_state_fn: Some(Box::new(|state| state.put(link))),
        ..Default::default()
    }
}

#[op2]
fn op_set_invoke(state: &mut OpState, #[scoped] invoke: v8::Global<v8::Function>) {
    state.put(Invoke(invoke));
}

/// Failures come back as values: js/ask.js throws them with the handler's stack.
#[derive(serde::Serialize)]
#[serde(untagged)]
enum Answer<T> {
    Given { value: T, bytes: Option<ToJsBuffer> },
    Failed { exception: Exception },
}

#[op2]
#[serde]
fn op_ask(
    state: &mut OpState,
    #[string] ask: &str,
    #[buffer] bytes: &[u8],
) -> impl Future<Output = Answer<Value>> + use<> {
    let ask = serde_json::from_str(ask).map_err(|error| Exception::new("TypeError", error));
    let asked = ask.map(|ask| state.borrow::<Arc<Link>>().ask(ask, bytes));
    async {
        match async { asked?.await }.await {
            Ok(Reply { value, bytes }) => Answer::Given { value, bytes: Some(bytes.into()) },
            Err(exception) => Answer::Failed { exception },
        }
    }
}

#[op2]
#[serde]
fn op_variable(state: &mut OpState, #[string] name: &str) -> Answer<Option<String>> {
    let Variables(granted) = state.borrow();
    let Some(value) = granted.get(name) else {
        let attempt = format!("read the variable {name}");
        return Answer::Failed {
            exception: Exception::not_granted(attempt, "env", granted.keys(), name),
        };
    };
    Answer::Given { value: value.clone(), bytes: None }
}

#[op2(fast)]
fn op_random(#[buffer] bytes: &mut [u8]) {
    rand::fill(bytes);
}

/// Each character of these two stands for a byte. They give `null` for other text.
#[op2]
#[string]
fn op_to_base64(#[string] text: &str) -> Option<String> {
    let bytes: Result<Vec<_>, _> = text.chars().map(u8::try_from).collect();
    Some(BASE64.encode(bytes.ok()?))
}

#[op2]
#[string]
fn op_from_base64(#[string] text: &str) -> Option<String> {
    let bytes = BASE64.decode(text.split_ascii_whitespace().collect::<String>()).ok()?;
    Some(bytes.into_iter().map(char::from).collect())
}

type UrlParts = BTreeMap<&'static str, String>;

#[op2]
#[serde]
fn op_parse_url(#[string] text: &str, #[string] base: Option<String>) -> Option<UrlParts> {
    let url = base.map_or_else(|| Url::parse(text), |base| Url::parse(&base)?.join(text));
    Some(parts_of(&url.ok()?))
}

/// As the standard has it, a value that does not fit changes nothing.
#[op2]
#[serde]
fn op_change_url(
    #[string] href: &str,
    #[string] part: &str,
    #[string] value: &str,
) -> Option<UrlParts> {
    let url = &mut Url::parse(href).ok()?;
    match part {
        "protocol" => _ = quirks::set_protocol(url, value),
        "username" => _ = quirks::set_username(url, value),
        "password" => _ = quirks::set_password(url, value),
        "host" => _ = quirks::set_host(url, value),
        "hostname" => _ = quirks::set_hostname(url, value),
        "port" => _ = quirks::set_port(url, value),
        "pathname" => quirks::set_pathname(url, value),
        "search" => quirks::set_search(url, value),
        "hash" => quirks::set_hash(url, value),
        _ => quirks::set_href(url, value).ok()?,
    }
    Some(parts_of(url))
}

fn parts_of(url: &Url) -> UrlParts {
    let parts = [
        ("href", quirks::href(url)),
        ("origin", &quirks::origin(url)),
        ("protocol", quirks::protocol(url)),
        ("username", quirks::username(url)),
        ("password", quirks::password(url)),
        ("host", quirks::host(url)),
        ("hostname", quirks::hostname(url)),
        ("port", quirks::port(url)),
        ("pathname", quirks::pathname(url)),
        ("search", quirks::search(url)),
        ("hash", quirks::hash(url)),
    ];
    parts.into_iter().map(|(name, value)| (name, value.into())).collect()
}

#[op2]
#[serde]
fn op_parse_query(#[string] query: &str) -> Vec<(String, String)> {
    form_urlencoded::parse(query.as_bytes()).into_owned().collect()
}

#[op2]
#[string]
fn op_format_query(#[serde] pairs: Vec<(String, String)>) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}
