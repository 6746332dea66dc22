//! Allow-lists and tool policy, as peers and switches.
//!
//! A `member` may talk to every bot and in every group, which is more than an allow-list gives. So
//! each named sender gets a role that no switch mentions, and a file that holds all their rights.
//! What anyone could do goes to `guest`, in the channel's file.

mod bot;
mod chats;
mod door;
mod gate;
mod policy;
mod rules;
mod senders;
mod toolbox;

use std::collections::BTreeSet;

use anyhow::Result;
use kite_protocol::identity::{Peer, PeerStatus};
use kite_protocol::{Account, ChannelId, PeerId, Role};

pub use self::bot::Bot;
use self::door::{Grant, PLUGINS, SKILLS, TALK, Who};
pub use self::rules::Rule;
use self::rules::Rules;
use self::senders::sender_id;
pub use self::toolbox::Toolbox;
use crate::Person;
use crate::plan::Draft;
use crate::source::items;

const ROLE: &str = "imported";
/// With the channel's name and a number, it stays within the limit for a peer's id.
const LONGEST_NAME: usize = 48;

impl<'a> Draft<'a> {
    pub fn add_access(&mut self, channel: &ChannelId, bots: &[Bot]) -> Result<()> {
        let mut named = BTreeSet::new();
        for bot in bots {
            for remark in &bot.remarks {
                self.leave(format!("On {channel}/{}", bot.name), remark);
            }
            named.extend(bot.doors().flat_map(|door| door.named(bot.agent, channel.as_str())));
            named.extend(bot.direct.within.keys().cloned());
        }
        let owners = self.owners(channel.as_str(), &named);
        named.extend(owners.iter().cloned());
        let accounts = named
            .iter()
            .filter_map(|id| Some(Account { channel: channel.clone(), sender: id.parse().ok()? }));
        let accounts: Vec<_> = accounts.collect();

        let guests = accounts
            .iter()
            .filter(|it| self.known(it).is_some_and(|peer| peer.role == Role::guest()));
        let guests: Vec<_> = guests.map(|account| account.sender.as_str()).collect();
        let anyone = Who { channel: channel.as_str(), id: None, is_owner: false };
        let public = Rules::new(bots, anyone, &guests, &Grant::new());
        let whom = format!("anyone on {channel}");
        self.remark_on(&whom, &public);

        for account in &accounts {
            let who = Who { id: Some(account.sender.as_str()), ..anyone };
            self.add_person(
                account,
                bots,
                who,
                owners.contains(account.sender.as_str()),
                public.may_talk,
            )?;
        }
        let rules = public.rules.into_iter().map(|mut rule| {
            rule.role = Some(Role::guest());
            rule
        });
        self.add_switches(self.existing.home.channel_switches(channel), whom, rules.collect());
        Ok(())
    }

    fn add_person(
        &mut self,
        account: &Account,
        bots: &[Bot],
        who: Who,
        was_owner: bool,
        is_public: bool,
    ) -> Result<()> {
        if let Some(peer) = self.known(account) {
            self.leave(
                account,
                format!("Kite knows them already as {}, and their rights stay", peer.id),
            );
            return Ok(());
        }
        let as_owner = was_owner
            .then(|| Rules::new(bots, Who { is_owner: true, ..who }, &[], &self.owners_rights()));
        let (role, rules) = match as_owner.filter(|rules| rules.may_talk && !rules.falls_short) {
            Some(rules) => (Role::owner(), rules),
            None => (ROLE.parse()?, Rules::new(bots, who, &[], &Grant::new())),
        };
        // Where anyone may talk, it takes a role to keep someone out.
        let is_needed = rules.may_talk || is_public;
        if was_owner && !role.is_owner() {
            let why = "an owner in Kite cannot be kept to the chats and skills that they had";
            let account = kite_home::quote(account.to_string().as_ref());
            let fix = self.existing.home.command(&format!("peers add {account} --role owner"));
            self.leave(
                format!("That {account} is an owner"),
                format!("{why}; to make them one anyway, run: {fix}"),
            );
        }
        if is_needed {
            if !role.is_owner() {
                self.leave(
                    "Plugins' tools and the host's own skills, for all but owners",
                    "allow each as \"plugin:<id>\" or \"skill:<name>\"",
                );
            }
            self.remark_on(&account.to_string(), &rules);
            let id = self.free_id(account, &rules.rules)?;
            self.plan.people.push(Person {
                account: account.clone(),
                id,
                role,
                rules: rules.rules,
            });
        }
        Ok(())
    }

    fn remark_on(&mut self, whom: &str, rules: &Rules) {
        if rules.falls_short {
            let why = "a deny for the chats around one also holds in it";
            self.leave(format!("Some of the rights of {whom}"), why);
        }
        if rules.withholds_exec {
            self.leave(format!("exec for {whom}"), "strangers could run commands on this machine");
        }
    }

    /// An entry that names no channel counts where that sender is known.
    fn owners(&self, channel: &str, named: &BTreeSet<String>) -> BTreeSet<String> {
        let owners = items(self.source.at("/commands/ownerAllowFrom")).filter_map(|entry| {
            let entry = entry.as_str().map_or_else(|| entry.to_string(), str::to_owned);
            let is_here = entry
                .split_once(':')
                .is_some_and(|(it, _)| it.trim().eq_ignore_ascii_case(channel));
            sender_id(channel, &entry).filter(|id| is_here || named.contains(id))
        });
        owners.collect()
    }

    /// What the first `switches.json` gives an owner, of all that a grant can hold.
    fn owners_rights(&self) -> Grant {
        let skills = self.plan.skills.keys().map(|name| format!("skill:{name}"));
        let skills = skills.filter(|name| !name.contains(['*', '?']));
        policy::tools().chain([TALK, PLUGINS, SKILLS]).map(String::from).chain(skills).collect()
    }

    /// The peer who has this account, if Kite's operator has decided about them.
    fn known(&self, account: &Account) -> Option<&'a Peer> {
        let decided = |peer: &&Peer| peer.status != PeerStatus::Unidentified;
        self.existing.peers.iter().filter(decided).find(|peer| peer.accounts.contains(account))
    }

    /// With the id of another peer, or of a stray file, they would take over its rights.
    fn free_id(&self, Account { channel, sender }: &Account, rules: &[Rule]) -> Result<PeerId> {
        let plain = sender.as_str().chars().filter(char::is_ascii_alphanumeric).take(LONGEST_NAME);
        let name = format!("{channel}-{}", plain.collect::<String>().to_lowercase());
        for number in 1.. {
            let id: PeerId =
                if number == 1 { name.parse()? } else { format!("{name}-{number}").parse()? };
            let file = self.existing.files.get(&self.existing.home.peer_switches(&id));
            if file.is_none_or(|text| *text == Rule::file(rules))
                && self.existing.peers.iter().all(|peer| peer.id != id)
                && self.plan.people.iter().all(|person| person.id != id)
            {
                return Ok(id);
            }
        }
        unreachable!("there are fewer peers than numbers")
    }
}
