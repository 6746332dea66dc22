//! What one peer may do in one place, as the files said at one moment.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use kite_home::FileError;
use kite_protocol::identity::Verdict;
use kite_protocol::{PlatformId, Role};
use kite_switches::{Catalog, Facts, Layer, Subject};
use serde_json::Value;

use super::files::{Files, Kind, SwitchFile, steps_to};
use crate::shelf::{Hook, Item, Shelf};

pub struct Rights {
    /// The peer's role with this agent.
    pub role: Role,
    pub shelf: Arc<Shelf>,
    pub(super) group: Option<PlatformId>,
    pub(super) thread: Option<PlatformId>,
    pub(super) space: Option<PlatformId>,
    pub(super) account: Option<PlatformId>,
    /// Each with whether it can only restrict. Or else why everything is denied.
    pub(super) layers: Result<Vec<(Arc<SwitchFile>, bool)>, Ground>,
    pub(super) files: Arc<Files>,
}

pub struct Ruling {
    pub verdict: Verdict,
    pub role: Role,
    pub ground: Ground,
}

#[derive(Clone)]
pub enum Ground {
    Blocked,
    Broken(FileError),
    NothingAllows,
    Switch {
        file: PathBuf,
        line: usize,
    },
    /// A skill runs commands, and `exec` is denied.
    NeedsExec,
    /// The tool asks for itself, for this reason.
    ToolAsks(String),
}

impl Ruling {
    pub fn allows(&self) -> bool {
        self.verdict == Verdict::Allow
    }

    pub fn denies(&self) -> bool {
        self.verdict == Verdict::Deny
    }
}

impl fmt::Display for Ground {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Blocked => f.write_str("the peer is blocked"),
            Self::Broken(error) => error.fmt(f),
            Self::NothingAllows => f.write_str("no switch allows it"),
            Self::Switch { file, line } => write!(f, "{}:{line}", file.display()),
            Self::NeedsExec => f.write_str("the skill runs commands, and `exec` is not allowed"),
            Self::ToolAsks(reason) => {
                write!(f, "each call waits for an owner's yes, because {reason}")
            }
        }
    }
}

impl Rights {
    pub fn to_talk(&self) -> Ruling {
        self.over(&Subject::Talk, &self.shelf.catalog)
    }

    /// By the switches alone.
    pub fn over(&self, subject: &Subject, catalog: &Catalog) -> Ruling {
        self.decide(subject, catalog, None)
    }

    pub fn to_call(&self, item: &Item) -> Ruling {
        let ruling = match self.files.get(&item.permissions, Kind::Permissions) {
            Ok(permissions) => {
                self.decide(&item.subject, &self.shelf.catalog, permissions.as_deref())
            }
            Err(error) => self.ruling(Verdict::Deny, Ground::Broken(error)),
        };
        let runs_commands = item.skill.as_ref().is_some_and(|skill| skill.runs_commands);
        match &item.ask {
            _ if ruling.denies() => ruling,
            _ if runs_commands && !self.may_exec() => self.ruling(Verdict::Deny, Ground::NeedsExec),
            Some(reason) if ruling.allows() => {
                self.ruling(Verdict::Ask, Ground::ToolAsks(reason.clone()))
            }
            _ => ruling,
        }
    }

    pub fn settings_for(&self, item: &Item) -> Value {
        let permissions = self.files.get(&item.permissions, Kind::Permissions).ok().flatten();
        permissions.map_or(Value::Null, |file| file.settings.clone())
    }

    /// A module's hooks always run. A plugin's do not wait for a yes, so an `ask` skips them.
    pub fn admit(&self, hook: &Hook) -> bool {
        let subject = hook.offer.plugin.clone().map(Subject::Hooks);
        subject.is_none_or(|subject| self.over(&subject, &self.shelf.catalog).allows())
    }

    fn may_exec(&self) -> bool {
        matches!(self.shelf.find("exec"), Ok(Some(exec)) if !self.to_call(exec).denies())
    }

    fn decide(
        &self,
        subject: &Subject,
        catalog: &Catalog,
        permissions: Option<&SwitchFile>,
    ) -> Ruling {
        let files = match &self.layers {
            Ok(files) => files.iter().map(|(file, restricts_only)| (&**file, *restricts_only)),
            Err(ground) => return self.ruling(Verdict::Deny, ground.clone()),
        };
        let (documents, layers): (Vec<_>, Vec<_>) = (files
            .chain(permissions.map(|file| (file, true))))
        .map(|(file, restricts_only)| {
            (&file.document, Layer { switches: &file.switches, restricts_only })
        })
        .unzip();
        let Self { role, group, thread, space, account, .. } = self;
        let facts = Facts {
            role,
            group: group.as_ref(),
            thread: thread.as_ref(),
            space: space.as_ref(),
            account: account.as_ref(),
        };

        let decision = kite_switches::decide(&layers, &facts, subject, catalog);
        let ground = decision.source.map_or(Ground::NothingAllows, |(layer, position)| {
            let document = documents[layer];
            Ground::Switch {
                file: document.path().to_owned(),
                line: document.line(&steps_to(position)),
            }
        });
        self.ruling(decision.verdict, ground)
    }

    fn ruling(&self, verdict: Verdict, ground: Ground) -> Ruling {
        Ruling { verdict, role: self.role.clone(), ground }
    }
}
