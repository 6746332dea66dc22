//! `tool.list`.

use std::collections::BTreeSet;
use std::sync::Arc;

use kite_protocol::identity::Verdict;
use kite_protocol::tool::{ListedSkill, ListedTool, Toolbox};

use crate::gate::Rights;
use crate::shelf::Item;

impl Rights {
    pub fn toolbox(&self) -> Toolbox {
        let hooks = self.shelf.hooks().iter().filter(|hook| self.admit(hook));
        let hooks: BTreeSet<_> = hooks.map(|hook| hook.point).collect();
        let mut toolbox = Toolbox { hooks: hooks.into_iter().collect(), ..Toolbox::default() };
        for (item, verdict) in self.usable() {
            let (module, ask) = (item.module.clone(), verdict == Verdict::Ask);
            match item.skill.clone() {
                Some(skill) => toolbox.skills.push(ListedSkill { skill, module, ask }),
                None => toolbox.tools.push(ListedTool {
                    name: self.shelf.short_name(item),
                    full_name: item.subject.to_string(),
                    module,
                    description: item.description.clone(),
                    parameters: item.schema.text.clone(),
                    ask,
                }),
            }
        }
        toolbox
    }

    pub fn usable(&self) -> impl Iterator<Item = (&Arc<Item>, Verdict)> {
        let verdicts = self.shelf.items().map(|item| (item, self.to_call(item).verdict));
        verdicts.filter(|(_, verdict)| *verdict != Verdict::Deny)
    }
}
