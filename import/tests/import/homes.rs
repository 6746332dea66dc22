//! A home to import from, and one to import into.

use std::cell::RefCell;
use std::fs;
use std::path::PathBuf;

use futures_util::FutureExt;
use kite_home::{Document, Home, Variables};
use kite_import::{Environment, Existing, Plan, Source};
use kite_protocol::identity::{AddPeer, Peer, PeerStatus, Verdict};
use kite_protocol::{PlatformId, Role};
use kite_switches::{Catalog, Facts, Layer, Origin, Subject, Switches, Tool, decide};
use serde_json::Value;
use tempfile::TempDir;

pub struct Homes {
    pub user: TempDir,
    pub kite: Home,
    pub environment: Environment,
    pub peers: RefCell<Vec<Peer>>,
}

/// Where someone speaks.
#[derive(Debug, Clone, Copy)]
pub struct At<'a> {
    pub group: Option<&'a str>,
    pub thread: Option<&'a str>,
    pub space: Option<&'a str>,
    pub bot: &'a str,
    pub agent: &'a str,
}

pub const PRIVATE: At =
    At { group: None, thread: None, space: None, bot: "default", agent: "main" };

pub fn group(id: &str) -> At<'_> {
    At { group: Some(id), ..PRIVATE }
}

impl Homes {
    pub fn new() -> Self {
        let user = tempfile::tempdir().unwrap();
        let environment = [("HOME".into(), user.path().to_str().unwrap().into())].into();
        Self {
            kite: Home::at(user.path().join(".kite")),
            user,
            environment,
            peers: RefCell::default(),
        }
    }

    pub fn openclaw(config: impl ToString) -> Self {
        let homes = Self::new();
        homes.write(".openclaw/openclaw.json", config);
        homes
    }

    pub fn clawdbot(config: impl ToString) -> Self {
        let homes = Self::new();
        homes.write(".clawdbot/clawdbot.json", config);
        homes
    }

    /// `path` is below the user's folder.
    pub fn write(&self, path: &str, text: impl ToString) -> PathBuf {
        let path = self.user.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text.to_string()).unwrap();
        path
    }

    pub fn try_plan(&self) -> anyhow::Result<Plan> {
        let existing = Existing::read(&self.kite, self.peers.borrow().clone())?;
        Plan::new(&Source::read(None, &self.environment)?, &existing)
    }

    /// Returns the plan as it is printed.
    pub fn import(&self) -> String {
        let plan = self.try_plan().unwrap();
        let add_peer = async |AddPeer { account, id, role }| {
            let (id, role, status) = (id.unwrap(), role.unwrap(), PeerStatus::Approved);
            let peer =
                Peer { id, role, status, name: None, accounts: vec![account], pairing_code: None };
            self.peers.borrow_mut().push(peer);
            Ok(())
        };
        assert_eq!(plan.apply(add_peer).now_or_never().unwrap().unwrap(), [""; 0]);
        plan.open_channels(|_| None).unwrap();
        plan.to_string()
    }

    /// One of Kite's JSON files, with its variables replaced.
    pub fn json(&self, file: PathBuf) -> Value {
        Document::load(&file).unwrap().read(&[], &Variables::load(&self.kite).unwrap()).unwrap()
    }

    pub fn channels(&self) -> Value {
        self.json(self.kite.channel_config())["channels"].take()
    }

    pub fn role_of(&self, account: &str) -> Role {
        self.peer(account).map_or_else(Role::guest, |peer| peer.role)
    }

    pub fn may(&self, account: &str, name: &str, at: At) -> bool {
        self.judge(account, at)(name) == Verdict::Allow
    }

    /// Kite's verdict on `talk`, a tool, a `skill:<name>` or a `<plugin>/<tool>`.
    pub fn judge(&self, account: &str, at: At) -> impl Fn(&str) -> Verdict + use<> {
        let channel = account.split(':').next().unwrap().parse().unwrap();
        let files = [
            Some(self.kite.global_switches()),
            Some(self.kite.channel_switches(&channel)),
            Some(self.kite.agent_switches(&at.agent.parse().unwrap())),
            self.peer(account).map(|peer| self.kite.peer_switches(&peer.id)),
        ];
        let read = |file: PathBuf| {
            Document::load(&file).unwrap().read(&[], &Variables::default()).unwrap()
        };
        let files: Vec<Switches> = files.into_iter().flatten().map(read).collect();
        let id = |id: Option<&str>| id.map(|id| id.parse::<PlatformId>().unwrap());
        let (role, group, thread, space, bot) =
            (self.role_of(account), id(at.group), id(at.thread), id(at.space), id(Some(at.bot)));

        move |name| {
            let tool = |provider: &str, name: &str, origin| {
                Subject::Tool(Tool {
                    provider: provider.into(),
                    name: name.into(),
                    origin,
                    optional: false,
                })
            };
            let subject = match (name.strip_prefix("skill:"), name.split_once('/')) {
                _ if name == "talk" => Subject::Talk,
                (Some(skill), _) => Subject::Skill(skill.into()),
                (_, Some((plugin, name))) => tool(plugin, name, Origin::Plugin),
                _ => tool("tools", name, Origin::Kite),
            };
            let layers: Vec<_> =
                files.iter().map(|switches| Layer { switches, restricts_only: false }).collect();
            let facts = Facts {
                role: &role,
                group: group.as_ref(),
                thread: thread.as_ref(),
                space: space.as_ref(),
                account: bot.as_ref(),
            };
            decide(&layers, &facts, &subject, &Catalog::from_iter([subject.clone()])).verdict
        }
    }

    fn peer(&self, account: &str) -> Option<Peer> {
        let account = account.parse().unwrap();
        self.peers.borrow().iter().find(|peer| peer.accounts.contains(&account)).cloned()
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
