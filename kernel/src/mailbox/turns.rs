//! Gives a lane's messages to its agent, one at a time, until each is answered.

use std::sync::Arc;
use std::time::Duration;

use kite_protocol::channel::{QueueSend, Route};
use kite_protocol::hook::Point;
use kite_protocol::session::{Answer, Turn, TurnCompleted};
use kite_protocol::tool::Claim;
use kite_protocol::{ModuleId, RpcError};
use kite_store::{Lane, Letter, Waiting};
use tokio::time::{Instant, timeout_at};

use super::lanes::{Progress, Shift, Worker};
use super::outbound::answer_to;
use super::typing::keep_typing;
use crate::Kernel;
use crate::gate::Ground;
use crate::work::{Result, Work};

const TURN_TIME: Duration = Duration::from_secs(30 * 60);
/// A stopped turn only has to be noted, and must not hold up the lane.
const STOPPED_TURN_TIME: Duration = Duration::from_secs(10);
const TOOLS_START_TIME: Duration = Duration::from_secs(15);

pub fn run_turns(kernel: &Arc<Kernel>, lane: Lane) {
    kernel.turns.wake(lane, Turns(kernel.clone()));
}

struct Turns(Arc<Kernel>);

impl Worker for Turns {
    async fn step(&mut self, shift: &Shift) -> Result<Progress> {
        let (kernel, lane) = (&self.0, shift.lane.clone());
        let Some((module, Waiting { seq, turn })) =
            kernel.transact(move |work| work.next_turn(&lane)).await?
        else {
            return Ok(Progress::Idle);
        };
        if !kernel.registry.borrow().has_module(&module) {
            shift.complain(Some(format!(
                "messages wait for the module {module}, which is not running"
            )));
            let _ =
                kernel.registry.subscribe().wait_for(|registry| registry.has_module(&module)).await;
            // The sender's rights may have changed in the meantime.
            return Ok(Progress::Made);
        }

        if self.await_tools().await {
            return Ok(Progress::Made);
        }

        let time = if turn.stopped { STOPPED_TURN_TIME } else { TURN_TIME };
        let outcome = tokio::select! {
            outcome = kernel.bus.call(&module, &turn, time) => outcome,
            never = keep_typing(&kernel.bus, &shift.lane, &turn), if !turn.stopped => match never {},
            stopped = self.stopped(shift, seq), if !turn.stopped => return stopped.map(|()| Progress::Made),
        };
        let answer = match outcome {
            // An agent that sends its own replies may return anything.
            Ok(result) => serde_json::from_str(result.get()).unwrap_or_default(),
            Err(_) if turn.stopped => Answer::default(),
            Err(error) => {
                return Err(RpcError::failed(format!(
                    "{module} failed a turn, which will be tried again: {error}"
                )));
            }
        };
        let answer = self.vet(&turn, answer).await;
        kernel.transact(move |work| work.finish_turn(seq, turn, answer)).await?;
        Ok(Progress::Made)
    }
}

impl Turns {
    /// A turn that began before these modules were up would be answered without their tools.
    /// Returns whether it waited.
    async fn await_tools(&self) -> bool {
        let mut registry = self.0.registry.subscribe();
        for id in [ModuleId::tools(), ModuleId::skills_bridge()] {
            let deadline = self.0.tokens.minted_at(&id).map(|minted| minted + TOOLS_START_TIME);
            if let Some(deadline) = deadline.filter(|deadline| *deadline > Instant::now())
                && !registry.borrow().has_module(&id)
            {
                let _ = timeout_at(deadline, registry.wait_for(|it| it.has_module(&id))).await;
                return true;
            }
        }
        false
    }

    async fn vet(&self, turn: &Turn, answer: Answer) -> Answer {
        let is_hooked = self.0.gate.shelf().has_hooks(Point::BeforeMessageSend);
        let content = match answer.content {
            Some(content) if is_hooked => content,
            content => return Answer { content },
        };
        let Route { channel, chat, .. } = turn.message.route();
        let (channel, to, session_id) =
            (Some(channel), Some(chat.id), Some(turn.session_id.clone()));
        let reply = QueueSend { content, channel, to, session_id, ..QueueSend::default() };
        let claim = Claim::in_session(&turn.peer_identity, &turn.session_id);
        Answer { content: self.0.vet_message(&reply, Some(claim), None).await.ok() }
    }

    async fn stopped(&self, shift: &Shift, seq: i64) -> Result<()> {
        loop {
            shift.woken().await;
            if self.0.store.run(move |tx| tx.is_turn_stopped(seq)).await? {
                return Ok(());
            }
        }
    }
}

impl Work<'_> {
    /// A turn runs with its sender's rights as they are now, so one who has lost them gets none.
    fn next_turn(&mut self, lane: &Lane) -> Result<Option<(ModuleId, Waiting)>> {
        while let Some(Waiting { seq, turn }) = self.tx.first_turn(lane)? {
            let arrival = self.examine(turn.message.clone())?;
            if let Ground::Broken(error) = arrival.ruling.ground {
                return Err(RpcError::failed(format!(
                    "messages wait until {} is mended",
                    error.path.display()
                )));
            }
            let (sender, queued_as) = (&arrival.sender, &turn.peer_identity);
            let is_same_person = sender.id == *queued_as
                || sender.former.contains(queued_as)
                || arrival.is_terminal();
            if arrival.may_talk() && is_same_person {
                let profile = self
                    .gate
                    .profile(&arrival.agent)
                    .map_err(|it| RpcError::failed(it.to_string()))?;
                let module = profile.module.clone().unwrap_or_else(ModuleId::conversation);
                let (workspace, role) = (self.workspace_of(&arrival), arrival.ruling.role);
                return Ok(Some((module, Waiting { seq, turn: Turn { role, workspace, ..turn } })));
            }
            self.finish_turn(seq, turn, Answer::default())?;
        }
        Ok(None)
    }

    fn finish_turn(&mut self, seq: i64, turn: Turn, answer: Answer) -> Result<()> {
        let is_wanted = !self.tx.is_turn_stopped(seq)?;
        let reply = answer.content.filter(|content| is_wanted && !content.trim().is_empty());
        self.tx.remove_turn(seq)?;
        self.publish(&TurnCompleted {
            session_id: turn.session_id.clone(),
            message_id: turn.message.message_id.clone(),
            replied: reply.is_some(),
        });
        if let Some(content) = reply {
            let ends_turn_of = Some(Claim::in_session(&turn.peer_identity, &turn.session_id));
            self.post(&Letter { ends_turn_of, ..answer_to(&turn.message, content) })?;
        }
        self.end_if_spawned(&turn)
    }
}
