use kite_protocol::hook::Point;
use serde_json::json;

use super::*;

const TOOL: &str = "---\ndescription: Adds.\nparameters:\n  a: integer\n---\nGive `a`.\n";

/// The layout and the faults, with the folder left out of each message.
fn layout_of(keys: &str, files: &[(&str, &str)]) -> (Option<Layout>, Vec<String>) {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        kite_home::replace(&folder.path().join(name), text).unwrap();
    }
    let file = folder.path().join("module.md");
    let manifest = Manifest::parse(&file, &format!("---\n{keys}\n---\n")).unwrap();
    let (layout, faults) = match read(&file, &manifest) {
        Ok((layout, faults)) => (Some(layout), faults),
        Err(fault) => (None, vec![fault]),
    };
    let prefix = format!("{}/", folder.path().display());
    (layout, faults.iter().map(|fault| fault.to_string().replace(&prefix, "")).collect())
}

#[test]
fn tools_and_hooks_are_found_and_helpers_are_left_alone() {
    let (layout, faults) = layout_of(
        "hooks:\n  before_tool_call: {required: true}\n  turn_end:",
        &[
            ("tools/add/tool.md", TOOL),
            ("tools/add/handler.py", ""),
            ("tools/add/handler.py~", ""),
            ("tools/shared/numbers.py", ""),
            ("tools/__init__.py", ""),
            ("hooks/before_tool_call.py", ""),
            ("hooks/turn_end.py", ""),
            ("hooks/session.py", ""),
        ],
    );
    let Layout { tools, hooks, .. } = layout.unwrap();
    assert_eq!((tools.len(), faults), (1, Vec::new()));
    assert_eq!(tools["add"].offer.description, "Adds.\n\nGive `a`.");
    assert_eq!(tools["add"].offer.parameters, json!({ "a": "integer" }));
    let hooks: Vec<_> = hooks.iter().map(|hook| (hook.point, hook.offer.required)).collect();
    assert_eq!(hooks, [(Point::BeforeToolCall, true), (Point::TurnEnd, false)]);
}

#[test]
fn a_tool_with_a_fault_is_named_and_the_others_stay() {
    for (text, handler, expected) in [
        (TOOL, "main.py", "tools/bad: there is no handler.py; add it"),
        (TOOL, "handler.js", "write handler.py, or set `runtime: node` in module.md"),
        ("description: x", "handler.py", "tool.md:1: begin the file with its keys"),
        ("---\nparams: {}\n---", "handler.py", "tool.md:2: unknown key `params`; did you mean"),
        ("---\n\nparameters: {a: str}\n---\nx", "handler.py", "tool.md:3: `parameters`: `str` is"),
        ("---\nname: a.b\n---\nx", "handler.py", "tool.md:2: use letters"),
        ("---\nname: event\n---\nx", "handler.py", "tool.md:2: every module has"),
        ("---\nname: add\n---\nx", "handler.py", "tools/add/tool.md has the same `name`"),
        ("---\n---", "handler.py", "say in `description` what"),
    ] {
        let handler = format!("tools/bad/{handler}");
        let good = [("tools/add/tool.md", TOOL), ("tools/add/handler.py", "")];
        let (layout, faults) =
            layout_of("", &[good, [("tools/bad/tool.md", text), (&handler, "")]].concat());
        assert_eq!(layout.unwrap().tools.into_keys().collect::<Vec<_>>(), ["add"]);
        assert!(faults.len() == 1 && faults[0].contains(expected), "{faults:?}");
    }
}

#[test]
fn a_hook_that_would_never_run_fails_its_module() {
    for (keys, file, expected) in [
        ("", "hooks/before_toolcall.py", "did you mean `before_tool_call`?"),
        ("", "hooks/turn_end.js", "set `runtime: node`"),
        ("hooks: {turn_end: {priority: 1}}", "README.md", "there is no hooks/turn_end.py"),
    ] {
        let (layout, faults) = layout_of(keys, &[(file, "")]);
        assert!(layout.is_none() && faults[0].contains(expected), "{faults:?}");
    }
}
