//! The methods that are answered from the store.

use kite_protocol::rpc::{parse_params, to_raw};
use kite_protocol::{Request, RpcError};
use kite_sdk::link::Outcome;
use serde_json::value::RawValue;

use crate::work::Work;

pub type Job = Box<dyn FnOnce(&mut Work) -> Outcome + Send>;

/// The work that answers `method`, if it is one of these.
pub fn stored(method: &str, params: Option<&RawValue>) -> Option<Result<Job, RpcError>> {
    let call = Call { method, params };
    call.to(|work, it| work.admits(it))
        .or_else(|| call.to(|work, it| work.awaits_answer(it)))
        .or_else(|| call.to(|work, it| work.list_peers(it)))
        .or_else(|| call.to(|work, it| work.get_peer(it)))
        .or_else(|| call.to(|work, it| work.get_owners(it)))
        .or_else(|| call.to(|work, it| work.add_peer(it)))
        .or_else(|| call.to(|work, it| work.approve(it)))
        .or_else(|| call.to(|work, it| work.block(it)))
        .or_else(|| call.to(|work, it| work.set_role(it)))
        .or_else(|| call.to(|work, it| work.link(it)))
        .or_else(|| call.to(|work, it| work.unlink(it)))
        .or_else(|| call.to(|work, it| work.why(it)))
        .or_else(|| call.to(|work, it| work.issue_token(it)))
        .or_else(|| call.to(|work, it| work.list_tokens(it)))
        .or_else(|| call.to(|work, it| work.revoke_tokens(it)))
        .or_else(|| call.to(|work, it| work.answer_question(it)))
        .or_else(|| call.to(|work, it| work.spawn(it)))
        .or_else(|| call.to(|work, it| work.list_sessions(it)))
        .or_else(|| call.to(|work, it| work.get_session(it)))
        .or_else(|| call.to(|work, it| work.end_session(it)))
}

struct Call<'a> {
    method: &'a str,
    params: Option<&'a RawValue>,
}

impl Call<'_> {
    /// The handler's parameter type says which method it answers.
    fn to<R: Request>(
        &self,
        handler: fn(&mut Work, R) -> Result<R::Response, RpcError>,
    ) -> Option<Result<Job, RpcError>> {
        (self.method == R::METHOD).then(|| {
            let request = parse_params(self.params)?;
            Ok(Box::new(move |work: &mut Work| Ok(to_raw(&handler(work, request)?))) as Job)
        })
    }
}
