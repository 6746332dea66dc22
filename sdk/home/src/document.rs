//! JSON with comments, read into types, with a line number for every value.

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};

use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseError;
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

use crate::error::reword;
use crate::{FileError, Variables, read_text, respell};

/// JavaScript rounds whole numbers above this, so they are read as text, with every digit.
const MAX_EXACT_INTEGER: u64 = (1 << 53) - 1;

/// For each place in a format, the keys that belong there: `("inside a rule", &["role"])`.
pub type Places = &'static [(&'static str, &'static [&'static str])];

/// One step on the way to a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

impl<'a> From<&'a str> for Step<'a> {
    fn from(key: &'a str) -> Self {
        Self::Key(key)
    }
}

impl From<usize> for Step<'_> {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

#[derive(Clone)]
pub struct Document {
    path: PathBuf,
    root: Node,
    places: Places,
}

/// Shows no content, which may hold secrets.
impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Document").field(&self.path).finish()
    }
}

#[derive(Clone)]
struct Node {
    /// For an object's member, the line of its key.
    line: usize,
    content: Content,
}

#[derive(Clone)]
enum Content {
    Scalar(Value),
    List(Vec<Node>),
    Object(Vec<(String, Node)>),
}

impl Node {
    fn as_written(&self) -> Value {
        match &self.content {
            Content::Scalar(value) => value.clone(),
            Content::List(items) => items.iter().map(Self::as_written).collect(),
            Content::Object(members) => {
                members.iter().map(|(key, member)| (key.clone(), member.as_written())).collect()
            }
        }
    }
}

impl Document {
    /// A file that does not exist reads as `{}`.
    pub fn load(path: &Path) -> Result<Self, FileError> {
        Self::parse(path, read_text(path)?.as_deref().unwrap_or("{}"))
    }

    pub fn parse(path: &Path, text: &str) -> Result<Self, FileError> {
        let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &syntax())
            .map_err(|error| syntax_error(path, &error))?;
        // An editor that is in the middle of a save leaves an empty file, which must not mean "no rules".
        let Some(root @ ast::Value::Object(_)) = parsed.value else {
            let message = "the file must hold one object in { }; write {} if it should say nothing";
            return Err(FileError::new(path, Some(1), message));
        };
        let breaks = text.match_indices('\n').map(|(offset, _)| offset).collect();
        let root = Builder { path, breaks }.node(root.start(), root)?;
        Ok(Self { path: path.to_owned(), root, places: &[] })
    }

    /// Lets errors say where a misplaced key belongs.
    pub fn with_places(self, places: Places) -> Self {
        Self { places, ..self }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Reads the value at `at`, with each `${VAR}` replaced. One that is absent reads as `{}`.
    pub fn read<T: DeserializeOwned>(
        &self,
        at: &[Step],
        variables: &Variables,
    ) -> Result<T, FileError> {
        let value = match self.find(at) {
            Ok(node) => self.expand(node, variables)?,
            Err(_) => Value::Object(serde_json::Map::new()),
        };
        respell::read(value).map_err(|error| {
            let within = error.path().iter().filter_map(|segment| match segment {
                Segment::Map { key } | Segment::Enum { variant: key } => Some(Step::Key(key)),
                Segment::Seq { index } => Some(Step::Index(*index)),
                Segment::Unknown => None,
            });
            let at: Vec<_> = at.iter().copied().chain(within).collect();
            let message = reword(&error.inner().to_string(), self.places);
            match at.iter().rfind(|step| matches!(step, Step::Key(_))) {
                Some(Step::Key(key)) if !message.starts_with("unknown key") => {
                    self.error(&at, format!("`{key}`: {message}"))
                }
                _ => self.error(&at, message),
            }
        })
    }

    /// The whole file, with each `${VAR}` left as it is.
    pub fn as_written(&self) -> serde_json::Map<String, Value> {
        match self.root.as_written() {
            Value::Object(members) => members,
            _ => unreachable!("a document is an object"),
        }
    }

    /// The keys of the object at `at`, in the file's order.
    pub fn keys(&self, at: &[Step]) -> Vec<&str> {
        match self.find(at).map(|node| &node.content) {
            Ok(Content::Object(members)) => members.iter().map(|(key, _)| key.as_str()).collect(),
            _ => Vec::new(),
        }
    }

    /// Whether there is a value at `at`, other than `null` or an empty object or list.
    pub(crate) fn has_content(&self, at: &[Step]) -> bool {
        self.find(at).is_ok_and(|node| match &node.content {
            Content::Scalar(value) => !value.is_null(),
            Content::List(items) => !items.is_empty(),
            Content::Object(members) => !members.is_empty(),
        })
    }

    /// The name of each `${VAR}` within the value at `at`.
    pub(crate) fn references(&self, at: &[Step]) -> Vec<&str> {
        let (mut names, mut nodes) = (Vec::new(), Vec::from_iter(self.find(at).ok()));
        while let Some(node) = nodes.pop() {
            match &node.content {
                Content::Scalar(value) => {
                    let starts = value.as_str().unwrap_or_default().split("${").skip(1);
                    names.extend(starts.filter_map(|rest| Some(rest.split_once('}')?.0.trim())));
                }
                Content::List(items) => nodes.extend(items),
                Content::Object(members) => nodes.extend(members.iter().map(|(_, it)| it)),
            }
        }
        names
    }

    /// Leaves out one of the outermost keys.
    pub(crate) fn without(mut self, key: &str) -> Self {
        if let Content::Object(members) = &mut self.root.content {
            members.retain(|(name, _)| name != key);
        }
        self
    }

    /// The line of the value at `at`, or of the nearest one around it that exists.
    pub fn line(&self, at: &[Step]) -> usize {
        self.find(at).unwrap_or_else(|nearest| nearest).line
    }

    pub fn error(&self, at: &[Step], message: impl Into<String>) -> FileError {
        FileError::new(&self.path, Some(self.line(at)), message)
    }

    fn find(&self, at: &[Step]) -> Result<&Node, &Node> {
        at.iter().try_fold(&self.root, |node, step| {
            let child = match (&node.content, step) {
                (Content::List(items), Step::Index(index)) => items.get(*index),
                (Content::Object(members), Step::Key(wanted)) => {
                    members.iter().find(|(key, _)| key == wanted).map(|(_, child)| child)
                }
                _ => None,
            };
            child.ok_or(node)
        })
    }

    fn expand(&self, node: &Node, variables: &Variables) -> Result<Value, FileError> {
        match &node.content {
            Content::Scalar(Value::String(text)) => variables
                .expand(text)
                .map(Value::String)
                .map_err(|message| FileError::new(&self.path, Some(node.line), message)),
            Content::Scalar(other) => Ok(other.clone()),
            Content::List(items) => items.iter().map(|item| self.expand(item, variables)).collect(),
            Content::Object(members) => members
                .iter()
                .map(|(key, member)| Ok((key.clone(), self.expand(member, variables)?)))
                .collect(),
        }
    }
}

