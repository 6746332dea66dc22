//! A model that makes the tool calls that a message tells it to, and answers with their results.

use std::sync::Mutex;

use kite_standins::model::{Reply, Request, Role};
use serde_json::{Value, json};

const MARK: &str = "script#";
static SCRIPTS: Mutex<Vec<Value>> = Mutex::new(Vec::new());

/// The message for a list of rounds, each a list of `[tool, args]`.
pub fn script(rounds: Value) -> String {
    let mut scripts = SCRIPTS.lock().unwrap();
    scripts.push(rounds);
    format!("{MARK}{}", scripts.len() - 1)
}

/// The message for a single call.
pub fn calling(tool: &str, args: Value) -> String {
    script(json!([[[tool, args]]]))
}

pub fn follow(request: &Request) -> Reply {
    let Some((_, rest)) = request.last_user_text().rsplit_once(MARK) else {
        return Reply::echo(request);
    };
    let number: String = rest.chars().take_while(char::is_ascii_digit).collect();
    let rounds = SCRIPTS.lock().unwrap()[number.parse::<usize>().unwrap()].clone();
    let turn = request.messages.rsplit(|message| message.role == Role::User).next().unwrap();
    let done = turn.iter().filter(|message| message.role == Role::Assistant).count();
    match rounds[done].as_array() {
        Some(calls) => {
            Reply::calls(calls.iter().map(|it| (it[0].as_str().unwrap(), it[1].clone())))
        }
        None => Reply::text(request.results().join("\n")),
    }
}
