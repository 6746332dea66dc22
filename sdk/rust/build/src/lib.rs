//! Finds a Kite module's handlers, for `kite_sdk::app!`. This is the whole `build.rs`:
//!
//! ```no_run
//! fn main() -> std::io::Result<()> {
//!     kite_sdk_build::find_handlers()
//! }
//! ```

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::{env, fs};

/// The glob hides the default if the handler exports a check after all, as through `pub use x::*`.
const CHECK_IF_ANY: &str = "{
    #[allow(unused_imports)] use ::kite_sdk::allow_all as check_permission;
    { #[allow(unused_imports)] use handler::*; check_permission }
}";

/// Makes each `tools/<name>/handler.rs` and `hooks/<point>.rs` a part of the crate.
pub fn find_handlers() -> io::Result<()> {
    // By default Cargo would miss a tool that is removed or renamed.
    println!("cargo::rerun-if-changed=tools\ncargo::rerun-if-changed=hooks");
    let folder = |name| env::var_os(name).map(PathBuf::from).ok_or_else(not_a_build_script);
    let (root, out) = (folder("CARGO_MANIFEST_DIR")?, folder("OUT_DIR")?);

    let mut app = format!("::kite_sdk::App::compiled_in({root:?})");
    for (file, wiring) in handlers(&root)? {
        let twin = out.join(file.strip_prefix(&root).map_err(io::Error::other)?);
        fs::create_dir_all(twin.parent().unwrap_or(&out))?;
        fs::write(&twin, wiring)?;
        app += &format!("\n.with(include!({twin:?}))");
    }
    fs::write(out.join("kite_app.rs"), app)
}

fn not_a_build_script() -> io::Error {
    io::Error::other("call find_handlers() from the module's build.rs")
}

/// Each handler's file, and a closure that adds it to an app.
fn handlers(root: &Path) -> io::Result<Vec<(PathBuf, String)>> {
    let mut found = Vec::new();
    for folder in entries(&root.join("tools"))? {
        let file = folder.join("handler.rs");
        if file.is_file() {
            found.push((file.clone(), tool(&file, &fs::read_to_string(&file)?)));
        }
    }
    for file in entries(&root.join("hooks"))? {
        if file.extension().is_some_and(|ending| ending == "rs") {
            let source = fs::read_to_string(&file)?;
            found.extend(is_a_hook(&source).then(|| (file.clone(), hook(&file, &source))));
        }
    }
    Ok(found)
}

/// A check that the text names is used by that name. One that lacks `pub` then fails the build,
/// where a glob would pass over it and let everyone in.
fn tool(file: &Path, source: &str) -> String {
    let folder = file.parent().and_then(Path::file_name).unwrap_or_default();
    let check_line = line_of(source, "check_permission");
    let check = check_line.map_or(CHECK_IF_ANY, |_| "handler::check_permission").replace('\n', "");
    let statements = [
        (line_of(source, "execute"), "let tool = ::kite_sdk::Tool::new(handler::execute);".into()),
        (check_line, format!("let guard = |it: ::kite_sdk::Tool| it.check_permission({check});")),
    ];
    wiring(file, &statements, &format!("app.folder_tool({folder:?}, guard(tool))"))
}

fn hook(file: &Path, source: &str) -> String {
    let point = file.file_stem().unwrap_or_default();
    let statement = format!("app.folder_hook({point:?}, handler::handle)");
    wiring(file, &[(line_of(source, "handle"), statement)], "")
}

/// The compiler blames a wrong signature on the code that uses it. So that code gets the name of
/// the handler's file, and each statement the line of the function that it is about.
fn wiring(file: &Path, statements: &[(Option<usize>, String)], result: &str) -> String {
    let mut lines = vec![format!("|app: ::kite_sdk::App| {{ #[path = {file:?}] mod handler;")];
    for (line, statement) in statements {
        let line = line.unwrap_or(0);
        lines.resize(lines.len().max(line + 1), String::new());
        lines[line] += statement;
    }
    format!("{}\n{result} }}", lines.join("\n"))
}

/// Where a function is defined, or else first named outside a comment. It counts from 0.
fn line_of(source: &str, function: &str) -> Option<usize> {
    let has = |line: &str, text: &str| line.contains(text) && !line.trim_start().starts_with("//");
    let find = |text: &str| source.lines().position(|line| has(line, text));
    find(&format!("fn {function}(")).or_else(|| find(function))
}

/// The other files in `hooks/` are helpers.
fn is_a_hook(source: &str) -> bool {
    let mut items = source.lines().filter(|line| line.starts_with("pub"));
    items.any(|line| line.contains("fn handle(") || line.ends_with("handle;"))
}

/// In order, and without hidden ones such as editors' files.
fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let listing = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        listing => listing?.collect::<io::Result<Vec<_>>>()?,
    };
    let shown = listing.iter().filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<_> = shown.map(fs::DirEntry::path).collect();
    paths.sort();
    Ok(paths)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_check_is_noticed_however_it_is_written() {
        for source in [
            "async fn check_permission(args: Args, context: Context)",
            "  pub(self) async fn\n    check_permission<T>(",
            "use crate::guards::owners_only as check_permission;",
        ] {
            assert!(tool(Path::new("a"), source).contains("handler::check_permission"), "{source}");
        }
        assert!(tool(Path::new("a"), "// fn check_permission(").contains("allow_all"));
    }

    #[test]
    fn each_function_is_used_on_the_line_that_defines_it() {
        let source = "use a::execute_all;\n\npub fn check_permission() {}\npub fn execute() {}";
        let wiring = tool(Path::new("a"), source);
        let lines =
            ["handler::check_permission", "handler::execute"].map(|it| line_of(&wiring, it));
        assert_eq!(lines, [Some(2), Some(3)]);
    }

    #[test]
    fn a_helper_is_not_taken_for_a_hook() {
        assert!(
            is_a_hook("pub async fn handle(data: Value,") && is_a_hook("pub use crate::handle;")
        );
        assert!(!is_a_hook("pub fn handle_all() {}\nimpl A {\n    pub fn handle(&self) {}\n}"));
    }
}
