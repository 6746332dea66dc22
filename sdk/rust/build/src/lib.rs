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

/// Makes each `tools/<name>/handler.rs` and `hooks/<point>.rs` a part of the crate.
pub fn find_handlers() -> io::Result<()> {
    // By default Cargo would miss a tool that is removed or renamed.
    println!("cargo::rerun-if-changed=tools\ncargo::rerun-if-changed=hooks");
    let folder = |name| env::var_os(name).map(PathBuf::from).ok_or_else(not_a_build_script);
    fs::write(folder("OUT_DIR")?.join("kite_app.rs"), app(&folder("CARGO_MANIFEST_DIR")?)?)
}

fn not_a_build_script() -> io::Error {
    io::Error::other("call find_handlers() from the module's build.rs")
}

fn app(root: &Path) -> io::Result<String> {
    let mut code = format!("::kite_sdk::App::compiled_in({root:?})\n");
    for folder in entries(&root.join("tools"))? {
        let handler = folder.join("handler.rs");
        if handler.is_file() {
            let name = folder.file_name().unwrap_or_default();
            code += &format!(".folder_tool({name:?}, {})\n", tool(&handler)?);
        }
    }
    for file in entries(&root.join("hooks"))? {
        if file.extension().is_some_and(|ending| ending == "rs")
            && is_a_hook(&fs::read_to_string(&file)?)
        {
            let point = file.file_stem().unwrap_or_default();
            code += &format!(
                ".folder_hook({point:?}, {{ #[path = {file:?}] mod hook; hook::handle }})\n"
            );
        }
    }
    Ok(code)
}

/// The inner glob hides the default check if the handler exports one. It would pass over a check
/// that lacks `pub`, and let everyone in, so a check that the text names is also imported by name.
fn tool(handler: &Path) -> io::Result<String> {
    let by_name = match names_a_check(&fs::read_to_string(handler)?) {
        true => "use handler::check_permission;",
        false => "",
    };
    Ok(format!(
        "{{
            #[path = {handler:?}] mod handler;
            #[allow(unused_imports)] use ::kite_sdk::allow_all as check_permission;
            {{
                #[allow(unused_imports)] use handler::*;
                {by_name}
                ::kite_sdk::Tool::new(handler::execute).check_permission(check_permission)
            }}
        }}"
    ))
}

fn names_a_check(source: &str) -> bool {
    let mut code = source.lines().filter(|line| !line.trim_start().starts_with("//"));
    code.any(|line| line.contains("check_permission"))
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
            assert!(names_a_check(source), "{source}");
        }
        assert!(!names_a_check("// pub async fn check_permission(\npub async fn execute("));
    }

    #[test]
    fn a_helper_is_not_taken_for_a_hook() {
        assert!(
            is_a_hook("pub async fn handle(data: Value,") && is_a_hook("pub use crate::handle;")
        );
        assert!(!is_a_hook("pub fn handle_all() {}\nimpl A {\n    pub fn handle(&self) {}\n}"));
    }
}
