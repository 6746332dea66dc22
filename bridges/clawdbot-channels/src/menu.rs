//! Kite's commands, as the platforms' menus list them.

use kite_protocol::COMMANDS;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct MenuItem {
    pub command: String,
    pub description: String,
    /// What follows the command, in order. Discord takes no word that was not declared.
    pub words: Vec<Word>,
}

#[derive(Serialize, Deserialize)]
pub struct Word {
    pub name: String,
    pub description: String,
    pub kind: WordKind,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WordKind {
    /// Always its own name, as in `/allow here`.
    Fixed,
    Required,
    Optional,
}

pub fn menu() -> Vec<MenuItem> {
    let items = COMMANDS.iter().map(|command| MenuItem {
        command: command.name.into(),
        description: command.description.into(),
        words: words_after(command.name),
    });
    items.collect()
}

fn words_after(command: &str) -> Vec<Word> {
    use WordKind::{Fixed, Optional, Required};
    let word = |kind, name: &str, description: &str| Word {
        name: name.into(),
        description: description.into(),
        kind,
    };
    match command {
        "claim" => vec![word(Required, "code", "The code in Kite's terminal")],
        "link" => vec![word(Optional, "code", "The code from your other account, or: confirm")],
        "approve" => vec![
            word(Required, "code", "Their pairing code"),
            word(Optional, "role", "Their role; member by default"),
        ],
        "yes" | "no" => vec![word(Required, "id", "The id in the question")],
        "allow" => vec![word(Fixed, "here", "Let everyone in this server talk")],
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_word_that_a_description_shows_is_declared() {
        for MenuItem { command, description, words } in menu() {
            let Some((_, usage)) = description.split_once(&format!("/{command} ")) else {
                continue;
            };
            let declared: Vec<_> = words.into_iter().map(|word| word.name).collect();
            assert_eq!(usage.replace(['[', ']'], "").to_lowercase(), declared.join(" "));
        }
    }
}
