//! `/link`: a code goes from one account to another, and the first confirms.

use std::time::Duration;

use kite_protocol::identity::PeerStatus;

use crate::mailbox::Arrival;
use crate::text::{code, quoted, typed_code};
use crate::work::{Result, Work};

const LINK_LIFE: Duration = Duration::from_secs(600);

impl Work<'_> {
    pub fn begin_link(&self, arrival: &Arrival) -> Result<String> {
        let code = code();
        self.tx.begin_link(&arrival.account, &code, LINK_LIFE)?;
        Ok(format!(
            "Within ten minutes, send me this in private from your other account: /link {code}"
        ))
    }

    /// `None` if the code is not one that this account can use.
    pub fn answer_link(&mut self, arrival: &Arrival, code: &str) -> Result<Option<String>> {
        let Some(origin) = self.tx.answer_link(&typed_code(code), &arrival.account)? else {
            return Ok(None);
        };
        self.record_sender(arrival)?;
        let question = format!(
            "{} asks to join this account. It would have your rights, and see your conversation. \
             If it is yours, send: /link confirm",
            quoted(&arrival.account.to_string())
        );
        self.notify(&self.private_letter(origin, question)?)?;
        Ok(Some("Now confirm it from your first account, where I have just written.".into()))
    }

    pub fn confirm_link(&mut self, arrival: &Arrival) -> Result<String> {
        let Some(candidate) = self.tx.finish_link(&arrival.account)? else {
            return Ok("There is nothing to confirm. Send /link for a code.".into());
        };
        if self.identify(&candidate)?.status == PeerStatus::Blocked {
            return Ok("That account is blocked, so it cannot be linked.".into());
        }
        let peer = &arrival.sender.id;
        self.move_account(&candidate, peer)?;
        let done = format!("Linked: {} now belongs to {peer}.", quoted(&candidate.to_string()));
        self.notify(&self.private_letter(candidate, done.clone())?).map(|()| done)
    }
}
