//! The buttons and texts that a message can be laid out with.

use std::collections::BTreeSet;

use serde_json::Value;

use super::refusal::{Answer, Refusal};

const ROW: u8 = 1;
const BUTTON: u8 = 2;
const TEXT: u8 = 10;
/// With this flag a message has its text in components, and no `content`.
const LAID_OUT: u64 = 1 << 15;
const MAX_IN_ROW: usize = 5;
const MAX_ID_CHARS: usize = 100;
const MAX_LABEL_CHARS: usize = 80;

pub(super) fn check(message: &Value) -> Answer<()> {
    let is_laid_out = message["flags"].as_u64().unwrap_or_default() & LAID_OUT != 0;
    let has_content = message["content"].as_str().is_some_and(|text| !text.is_empty());
    let (buttons, mut ids) = (buttons(message), BTreeSet::new());
    let fits = |text: &str, limit| (1..=limit).contains(&text.chars().count());
    let flaw = if is_laid_out && has_content {
        "MESSAGE_CANNOT_USE_LEGACY_FIELDS_WITH_COMPONENTS_V2"
    } else if !is_laid_out && children(message).iter().any(|it| it["type"] != ROW) {
        "UNION_TYPE_CHOICES"
    } else if of_type(message, ROW).any(|row| children(row).len() > MAX_IN_ROW)
        || !buttons.iter().all(|(label, id)| fits(label, MAX_LABEL_CHARS) && fits(id, MAX_ID_CHARS))
    {
        "BASE_TYPE_BAD_LENGTH"
    } else if !buttons.iter().all(|(_, id)| ids.insert(id)) {
        "COMPONENT_CUSTOM_ID_DUPLICATED"
    } else {
        return Ok(());
    };
    Err(Refusal::invalid("components", flaw, "Invalid components."))
}

/// Each button's label and `custom_id`.
pub(super) fn buttons(message: &Value) -> Vec<(String, String)> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    of_type(message, BUTTON).map(|it| (text(&it["label"]), text(&it["custom_id"]))).collect()
}

pub(super) fn text(message: &Value) -> String {
    of_type(message, TEXT).filter_map(|it| it["content"].as_str()).collect::<Vec<_>>().join("\n")
}

fn of_type(parent: &Value, kind: u8) -> Box<dyn Iterator<Item = &Value> + '_> {
    Box::new(children(parent).iter().flat_map(move |child| {
        (child["type"] == kind).then_some(child).into_iter().chain(of_type(child, kind))
    }))
}

fn children(parent: &Value) -> &[Value] {
    parent["components"].as_array().map_or(&[], Vec::as_slice)
}
