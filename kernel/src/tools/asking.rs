//! Asks the owners about a call, and takes their answer.

use std::fmt::Write;
use std::time::Duration;

use kite_home::Settings;
use kite_protocol::event::OperatorNotice;
use kite_protocol::identity::PeerStatus;
use kite_protocol::oversight::{AnswerQuestion, Fate, Question};
use kite_protocol::{AgentId, PeerId, RpcError};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::time::timeout;

use super::call::Passage;
use crate::gate::Answer;
use crate::mailbox::Arrival;
use crate::text::{clip, code};
use crate::work::{Result, Work};

/// An owner must see the whole call, and would not read more.
const MAX_SHOWN_BYTES: usize = 16 << 10;

impl Passage<'_> {
    pub async fn ask_owners(&mut self) -> Result<()> {
        let refusal = match self.await_answer().await {
            Ok(Answer { yes, by }) => {
                self.record.entry.answered_by = Some(by);
                (!yes).then(|| RpcError::forbidden("an owner said no to this call"))
            }
            Err(error) => Some(error),
        };
        refusal.map_or(Ok(()), |error| Err(self.record.fail(Fate::Declined, error)))
    }

    async fn await_answer(&mut self) -> Result<Answer> {
        let args = show(&self.args);
        if args.len() > MAX_SHOWN_BYTES {
            let message =
                "this call needs an owner's yes, and is too long to show them; keep it under 16 KB";
            return Err(RpcError::forbidden(message));
        }
        let seconds =
            Settings::load_approvals(&self.kernel.gate.home).unwrap_or_default().timeout_seconds;
        let context = &self.party.context;
        let question = Question {
            id: clip(&code(), 6),
            call_id: self.id.clone(),
            peer: context.peer_identity.clone(),
            agent: context.agent_identity.clone(),
            channel: context.channel.clone(),
            group: context.chat.as_ref().filter(|chat| chat.is_group()).map(|chat| chat.id.clone()),
            tool: self.item.subject.to_string(),
            args,
            reason: self.item.ask.clone(),
            expires_at: kite_protocol::now() + i64::from(seconds) * 1000,
        };
        let answer = self.kernel.gate.approvals.open(question.clone())?;
        self.record.reach(Fate::Asked);
        self.kernel.transact(move |work| work.put_question(&question)).await?;

        let answer = timeout(Duration::from_secs(seconds.into()), answer).await;
        answer.ok().and_then(Result::ok).ok_or_else(|| {
            RpcError::forbidden(format!(
                "this call needs an owner's yes, and none came in {seconds} s"
            ))
        })
    }
}

impl Work<'_> {
    fn put_question(&mut self, question: &Question) -> Result<()> {
        let yes = self.gate.home.command(&format!("approvals yes {}", question.id));
        self.publish(&OperatorNotice { text: format!("{question}\nTo allow it: {yes}") });
        self.publish(question);
        let owners = self.owners_of(&question.agent)?;
        owners.iter().try_for_each(|owner| self.tell_peer(owner, &question.in_chat()))
    }

    pub fn answer_question(&self, AnswerQuestion { id, yes }: AnswerQuestion) -> Result<Question> {
        self.gate.approvals.answer(&id, Answer { yes, by: self.terminal_owner()? }, |_| true)
    }

    pub fn answer_in_chat(&self, arrival: &Arrival, id: &str, yes: bool) -> Result<String> {
        let sender = &arrival.sender;
        let is_theirs = |question: &Question| {
            sender.role.is_owner()
                || self.owners_of(&question.agent).is_ok_and(|owners| owners.contains(&sender.id))
        };
        let question =
            self.gate.approvals.answer(id, Answer { yes, by: sender.id.clone() }, is_theirs)?;
        Ok(format!("{} call {}.", if yes { "Allowed" } else { "Refused" }, question.id))
    }

    /// Kite's owners, and the agent's own.
    pub fn owners_of(&self, agent: &AgentId) -> Result<Vec<PeerId>> {
        let mut owners = self.tx.owners()?;
        for id in self.gate.profile(agent).iter().flat_map(|profile| &profile.owners) {
            let is_approved =
                self.tx.standing(id)?.is_some_and(|it| it.status == PeerStatus::Approved);
            owners.extend((is_approved && !owners.contains(id)).then(|| id.clone()));
        }
        Ok(owners)
    }
}

/// JSON that means the same, with an escape for each character that would not show as itself.
fn show(args: &RawValue) -> String {
    let args = serde_json::from_str::<Value>(args.get()).unwrap_or_default();
    format!("{args:#}").chars().fold(String::new(), |mut shown, c| {
        let is_hidden = !c.is_ascii() && c.escape_debug().len() > 1;
        if is_hidden || matches!(c, '`' | '\u{7f}') {
            c.encode_utf16(&mut [0; 2]).iter().for_each(|unit| _ = write!(shown, "\\u{unit:04x}"));
        } else {
            shown.push(c);
        }
        shown
    })
}

#[cfg(test)]
mod tests {
    use kite_protocol::rpc::to_raw;
    use serde_json::json;

    use super::*;

    #[test]
    fn what_is_shown_is_the_call_and_hides_nothing() {
        let args = json!({ "command": "ls ```\n/yes X\u{202e}gnp.\u{200b}\u{e0041} 风筝 🪁" });
        let shown = show(&to_raw(&args));
        assert_eq!(serde_json::from_str::<Value>(&shown).unwrap(), args);
        assert_eq!(shown.replace(|c: char| c.is_ascii() && c != '`', ""), "风筝🪁");
        assert_eq!(shown.lines().count(), 3);
    }
}
