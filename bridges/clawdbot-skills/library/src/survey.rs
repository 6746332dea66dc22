//! Looking at skills that are not in a home.

use std::path::{Path, PathBuf};

use kite_home::FileError;

use crate::skill::Skill;
use crate::sources::skill_files;

/// The name and folder of each skill in `folder`, or why it does not load.
pub fn skills_in(folder: &Path) -> Vec<Result<(String, PathBuf), FileError>> {
    let read = |file: PathBuf| {
        Skill::read(&file).map(|(skill, _)| (skill.name.clone(), skill.folder().to_owned()))
    };
    skill_files(folder).into_iter().map(read).collect()
}
