//! `identity.why`: a verdict, and what decided it.

use std::sync::Arc;

use kite_protocol::identity::{Explanation, Verdict, Why};
use kite_protocol::{Account, AgentId, ChannelId};
use kite_switches::{Catalog, Origin, Subject, Tool};

use crate::gate::{Ground, Place};
use crate::shelf::Item;
use crate::work::{Result, Work};

impl Work<'_> {
    pub fn why(&self, question: Why) -> Result<Explanation> {
        let (peer, own_channel) = match question
            .peer
            .as_deref()
            .map(|it| (it.parse::<Account>(), it))
        {
            None => (self.standing(&self.terminal_owner()?)?, None),
            Some((Ok(account), _)) => (self.identify(&account)?, Some(account.channel)),
            Some((Err(_), reference)) => {
                let peer = self.resolve(reference)?;
                (self.standing(&peer.id)?, peer.accounts.into_iter().next().map(|it| it.channel))
            }
        };
        let channel = question.channel.or(own_channel).unwrap_or_else(ChannelId::cli);
        let agent = question.agent.unwrap_or_else(AgentId::main);
        let account = question.account.unwrap_or_else(kite_protocol::PlatformId::default_account);
        let (group, space) = (question.group.as_ref(), question.space.as_ref());
        let place = Place {
            agent: &agent,
            channel: &channel,
            account: Some(&account),
            group,
            thread: None,
            space,
        };

        let mut problems = self.gate.problems_for(&peer, place, &self.tx.roles()?);
        let rights = self.gate.rights(&peer, place);
        let (name, catalog) = (question.name.as_str(), &rights.shelf.catalog);
        let ruling = match rights.shelf.find(name)? {
            _ if name == "talk" => rights.to_talk(),
            Some(item) => {
                problems.extend(item.caveat.clone());
                rights.to_call(item)
            }
            None => {
                let subject = imagine(name);
                let of_plugin = |item: &&Arc<Item>| match (&item.subject, &subject) {
                    (Subject::Tool(tool), Subject::Hooks(plugin)) => tool.provider == *plugin,
                    _ => false,
                };
                match rights.shelf.items().find(of_plugin) {
                    Some(item) => problems.extend(item.caveat.clone()),
                    None if catalog.subjects().any(|known| known == subject) => {}
                    None => problems.push(format!("no running module offers `{name}`")),
                }
                rights.over(&subject, &with(catalog, &subject))
            }
        };

        let (reason, file, line) = match ruling.ground {
            Ground::Broken(error) => {
                (format!("the file does not load: {}", error.message), Some(error.path), error.line)
            }
            Ground::Switch { file, line } => {
                let reason = match ruling.verdict {
                    Verdict::Allow => "a switch allows it, and none denies it",
                    Verdict::Ask => "it is allowed, but a switch makes it wait for an owner's yes",
                    Verdict::Deny => "a switch denies it",
                };
                (reason.into(), Some(file), Some(line))
            }
            other => (other.to_string(), None, None),
        };
        let file = file.map(|path| path.display().to_string());
        let (verdict, role) = (ruling.verdict, ruling.role);
        Ok(Explanation {
            verdict,
            peer: peer.id,
            role,
            channel,
            agent,
            reason,
            file,
            line,
            problems,
        })
    }
}

/// What a name would be if something offered it, so that switches can be tried out beforehand.
fn imagine(name: &str) -> Subject {
    match (name.split_once(':'), name.split_once('/')) {
        (Some(("skill", name)), _) => Subject::Skill(name.into()),
        (Some(("plugin", id)), _) => Subject::Hooks(id.into()),
        (Some(("rpc", method)), _) => Subject::Rpc(method.into()),
        (_, qualified) => {
            let (provider, name) = qualified.unwrap_or(("tools", name));
            let origin = if qualified.is_some() { Origin::Plugin } else { Origin::Kite };
            Subject::Tool(Tool {
                provider: provider.into(),
                name: name.into(),
                origin,
                optional: false,
            })
        }
    }
}

fn with(catalog: &Catalog, subject: &Subject) -> Catalog {
    catalog.subjects().filter(|other| other != subject).chain([subject.clone()]).collect()
}
