//! The calls that wait for an owner. They live in memory, so a restart answers them all with no.

use std::collections::BTreeMap;

use kite_protocol::oversight::Question;
use kite_protocol::{PeerId, RpcError};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::text::{quoted, typed_code};

/// Each question is a message to every owner, which one person must not be able to repeat at will.
const MAX_FOR_A_PEER: usize = 10;
const MAX_IN_ALL: usize = 100;

#[derive(Default)]
pub struct Approvals(Mutex<BTreeMap<String, (Question, oneshot::Sender<Answer>)>>);

pub struct Answer {
    pub yes: bool,
    pub by: PeerId,
}

impl Approvals {
    /// Dropping the receiver withdraws the question, which still counts until it expires.
    pub fn open(&self, question: Question) -> Result<oneshot::Receiver<Answer>, RpcError> {
        let mut waiting = self.0.lock();
        waiting.retain(|_, (question, _)| question.expires_at > kite_protocol::now());
        let own = waiting.values().filter(|(other, _)| other.peer == question.peer).count();
        if own >= MAX_FOR_A_PEER || waiting.len() >= MAX_IN_ALL {
            return Err(RpcError::over_limit("too many calls wait for an owner's yes; try later"));
        }
        let (sender, answer) = oneshot::channel();
        waiting.insert(question.id.clone(), (question, sender));
        Ok(answer)
    }

    pub fn questions(&self) -> Vec<Question> {
        let waiting = self.0.lock();
        let open = waiting.values().filter(|(_, sender)| !sender.is_closed());
        open.map(|(question, _)| question.clone()).collect()
    }

    /// A question that is not theirs to answer looks like one that does not exist.
    pub fn answer(
        &self,
        typed_id: &str,
        answer: Answer,
        is_theirs: impl Fn(&Question) -> bool,
    ) -> Result<Question, RpcError> {
        let (mut waiting, id) = (self.0.lock(), typed_code(typed_id));
        let found =
            waiting.extract_if(.., |key, (question, _)| *key == id && is_theirs(question)).next();
        let answered =
            found.and_then(|(_, (question, sender))| sender.send(answer).ok().map(|()| question));
        answered.ok_or_else(|| {
            let id = quoted(typed_id);
            RpcError::not_found(format!(
                "No call waits as {id}. It may have been answered, or have expired."
            ))
        })
    }
}