/// JSON5's spellings are taken, since the plugins' own docs use them. A missing comma is not.
pub(crate) fn syntax() -> ParseOptions {
    ParseOptions { allow_missing_commas: false, ..ParseOptions::default() }
}

pub(crate) fn syntax_error(path: &Path, error: &ParseError) -> FileError {
    let message = format!(
        "{} (column {}); check the commas, straight quotes and brackets there",
        error.kind(),
        error.column_display()
    );
    FileError::new(path, Some(error.line_display()), message)
}

struct Builder<'a> {
    path: &'a Path,
    breaks: Vec<usize>,
}

impl Builder<'_> {
    fn node(&self, offset: usize, value: ast::Value) -> Result<Node, FileError> {
        let content = match value {
            ast::Value::NullKeyword(_) => Content::Scalar(Value::Null),
            ast::Value::BooleanLit(flag) => Content::Scalar(flag.value.into()),
            ast::Value::StringLit(text) => Content::Scalar(text.value.into()),
            ast::Value::NumberLit(number) => Content::Scalar(exact_number(number.value)),
            ast::Value::Array(list) => Content::List(
                list.elements
                    .into_iter()
                    .map(|it| self.node(it.start(), it))
                    .collect::<Result<_, _>>()?,
            ),
            ast::Value::Object(object) => Content::Object(self.members(object)?),
        };
        Ok(Node { line: self.breaks.partition_point(|&at| at < offset) + 1, content })
    }

    fn members(&self, object: ast::Object) -> Result<Vec<(String, Node)>, FileError> {
        let mut seen = HashSet::new();
        let member = |property: ast::ObjectProp| {
            let node = self.node(property.start(), property.value)?;
            let key = property.name.into_string();
            if !seen.insert(key.clone()) {
                let message = format!("`{key}` is here twice; merge the two");
                return Err(FileError::new(self.path, Some(node.line), message));
            }
            Ok((key, node))
        };
        object.properties.into_iter().map(member).collect()
    }
}

fn exact_number(digits: &str) -> Value {
    let is_whole = digits.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit());
    let is_exact = digits.parse::<i64>().is_ok_and(|n| n.unsigned_abs() <= MAX_EXACT_INTEGER);
    match digits.parse() {
        Ok(number) if is_exact || !is_whole => Value::Number(number),
        _ => Value::String(digits.to_owned()),
    }
}
