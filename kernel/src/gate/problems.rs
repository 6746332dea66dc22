//! What is wrong or doubtful in the files that the gate reads.

use std::collections::BTreeSet;
use std::path::PathBuf;

use kite_home::{Document, FileError, hint};
use kite_protocol::{AgentId, Role};
use kite_store::Standing;
use kite_switches::{Catalog, Flag, flags};

use super::files::{Kind, steps_to};
use super::{Gate, Place, names_in};

impl Gate {
    /// The files that do not load as they are now, each with what that means.
    pub fn faults(&self) -> Vec<String> {
        let agents = names_in::<AgentId>(&self.home.agents());
        let agents = agents.filter(|agent| self.home.profile_file(agent).exists());
        let profiles = agents.filter_map(|agent| {
            let loaded = self.watched_profile(&agent).current();
            Some(consequence(&loaded.error?, loaded.value.is_err()))
        });
        let switches = self.faults_in(&self.switch_paths(), Kind::LateSwitches);
        let permissions = self.faults_in(&self.permission_files(), Kind::Permissions);
        switches.into_iter().chain(permissions).chain(profiles).collect()
    }

    /// Names and roles that match nothing. `roles` are those that peers have.
    pub fn doubts(&self, roles: &[Role]) -> Vec<String> {
        let (shelf, permissions) = (self.shelf(), self.permission_files());
        let unused =
            permissions.iter().filter(|path| shelf.items().all(|item| item.permissions != **path));
        let unused = unused.map(|path| {
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            let hint = hint(&name, shelf.items().map(|item| item.name()));
            FileError::new(path, None, format!("this module offers no `{name}`{hint}")).to_string()
        });
        let doubts = self.doubts_in(&[self.switch_paths(), permissions.clone()].concat(), roles);
        doubts.into_iter().chain(unused).chain(shelf.problems.clone()).collect()
    }

    /// The faults and doubts that bear on one decision.
    pub fn problems_for(&self, peer: &Standing, place: Place, roles: &[Role]) -> Vec<String> {
        let paths: Vec<_> = self.paths_for(peer, place).map(|(path, _)| path).collect();
        [self.faults_in(&paths, Kind::LateSwitches), self.doubts_in(&paths, roles)].concat()
    }

    /// The JSON files in the `permissions/` folders of the modules that offer something.
    fn permission_files(&self) -> Vec<PathBuf> {
        let shelf = self.shelf();
        let folders: BTreeSet<_> =
            shelf.items().filter_map(|item| item.permissions.parent()).collect();
        let entries = folders.into_iter().flat_map(std::fs::read_dir).flatten().flatten();
        let paths = entries.map(|entry| entry.path());
        let files = paths.filter(|path| path.extension().is_some_and(|it| it == "json"));
        files.inspect(|path| drop(self.files.track(path, Kind::Permissions))).collect()
    }

    fn faults_in(&self, paths: &[PathBuf], kind: Kind) -> Vec<String> {
        let fault = |path: &PathBuf| {
            let tracked = self.files.track(path, kind)?;
            let loaded = tracked.watched.current();
            Some(consequence(&loaded.error?, loaded.value.is_err() && tracked.fails_closed))
        };
        paths.iter().filter_map(fault).collect()
    }

    fn doubts_in(&self, paths: &[PathBuf], roles: &[Role]) -> Vec<String> {
        let (shelf, roles) = (self.shelf(), [roles, &Role::built_in()].concat());
        let files =
            paths.iter().filter_map(|path| self.files.get(path, Kind::LateSwitches).ok()?);
        let doubts = files.flat_map(|file| {
            let flags = flags(&file.switches, &shelf.catalog, &roles).into_iter();
            flags
                .map(|flag| describe(&flag, &file.document, &shelf.catalog, &roles))
                .collect::<Vec<_>>()
        });
        doubts.map(|doubt| doubt.to_string()).collect()
    }
}

fn consequence(error: &FileError, denies: bool) -> String {
    let effect =
        if denies { "all that this file governs is denied" } else { "the earlier rules hold" };
    format!("{error} (until it is mended, {effect})")
}

fn describe(flag: &Flag, document: &Document, catalog: &Catalog, roles: &[Role]) -> FileError {
    match flag {
        Flag::UnknownName { at, name } => {
            let hint = hint(name, catalog.vocabulary().iter().map(String::as_str));
            document.error(&steps_to(*at), format!("`{name}` matches nothing{hint}"))
        }
        Flag::Ambiguous { at, name, full_names } => {
            let choices = full_names.join(" or ");
            let message = format!(
                "`{name}` grants nothing, as several tools have that name; write {choices}"
            );
            document.error(&steps_to(*at), message)
        }
        Flag::AskToTalk { at } => document
            .error(&steps_to(*at), "`talk` in `ask` does nothing; leave it out of `allow` instead"),
        Flag::UnknownRole { rule, role } => {
            let hint = hint(role.as_str(), roles.iter().map(Role::as_str));
            let at = ["rules".into(), (*rule).into(), "role".into()];
            document.error(&at, format!("nobody has the role `{role}`{hint}"))
        }
    }
}
