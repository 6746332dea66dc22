//! Lists the SDKs' sources, for the binary to carry.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use toml_edit::{Array, DocumentMut, Item, value};
use walkdir::WalkDir;

const CRATES: [&str; 3] = ["sdk/protocol", "sdk/rust", "sdk/rust/build"];

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    // Relative, so that cargo's list of what to watch stays true in a copy of the checkout.
    let root = Path::new("../..");
    let mut rust = vec![format!("(\"Cargo.toml\", {:?}.as_bytes()),", workspace(root)?)];
    for member in CRATES {
        rust.extend(entries(&root.join(member), root)?);
    }
    let [python, node] = ["sdk/python", "sdk/node"].map(|sdk| root.join(sdk));
    let lists =
        [("PYTHON", entries(&python, &python)?), ("NODE", entries(&node, &node)?), ("RUST", rust)];
    let code = lists.map(|(name, files)| {
        format!("pub const {name}: Sources = Sources(&[\n{}\n]);\n", files.join("\n"))
    });
    Ok(fs::write(PathBuf::from(std::env::var("OUT_DIR")?).join("sources.rs"), code.concat())?)
}

/// A package's top-level files and its `src`, each as code for its path from `base` and its bytes.
fn entries(package: &Path, base: &Path) -> Result<Vec<String>> {
    println!("cargo::rerun-if-changed={}", package.join("src").display());
    let walk = WalkDir::new(package).sort_by_file_name().min_depth(1).into_iter();
    let wanted = walk.filter_entry(|entry| {
        let name = entry.file_name().to_string_lossy();
        let is_made = name == "__pycache__" || name.ends_with(".tgz") || name.ends_with('~');
        let is_beside_src = entry.depth() == 1 && entry.file_type().is_dir() && name != "src";
        !(name.starts_with('.') || is_made || is_beside_src)
    });
    let mut entries = Vec::new();
    for file in wanted.flatten().map(|entry| entry.into_path()).filter(|path| path.is_file()) {
        println!("cargo::rerun-if-changed={}", file.display());
        let (name, from_crate) = (file.strip_prefix(base)?, Path::new("/").join(&file));
        let path = format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), {from_crate:?})");
        entries.push(format!("({name:?}, include_bytes!({path})),"));
    }
    Ok(entries)
}

/// The workspace's manifest, cut down to what the SDK's crates inherit.
fn workspace(root: &Path) -> Result<String> {
    println!("cargo::rerun-if-changed={}", root.join("Cargo.toml").display());
    let whole: DocumentMut = fs::read_to_string(root.join("Cargo.toml"))?.parse()?;
    let members: Vec<DocumentMut> = CRATES
        .iter()
        .filter_map(|member| fs::read_to_string(root.join(member).join("Cargo.toml")).ok())
        .map(|text| text.parse())
        .collect::<std::result::Result<_, _>>()?;
    let is_inherited = |name: &str| {
        let mut tables = members.iter().flat_map(|member| member.iter());
        tables.any(|(key, table)| key.ends_with("dependencies") && table.get(name).is_some())
    };

    let mut cut = DocumentMut::new();
    let workspace = cut.entry("workspace").or_insert(whole["workspace"].clone());
    workspace["members"] = value(Array::from_iter(CRATES));
    workspace["default-members"] = Item::None;
    workspace["exclude"] = Item::None;
    if let Some(dependencies) = workspace["dependencies"].as_table_mut() {
        dependencies.retain(|name, _| is_inherited(name));
    }
    Ok(cut.to_string())
}
