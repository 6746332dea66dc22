//! `pyproject.toml`.

use std::path::Path;

use kite_home::FileError;
use toml_edit::Item;

use crate::folder;

const KEY: &str = "dependencies";
const EXAMPLE: &str = r#"write dependencies = ["requests>=2"] under [project]"#;

/// `project.dependencies`. Those that only another tool can read must be in `requirements.txt`.
pub fn dependencies(folder: &Path, has_requirements: bool) -> Result<Vec<String>, FileError> {
    let path = folder.join("pyproject.toml");
    let Some(document) = folder::read_toml(&path)? else { return Ok(Vec::new()) };
    let at = |keys: &[&str]| keys.iter().try_fold(document.as_item(), |item, key| item.get(key));
    let mistake = |message: String| Err(FileError::new(&path, None, message));

    let listed = at(&["project", KEY]);
    let dynamic = at(&["project", "dynamic"]).and_then(texts).unwrap_or_default();
    let foreign = [
        ("[tool.uv.sources]", at(&["tool", "uv", "sources"]).is_some()),
        ("[tool.poetry.dependencies]", listed.is_none() && at(&["tool", "poetry", KEY]).is_some()),
        ("dynamic dependencies", dynamic.iter().any(|key| key == KEY)),
    ];
    match foreign.into_iter().find(|(_, is_there)| *is_there) {
        Some(_) if has_requirements => return Ok(Vec::new()),
        Some((what, _)) => {
            return mistake(format!(
                "Kite does not read {what}; export them to requirements.txt, or {EXAMPLE}"
            ));
        }
        None => {}
    }

    if let Some(listed) = listed {
        let malformed = || mistake(format!("`{KEY}` is not a list of texts; {EXAMPLE}"));
        return texts(listed).map_or_else(malformed, Ok);
    }
    let tables = [at(&[]), at(&["project"])].into_iter().flatten().flat_map(Item::as_table_like);
    let keys = tables.flat_map(|table| table.iter().map(|(key, _)| key));
    let unknown = keys.filter(|key| !["dependency-groups", "optional-dependencies"].contains(key));
    match kite_home::closest(KEY, unknown) {
        Some(slip) => mistake(format!("`{slip}` is not read; {EXAMPLE}")),
        None => Ok(Vec::new()),
    }
}

fn texts(list: &Item) -> Option<Vec<String>> {
    list.as_array()?.iter().map(|item| item.as_str().map(str::to_owned)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, has_requirements: bool) -> Result<Vec<String>, String> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("pyproject.toml"), text).unwrap();
        dependencies(folder.path(), has_requirements).map_err(|error| error.to_string())
    }

    #[test]
    fn only_the_projects_dependencies_are_read() {
        let text = "[project]\ndependencies = ['a>1', 'b']\n[dependency-groups]\ndev = ['c']";
        assert_eq!(read(text, false).unwrap(), ["a>1", "b"]);
        let none = "[project]\ndescription = ''\n[tool.ruff]\n[dependency-groups]\ndev = ['c']";
        assert_eq!(read(none, false), Ok(Vec::new()));
        assert_eq!(read("[project]\ndynamic = ['dependencies']", true), Ok(Vec::new()));
    }

    #[test]
    fn dependencies_are_never_passed_over_in_silence() {
        for (text, part) in [
            ("[project]\n\ndependencies = [a]", "pyproject.toml:3: this is not TOML"),
            ("dependencies = ['a']", "`dependencies` is not read"),
            ("[project]\ndependancies = ['a']", "`dependancies` is not read"),
            ("[project.dependencies]\na = '1'", "not a list of texts"),
            ("[tool.poetry.dependencies]\na = '1'", "export them to requirements.txt"),
            ("project.dependencies = ['a']\n[tool.uv.sources]\na.path = 'a'", "[tool.uv.sources]"),
        ] {
            let error = read(text, false).unwrap_err();
            assert!(error.contains(part), "{error}");
        }
    }
}
