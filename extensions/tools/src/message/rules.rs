//! Who may take which of a channel's actions, and where.
//!
//! A plugin may offer any action, and read a chat's id from any parameter. So these lists say what
//! is allowed, and all else is for an owner in private.

use kite_protocol::RpcError;
use kite_protocol::tool::Context;
use serde_json::{Map, Value};

use crate::tool::{Result, head};

/// What any member of a chat could do there by hand.
const EVERYDAY: &str = "react reactions read list-pins thread-create poll poll-vote sticker \
    sticker-search emoji-list member-info channel-info";
/// Harmless in a private chat, and moderation in a group.
const TIDYING: &str = "edit delete unsend pin unpin";
/// These change something, and bring back nobody's words.
const MANAGING: &str = "kick ban timeout role-add role-remove channel-create channel-edit \
    channel-delete channel-move category-create category-edit category-delete topic-create \
    topic-edit event-create emoji-upload sticker-upload renameGroup setGroupIcon addParticipant \
    removeParticipant leaveGroup set-presence set-profile";
/// None of these names a chat or a file.
const LOCAL_PARAMS: &str = "messageId replyTo message emoji remove limit before after around \
    threadName autoArchiveMin userId stickerId query silent pollQuestion pollOption pollMulti \
    pollDurationHours pollDurationSeconds pollAnonymous pollPublic pollId pollOptionIndex";

#[derive(Debug, Clone, Copy)]
pub struct Asker {
    is_owner: bool,
    in_group: bool,
}

impl Asker {
    pub fn of(context: &Context) -> Self {
        Self { is_owner: context.is_owner, in_group: context.is_in_group() }
    }

    pub fn may_use(self, action: &str) -> bool {
        self.may_roam(action)
            || lists(EVERYDAY, action)
            || (lists(TIDYING, action) && (self.is_owner || !self.in_group))
    }

    /// Whether the action may concern more than the chat that it is asked in.
    pub fn may_roam(self, action: &str) -> bool {
        self.is_owner && (!self.in_group || lists(MANAGING, action))
    }

    pub fn check(self, action: &str, is_here: bool, params: &Map<String, Value>) -> Result<()> {
        let is_flat = |value: &Value| !value.is_object() && !value.is_array();
        // An object could name files that nothing has checked, or buttons that hide what they send.
        let is_plain = |it: &Value| it.as_array().map_or(is_flat(it), |it| it.iter().all(is_flat));
        if let Some((name, _)) = params.iter().find(|(_, value)| !is_plain(value)) {
            let name = head(name, 64);
            return Err(RpcError::invalid(format!(
                "`{name}` holds an object; no action takes one"
            )));
        }
        if self.may_roam(action) {
            return Ok(());
        }
        let what = match params.keys().find(|name| !lists(LOCAL_PARAMS, name)) {
            _ if !self.may_use(action) => format!("`{action}`"),
            _ if !is_here => format!("`{action}` in another chat"),
            Some(name) => format!("`{action}` with `{}`", head(name, 64)),
            None => return Ok(()),
        };
        let who = if self.is_owner { "in a private chat" } else { "for an owner" };
        Err(RpcError::forbidden(format!("{what} is only allowed {who}")))
    }
}

fn lists(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| listed == name)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// For a member in private and in a group, and then for an owner in each.
    fn verdicts(action: &str, is_here: bool, params: Value) -> [bool; 4] {
        [(false, false), (false, true), (true, false), (true, true)].map(|(is_owner, in_group)| {
            let asker = Asker { is_owner, in_group };
            asker.check(action, is_here, params.as_object().unwrap()).is_ok()
        })
    }

    #[test]
    fn only_an_owner_moderates() {
        assert_eq!(verdicts("react", true, json!({ "emoji": "x" })), [true; 4]);
        assert_eq!(verdicts("delete", true, json!({})), [true, false, true, true]);
        assert_eq!(verdicts("ban", true, json!({ "reason": "x" })), [false, false, true, true]);
    }

    #[test]
    fn only_an_owner_in_private_reads_elsewhere_or_does_what_is_not_known() {
        let owner_in_private = [false, false, true, false];
        assert_eq!(verdicts("read", false, json!({})), owner_in_private);
        assert_eq!(verdicts("read", true, json!({ "roomId": "9" })), owner_in_private);
        assert_eq!(verdicts("search", true, json!({})), owner_in_private);
        assert_eq!(verdicts("made-up", true, json!({})), owner_in_private);
    }

    #[test]
    fn nobody_passes_an_object() {
        assert_eq!(verdicts("edit", true, json!({ "message": [{ "path": "/" }] })), [false; 4]);
    }
}
