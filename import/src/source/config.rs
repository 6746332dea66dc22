//! The hosts' JSON5, with `$include`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use kite_home::read_text;
use serde_json::Value;

use super::Environment;

const INCLUDE: &str = "$include";
const MAX_DEPTH: usize = 10;
/// A few files that each include the next many times would otherwise take for ever.
const MAX_FILES: usize = 1000;

pub fn read(file: &Path, environment: &Environment) -> Result<Value> {
    let others = environment.get("OPENCLAW_INCLUDE_ROOTS").into_iter();
    let roots = others.flat_map(std::env::split_paths).chain([file.with_file_name(".")]);
    let roots = roots.filter_map(|root| root.canonicalize().ok()).collect();
    let config = Includes { roots, files: 0 }.read(file, 0)?;
    ensure!(config.is_object(), "{}: the file must hold one object in {{ }}", file.display());
    Ok(config)
}

/// `None` if there is no such file.
pub fn read_json5(file: &Path) -> Result<Option<Value>> {
    let parsed = read_text(file)?.map(|text| json5::from_str(&text)).transpose();
    parsed.with_context(|| format!("{} is not valid JSON5", file.display()))
}

struct Includes {
    /// The folders that an include must stay within.
    roots: Vec<PathBuf>,
    files: usize,
}

impl Includes {
    fn read(&mut self, file: &Path, depth: usize) -> Result<Value> {
        self.files += 1;
        ensure!(
            depth <= MAX_DEPTH && self.files <= MAX_FILES,
            "{}: the includes go round in a circle, or past {MAX_DEPTH} levels or {MAX_FILES} files",
            file.display()
        );
        let value = read_json5(file)?;
        let mut value = value.with_context(|| format!("there is no file {}", file.display()))?;
        self.fill(&mut value, file, depth)?;
        Ok(value)
    }

    fn fill(&mut self, value: &mut Value, file: &Path, depth: usize) -> Result<()> {
        let members = match value {
            Value::Array(items) => {
                return items.iter_mut().try_for_each(|it| self.fill(it, file, depth));
            }
            Value::Object(members) => members,
            _ => return Ok(()),
        };
        let include = members.remove(INCLUDE);
        members.values_mut().try_for_each(|member| self.fill(member, file, depth))?;
        let paths = match include {
            None => return Ok(()),
            Some(Value::Array(paths)) => paths,
            Some(path) => vec![path],
        };

        let (mut whole, has_siblings) = (Value::Null, !members.is_empty());
        for path in paths {
            let included = self.target(&path, file)?;
            merge(&mut whole, self.read(&included, depth + 1)?);
        }
        if has_siblings {
            merge(&mut whole, value.take());
        }
        *value = whole;
        Ok(())
    }

    fn target(&self, path: &Value, from: &Path) -> Result<PathBuf> {
        let Some(path) = path.as_str() else {
            bail!("{}: `{INCLUDE}` takes a path, or a list of them", from.display());
        };
        let target = from.with_file_name(".").join(path).canonicalize();
        let target =
            target.with_context(|| format!("{}: cannot include {path}", from.display()))?;
        ensure!(
            self.roots.iter().any(|root| target.starts_with(root)),
            "{}: {path} is outside the config's folder; name its folder in OPENCLAW_INCLUDE_ROOTS",
            from.display()
        );
        Ok(target)
    }
}

/// Objects merge and lists join; otherwise the later value wins.
fn merge(earlier: &mut Value, later: Value) {
    match (earlier, later) {
        (Value::Array(earlier), Value::Array(later)) => earlier.extend(later),
        (Value::Object(earlier), Value::Object(later)) => {
            later
                .into_iter()
                .for_each(|(key, it)| merge(earlier.entry(key).or_insert(Value::Null), it));
        }
        (earlier, later) => *earlier = later,
    }
}
