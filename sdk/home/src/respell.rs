//! Reads a value that has only one meaning, however it is spelt: `"5"`, `5.0`, `"OpenAI "`.
//!
//! A `${VAR}` is always text, and a variable's value is often written as a number.

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::{Error, Path, Segment, deserialize};

/// Each costs one more reading of the whole value.
const MAX_RESPELLINGS: usize = 64;

/// An error is about the value as it was written.
pub fn read<T: DeserializeOwned>(mut value: Value) -> Result<T, Error<serde_json::Error>> {
    let mut outcome = deserialize(&value);
    for _ in 0..MAX_RESPELLINGS {
        let Err(error) = &outcome else { break };
        let Some(written) = find(&mut value, error.path()).map(Value::take) else { break };
        let mut attempts = spellings(&written).into_iter().filter_map(|spelling| {
            *find(&mut value, error.path())? = spelling;
            Some(deserialize(&value))
        });
        let place = error.path().to_string();
        match attempts.find(|it| !it.as_ref().is_err_and(|it| it.path().to_string() == place)) {
            Some(further) => outcome = further,
            None => break,
        }
    }
    outcome
}

fn spellings(written: &Value) -> Vec<Value> {
    let whole = |number: f64| format!("{number}").parse::<i64>().ok().map(Value::from);
    match written {
        Value::String(text) => {
            let (trimmed, plain) = (text.trim(), text.trim().to_lowercase());
            let literal = plain.parse().ok().filter(|it: &Value| it.is_number() || it.is_boolean());
            // Capitals go last, since a name or a path needs its own.
            [Some(trimmed.into()), literal, Some(plain.into())].into_iter().flatten().collect()
        }
        // A fraction is never read as text, since `4.10` has lost its last digit.
        Value::Number(number) if number.is_f64() => {
            number.as_f64().and_then(whole).into_iter().collect()
        }
        Value::Number(number) => vec![number.to_string().into()],
        Value::Bool(flag) => vec![flag.to_string().into()],
        _ => Vec::new(),
    }
}

fn find<'a>(value: &'a mut Value, path: &Path) -> Option<&'a mut Value> {
    path.iter().try_fold(value, |value, segment| match segment {
        Segment::Map { key } => value.get_mut(key),
        Segment::Seq { index } => value.get_mut(index),
        Segment::Enum { .. } | Segment::Unknown => None,
    })
}
