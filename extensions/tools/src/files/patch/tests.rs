use proptest::prelude::*;

use super::*;

fn patched(text: &str, body: &str) -> std::result::Result<String, String> {
    let patch = format!("*** Begin Patch\n*** Update File: f\n{body}\n*** End Patch");
    match &parse::patch(&patch)?[0].action {
        Action::Update { hunks, .. } => hunks::apply(text, hunks),
        _ => unreachable!(),
    }
}

#[test]
fn a_hunk_lands_where_it_says() {
    for (text, body, wanted) in [
        ("x\nb\nx\n", "@@ b\n-x\n+y", "x\nb\ny\n"),
        ("x\nb\nx\n", "@@ b\n b\n-x\n+y", "x\nb\ny\n"),
        ("x\nb\nx\n", "@@\n-x\n+y\n*** End of File", "x\nb\ny\n"),
        ("a\nb\n", "@@ a\n+y", "a\ny\nb\n"),
        ("a", "@@\n+y", "a\ny"),
        ("", "+y", "y\n"),
        ("a\n\n\nb\n", "@@ -1,4 +1,4 @@\n a\n\n\n-b\n+y\n", "a\n\n\ny\n"),
        ("\u{feff}a\r\nb\nc\r\n", "-a\n+y", "\u{feff}y\r\nb\nc\r\n"),
        ("  a\na\n", "-a", "  a\n"),
        ("  a \n  b\n", " a\n-b", "  a \n"),
    ] {
        assert_eq!(patched(text, body).as_deref(), Ok(wanted), "{body}");
    }
}

#[test]
fn a_bad_patch_says_what_is_wrong() {
    assert!(patched("ab\n", "-a").unwrap_err().contains("hunk 1 does not match"));
    assert!(patched("a\nb\n", "-a\n*** End of File").is_err());
    assert!(patched("a\n", "@@\n风").unwrap_err().starts_with("line 4 of the patch"));
    assert!(patched("a\n", &"@@\n+b\n".repeat(201)).unwrap_err().contains("too many hunks"));
    assert!(parse::patch("--- a\n+++ b").is_err_and(|why| why.contains("*** Begin Patch")));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_diff_turns_the_old_text_into_the_new(
        lines in prop::collection::vec(("[-+ ]", "[a风🪁 ]{0,3}"), 1..12), ending in "\r?\n",
    ) {
        let without = |skipped| -> String {
            let lines = lines.iter().filter(|(sign, _)| sign != skipped);
            lines.flat_map(|(_, text)| [text.as_str(), &ending]).collect()
        };
        let body: String = lines.iter().flat_map(|(sign, text)| [sign, text, "\n"]).collect();
        prop_assume!(!without("+").is_empty());
        prop_assert_eq!(patched(&without("+"), &body), Ok(without("-")));
    }

    #[test]
    fn no_patch_panics(
        text in "[ab风 \r\n]{0,12}", body in r"((@@|@@ a|\*\*\* End of File|[-+ ]?[ab风]?)\n){0,8}",
    ) {
        let _ = patched(&text, &body);
    }
}
