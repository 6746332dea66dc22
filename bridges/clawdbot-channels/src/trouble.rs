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
/// 4004 is the code with which Discord closes its socket.
const REFUSAL_WORDS: [&str; 7] = [
    "unauthorized",
    ": 4004",
    "authentication failed",
    "invalid_auth",
    "token_revoked",
    "account_inactive",
    "m_unknown_token",
];
const LOGGED_OUT_WORDS: [&str; 2] = ["not linked", "logged out"];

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
    /// It has never logged in, or was logged out.
    NotLinked,
    /// The plugin's own reason not to start it.
    Unready(String),
    Other(String),
}

impl Trouble {
    pub fn of(failure: Failure, platform: Platform) -> Self {
        match failure.status() {
            Some(401) => Self::BadToken,
            // Telegram answers so when the token is not even of the right shape.
            Some(404) if platform == Platform::Telegram => Self::BadToken,
            Some(409) if platform == Platform::Telegram => Self::Conflict,
            _ if failure.says(&LOGGED_OUT_WORDS) => Self::NotLinked,
            _ if failure.says(&REFUSAL_WORDS) => Self::BadToken,
            // The code with which Discord closes its socket.
            _ if failure.says(&[": 4014"]) => Self::MissingIntent,
            _ if failure.says(&["conflict:"]) => Self::Conflict,
            _ => Self::Other(failure.message),
        }
    }

    pub fn of_obstacle(reason: String) -> Self {
        let failure = Failure::new(reason);
        if failure.says(&LOGGED_OUT_WORDS) {
            Self::NotLinked
        } else {
            Self::Unready(failure.message)
        }
    }

    /// Whether trying again is of no use until the operator has acted.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::BadToken | Self::NotLinked | Self::Unready(_))
    }

    /// A timeout is not: by then the account has been deaf for a while.
    pub fn may_be_routine(&self) -> bool {
        matches!(self, Self::Other(cause) if !cause.contains("timed out"))
    }

    pub fn state(&self) -> AccountState {
        match self {
            Self::Conflict | Self::Other(_) => AccountState::Degraded,
            _ => AccountState::Failed,
        }
    }

    /// The cause and the fix.
    pub fn detail(&self, AccountRef { channel, account }: &AccountRef, home: &Home) -> String {
        let (platform, file) = (Platform::of(channel), home.channel_config());
        let is_default = *account == PlatformId::default_account();
        match self {
            Self::BadToken => {
                let source = platform.token_source();
                let mut fix = format!("put it in {}", file.display());
                // Set-up changes only the token that is directly in a channel's block.
                if is_default && platform != Platform::Other {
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
            Self::NotLinked => {
                let which =
                    if is_default { String::new() } else { format!(" --account {account}") };
                format!(
                    "it is not logged in; run: {}",
                    home.command(&format!("login {channel}{which}"))
                )
            }
            Self::Unready(reason) => format!(
                "the plugin says: {reason}. Give it the settings that its docs name, in {}",
                file.display()
            ),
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
        let trouble = |text| Trouble::of(Failure::new(text), Platform::Other);
        assert_eq!(trouble("Unauthorized"), Trouble::BadToken);
        assert_eq!(trouble("Fatal gateway close code: 4004"), Trouble::BadToken);
        assert_eq!(trouble("Gateway websocket closed: 4014"), Trouble::MissingIntent);
        assert_eq!(trouble("Conflict: terminated by other getUpdates request"), Trouble::Conflict);
        assert_eq!(trouble("fetch failed"), Trouble::Other("fetch failed".into()));
    }
}
