//! What a plugin's failure means: for a send, and for an account.

use std::time::Duration;

use kite_home::Home;
use kite_protocol::channel::{AccountState, Retry};
use kite_protocol::{PlatformId, RpcError};

use crate::platform::Platform;
use crate::wire::{AccountRef, Failure};

/// Words of errors that never got an answer from the platform.
const NETWORK_WORDS: [&str; 9] = [
    "network",
    "fetch failed",
    "socket",
    "timed out",
    "timeout",
    "econn",
    "enotfound",
    "eai_again",
    "aborted",
];

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    /// The error for the kernel, which says whether and when to send again.
    pub fn into_send_error(self) -> RpcError {
        let delay = self.retry_after_seconds.and_then(|it| Duration::try_from_secs_f64(it).ok());
        let retry = match (delay, self.status()) {
            (Some(delay), _) => Retry::after(delay),
            // A refused token is the operator's to fix, and the reply can wait for that.
            (_, Some(401 | 408 | 429 | 500..)) => Retry::LATER,
            (_, Some(400..)) => Retry::NEVER,
            _ if self.says(&["chat not found"]) => Retry::NEVER,
            _ if self.says(&NETWORK_WORDS) => Retry::LATER,
            // The kernel tries a few times, so an unknown fault cannot block a chat for good.
            _ => return RpcError::failed(self.message),
        };
        retry.because(self.message)
    }

    /// Telegram's plugin often keeps the status only in its text, as in `403: Forbidden`.
    fn status(&self) -> Option<u16> {
        let words = self.message.split([' ', '(']);
        let mut codes = words.filter_map(|word| word.strip_suffix(':')?.parse().ok());
        self.status.or_else(|| codes.find(|code| (400..600).contains(code)))
    }

    fn says(&self, words: &[&str]) -> bool {
        let message = self.message.to_lowercase();
        words.iter().any(|word| message.contains(word))
    }
}

/// Why an account is not connected.
#[derive(Debug, PartialEq, Eq)]
pub enum Trouble {
    BadToken,
    MissingIntent,
    /// Another program polls with the same token.
    Conflict,
    Other(String),
}

impl From<Failure> for Trouble {
    fn from(failure: Failure) -> Self {
        match failure.status() {
            // Telegram answers 404 when the token is not even of the right shape.
            Some(401 | 404) => Self::BadToken,
            Some(409) => Self::Conflict,
            // 4004 and 4014 are the codes with which Discord closes its socket.
            _ if failure.says(&["unauthorized", ": 4004"]) => Self::BadToken,
            _ if failure.says(&[": 4014"]) => Self::MissingIntent,
            _ if failure.says(&["conflict:"]) => Self::Conflict,
            _ => Self::Other(failure.message),
        }
    }
}

impl Trouble {
    pub fn state(&self) -> AccountState {
        match self {
            Self::BadToken | Self::MissingIntent => AccountState::Failed,
            Self::Conflict | Self::Other(_) => AccountState::Degraded,
        }
    }

    /// The cause and the fix.
    pub fn detail(&self, account: &AccountRef, home: &Home) -> String {
        match self {
            Self::BadToken => {
                let source = Platform::of(&account.channel).token_source();
                let mut fix = format!("put it in {}", home.channel_config().display());
                // Set-up changes only the token that is directly in a channel's block.
                if account.account == PlatformId::default_account() {
                    fix += &format!(", or run: {}", home.command("setup"));
                }
                format!("the bot's token was refused (401); get a new one from {source} and {fix}")
            }
            Self::MissingIntent => "the bot lacks a privileged intent; switch on Message Content \
                 Intent on the Bot page in Discord's developer portal, and Kite connects by itself"
                .into(),
            Self::Conflict => "another program is polling with this token (409); stop it, or give \
                 Kite a bot of its own. Kite keeps trying"
                .into(),
            Self::Other(cause) => format!("{cause}; check the network. Kite keeps trying"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_status(status: u16) -> Failure {
        Failure { status: Some(status), ..Failure::new("refused") }
    }

    fn retry(failure: Failure) -> Option<Retry> {
        failure.into_send_error().data()
    }

    #[test]
    fn a_rate_limit_is_retried_after_its_delay() {
        let limited = Failure { retry_after_seconds: Some(1.5), ..with_status(429) };
        assert_eq!(retry(limited), Some(Retry::after(Duration::from_millis(1500))));
    }

    #[test]
    fn a_refusal_is_final_wherever_its_status_is() {
        let in_text = Failure::new("Call to 'sendMessage' failed! (403: Forbidden: blocked)");
        assert_eq!(retry(in_text), Some(Retry::NEVER));
        assert_eq!(retry(with_status(403)), Some(Retry::NEVER));
    }

    #[test]
    fn outages_are_waited_out() {
        for failure in [with_status(502), with_status(401), Failure::new("read ECONNRESET")] {
            assert_eq!(retry(failure), Some(Retry::LATER));
        }
    }

    #[test]
    fn an_unknown_fault_is_left_to_the_kernel() {
        assert_eq!(retry(Failure::new("x is not a function")), None);
    }

    #[test]
    fn the_plugins_words_name_the_trouble() {
        let trouble = |text| Trouble::from(Failure::new(text));
        assert_eq!(trouble("Unauthorized"), Trouble::BadToken);
        assert_eq!(trouble("Fatal gateway close code: 4004"), Trouble::BadToken);
        assert_eq!(trouble("Gateway websocket closed: 4014"), Trouble::MissingIntent);
        assert_eq!(trouble("Conflict: terminated by other getUpdates request"), Trouble::Conflict);
        assert_eq!(trouble("fetch failed"), Trouble::Other("fetch failed".into()));
    }
}
