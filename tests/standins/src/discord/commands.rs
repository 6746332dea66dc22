//! Application commands: what a bot may declare, and what a person can then send.

use serde_json::{Value, json};

use super::refusal::{Answer, Refusal};
use super::snowflake;

const SUBCOMMAND: u64 = 1;
const MAX_NAME_CHARS: usize = 32;
const MAX_DESCRIPTION_CHARS: usize = 100;

/// The command as Discord keeps it.
pub(super) fn checked_command(command: &Value) -> Answer {
    check(command)?;
    let mut command = command.clone();
    command["id"] = snowflake().to_string().into();
    Ok(command)
}

/// The rules are the same for a command and for each of its options.
fn check(entry: &Value) -> Answer<()> {
    let name = entry["name"].as_str().unwrap_or_default();
    let is_allowed = |c: char| (c.is_alphanumeric() && !c.is_uppercase()) || "-_".contains(c);
    if !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) || !name.chars().all(is_allowed) {
        let code = "APPLICATION_COMMAND_INVALID_NAME";
        return Err(Refusal::invalid("name", code, "Command name is invalid"));
    }
    let description = entry["description"].as_str().unwrap_or_default();
    if !(1..=MAX_DESCRIPTION_CHARS).contains(&description.chars().count()) {
        let message = "Must be between 1 and 100 in length.";
        return Err(Refusal::invalid("description", "BASE_TYPE_BAD_LENGTH", message));
    }
    if !options(entry).is_sorted_by_key(|option| option["required"] != true) {
        let message = "Required options must be placed before non-required options";
        return Err(Refusal::invalid(
            "options",
            "APPLICATION_COMMAND_OPTIONS_REQUIRED_INVALID",
            message,
        ));
    }
    options(entry).iter().try_for_each(check)
}

/// What a client sends for these words. Panics where it would not let the person go on.
pub(super) fn filled_options(command: &Value, words: &[&str]) -> Vec<Value> {
    let declared = options(command);
    if declared.iter().any(|option| option["type"] == SUBCOMMAND) {
        let (name, rest) = words.split_first().expect("this command needs a subcommand");
        let chosen = declared.iter().find(|option| option["name"] == *name);
        let options = filled_options(chosen.expect("a declared subcommand"), rest);
        return vec![json!({"type": SUBCOMMAND, "name": name, "options": options})];
    }
    let required = declared.iter().filter(|option| option["required"] == true).count();
    assert!((required..=declared.len()).contains(&words.len()), "{words:?} do not fit {command}");
    let fill = |(option, word): (&Value, _)| json!({"type": option["type"], "name": option["name"], "value": word});
    // People fill options in any order, and Discord keeps theirs.
    declared.iter().zip(words).map(fill).rev().collect()
}

fn options(entry: &Value) -> &[Value] {
    entry["options"].as_array().map_or(&[], Vec::as_slice)
}
