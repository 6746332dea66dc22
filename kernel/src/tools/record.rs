//! One call's entry in the audit trail.

use std::time::Instant;

use kite_protocol::RpcError;
use kite_protocol::oversight::{AuditEntry, Fate};
use kite_protocol::tool::Context;
use kite_store::Audit;
use serde_json::value::RawValue;

use crate::text::clip;

const ARGS_CHARACTERS: usize = 2000;
const ERROR_CHARACTERS: usize = 300;

/// Saved at each step that may last, and when it is dropped, so no way out of a call escapes it.
pub struct Record {
    pub entry: AuditEntry,
    audit: Audit,
    began: Instant,
    has_ended: bool,
}

impl Record {
    pub fn new(audit: &Audit, context: &Context, tool: String, args: &RawValue) -> Self {
        let entry = AuditEntry {
            id: audit.next_id(),
            at: kite_protocol::now(),
            peer: context.peer_identity.clone(),
            agent: context.agent_identity.clone(),
            channel: context.channel.clone(),
            session: context.session.as_ref().map(|session| session.id.clone()),
            tool,
            args: String::new(),
            outcome: Fate::Cancelled,
            ground: None,
            answered_by: None,
            error: None,
            duration_ms: 0,
        };
        let mut record =
            Self { entry, audit: audit.clone(), began: Instant::now(), has_ended: false };
        record.set_args(args);
        record
    }

    pub fn set_args(&mut self, args: &RawValue) {
        self.entry.args = clip(args.get(), ARGS_CHARACTERS);
    }

    pub fn reach(&mut self, step: Fate) {
        self.entry.outcome = step;
        self.entry.duration_ms = self.began.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        let saving = self.audit.save(self.entry.clone());
        tokio::spawn(async { saving.await.inspect_err(|error| tracing::warn!("audit: {error}")) });
    }

    pub fn end(&mut self, fate: Fate) {
        self.has_ended = true;
        self.reach(fate);
    }

    /// The error's data then says what became of the call, unless the provider gave some.
    pub fn fail(&mut self, fate: Fate, error: RpcError) -> RpcError {
        self.entry.error = Some(clip(&error.message, ERROR_CHARACTERS));
        self.end(fate);
        if error.data.is_some() { error } else { error.with_data(&fate) }
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        if !self.has_ended {
            self.end(Fate::Cancelled);
        }
    }
}
