//! Strangers: one notice each, a digest for the owners, and bounds on both.

use std::time::Duration;

use kite_protocol::identity::Peer;

use crate::mailbox::Arrival;
use crate::text::{code, quoted};
use crate::work::{Effect, Result, Work};

pub const PAIRING_LIFE: Duration = Duration::from_secs(7 * 24 * 3600);

/// Past these a stranger gets no answer and leaves no record, so a flood can neither fill the disk
/// nor use up the bot's sending rate.
const MAX_PAIRINGS: [(Duration, u64); 2] = [(Duration::from_secs(3600), 200), (PAIRING_LIFE, 2000)];

const NAMED_IN_A_DIGEST: usize = 10;

impl Work<'_> {
    /// Gives a stranger who wrote in private their code, unless they have one.
    pub fn greet_stranger(&mut self, arrival: &Arrival) -> Result<()> {
        if let Some(code) = self.pair(arrival)? {
            let text = format!(
                "This bot is private. To be let in, ask its owner to approve your pairing code: {code}"
            );
            self.reply(arrival, text)?;
        }
        Ok(())
    }

    /// Returns the code if it is new.
    fn pair(&mut self, arrival: &Arrival) -> Result<Option<String>> {
        if self.is_paired(arrival)? {
            return Ok(None);
        }
        for (period, most) in MAX_PAIRINGS {
            if self.tx.pairings_within(period)? >= most {
                return Ok(None);
            }
        }
        let code = code();
        self.record_sender(arrival)?;
        self.tx.add_pairing(&arrival.sender.id, &code)?;
        self.then(Effect::AnnounceStrangers);
        Ok(Some(code))
    }

    pub(super) fn is_paired(&self, arrival: &Arrival) -> Result<bool> {
        Ok(self.tx.peer(&arrival.sender.id)?.is_some_and(|peer| peer.pairing_code.is_some()))
    }

    /// Tells the owners of those who wait, and returns whether there were any.
    pub fn announce_strangers(&mut self) -> Result<bool> {
        let waiting = self.tx.take_unannounced()?;
        let named = waiting.iter().take(NAMED_IN_A_DIGEST).map(|id| self.peer(id));
        let named: Vec<_> = named.collect::<Result<_>>()?;
        if named.is_empty() {
            return Ok(false);
        }
        let home = &self.gate.home;
        let rest = match waiting.len() - named.len() {
            0 => String::new(),
            more => format!("\nAnd {more} more. See them all with: {}", home.command("peers list")),
        };
        let digest = |approve: &dyn Fn(&str) -> String| {
            named.iter().map(|peer| request(peer, approve)).collect::<Vec<_>>().join("\n") + &rest
        };
        let in_chat = digest(&|code| format!("/approve {code}"));
        let in_terminal = digest(&|code| home.command(&format!("peers approve {code}")));
        self.tell_owners(&in_chat, in_terminal).map(|()| true)
    }

    /// The code with which the first owner claims the bot, for as long as there is none.
    pub fn claim_code(&self) -> Result<Option<String>> {
        if !self.tx.owners()?.is_empty() {
            return Ok(None);
        }
        if self.tx.claim_code()?.is_none() {
            self.tx.set_claim_code(Some(&code()))?;
        }
        Ok(self.tx.claim_code()?)
    }
}

fn request(peer: &Peer, approve: &dyn Fn(&str) -> String) -> String {
    let name = peer.name.as_deref().map_or("Someone".into(), quoted);
    let accounts: Vec<_> =
        peer.accounts.iter().map(|account| quoted(&account.to_string())).collect();
    let command = approve(peer.pairing_code.as_deref().unwrap_or(peer.id.as_str()));
    format!("{name} ({}) asks to talk. To let them in: {command}", accounts.join(", "))
}
