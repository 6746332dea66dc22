//! A stranger's words reach no model, even when someone who may talk replies to them.
//!
//! Most platforms' plugins do not say who wrote a quoted message. So the kernel remembers which of
//! a group's messages it has admitted or sent.

use std::time::Duration;

use kite_protocol::PlatformId;
use kite_protocol::channel::{MessageReceived, Quote, Route};

use crate::text::clip;
use crate::work::{Result, Work};

const MEMORY: Duration = Duration::from_secs(7 * 24 * 3600);
const QUOTE_CHARACTERS: usize = 1000;

impl Work<'_> {
    /// `own` says that the bot sent it.
    pub(super) fn allow_quoting(
        &self,
        route: &Route,
        id: Option<&PlatformId>,
        own: bool,
    ) -> Result<()> {
        if let Some(id) = id.filter(|_| route.chat.is_group()) {
            self.tx.remember(&key(route, id), own.into(), MEMORY)?;
        }
        Ok(())
    }

    pub(super) fn admitted_quote(&self, message: &MessageReceived) -> Result<Option<Quote>> {
        let (Some(quote), route) = (message.quote.clone(), message.route()) else {
            return Ok(None);
        };
        let known = message.reply_to.as_ref().map(|id| self.tx.recall(&key(&route, id)));
        let known = known.transpose()?.flatten();
        let own = quote.own || known == Some(true.into());
        let is_admitted = match quote.sender.clone() {
            _ if own => true,
            Some(sender) => self.examine(MessageReceived { sender, ..message.clone() })?.may_talk(),
            None => known.is_some() || !route.chat.is_group(),
        };
        let content = clip(&quote.content, QUOTE_CHARACTERS);
        Ok(is_admitted.then_some(Quote { content, own, ..quote }))
    }
}

fn key<'a>(route: &'a Route, id: &'a PlatformId) -> impl serde::Serialize + 'a {
    ("quotable", &route.channel, &route.account, &route.chat.id, id)
}
