//! Tells Kite's chat commands from ordinary text.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Command<'a> {
    Help,
    New,
    Stop,
    WhoAmI,
    Claim {
        code: &'a str,
    },
    BeginLink,
    AnswerLink {
        code: &'a str,
    },
    ConfirmLink,
    Approve {
        who: &'a str,
        role: Option<&'a str>,
    },
    AllowHere,
    Answer {
        id: &'a str,
        yes: bool,
    },
    /// One of the above, with the wrong words after it.
    Misused {
        usage: &'static str,
    },
}

impl<'a> Command<'a> {
    /// Any other `/word` is text for the agent.
    pub fn parse(content: &'a str) -> Option<Self> {
        let mut words = content.trim_start().strip_prefix('/')?.split(char::is_whitespace);
        let name = words.next()?.to_ascii_lowercase();
        let arguments: Vec<_> = words.filter(|word| !word.is_empty()).take(3).collect();
        let is = |word: &str, keyword| word.eq_ignore_ascii_case(keyword);
        Some(match (name.as_str(), arguments.as_slice()) {
            // Telegram sends `/start` when a chat is first opened.
            ("help" | "start", _) => Self::Help,
            ("new", []) => Self::New,
            ("new", _) => Self::Misused { usage: "Send /new by itself, and then your message." },
            ("stop", _) => Self::Stop,
            ("whoami", _) => Self::WhoAmI,
            ("claim", [code]) => Self::Claim { code },
            ("claim", _) => {
                Self::Misused { usage: "Send /claim CODE, with the code from Kite's terminal." }
            }
            ("link", []) => Self::BeginLink,
            ("link", [word]) if is(word, "confirm") => Self::ConfirmLink,
            ("link", [code]) => Self::AnswerLink { code },
            ("link", _) => Self::Misused { usage: "Send /link by itself to get a code." },
            ("approve", [who]) => Self::Approve { who, role: None },
            ("approve", [who, role]) => Self::Approve { who, role: Some(role) },
            ("approve", _) => Self::Misused { usage: "Send /approve CODE, or /approve CODE ROLE." },
            ("allow", [word]) if is(word, "here") => Self::AllowHere,
            ("allow", _) => {
                Self::Misused { usage: "Send /allow here in the group that you want to open." }
            }
            ("yes" | "no", [id]) => Self::Answer { id, yes: name == "yes" },
            ("yes" | "no", _) => {
                Self::Misused { usage: "Send /yes ID or /no ID, with the id from my question." }
            }
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_command_is_one() {
        for command in kite_protocol::COMMANDS {
            assert!(Command::parse(&format!("/{}", command.name)).is_some(), "{}", command.name);
        }
    }

    #[test]
    fn a_phone_may_add_capitals_and_odd_spaces() {
        assert_eq!(Command::parse(" /Allow\u{a0} Here\n"), Some(Command::AllowHere));
        assert_eq!(Command::parse("/claim\u{3000}abc"), Some(Command::Claim { code: "abc" }));
    }

    #[test]
    fn other_text_is_left_for_the_agent() {
        for text in ["", "/", "/ new", "new", "/news", "/new@otherbot", "/usr/bin", "say /stop"] {
            assert_eq!(Command::parse(text), None, "{text}");
        }
    }
}
