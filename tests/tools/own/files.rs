//! `read`, `write`, `edit`, `apply_patch` and `ls`.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use futures_util::future::join_all;
use kite_harness::assert_has;
use serde_json::{Value, json};

use super::{Stage, put};

fn patch(body: &str) -> Value {
    json!({ "input": format!("*** Begin Patch\n{body}\n*** End Patch") })
}

#[tokio::test]
async fn files_are_written_edited_listed_and_read_in_pages() {
    let stage = Stage::start().await;
    let bob = stage.person("bob");
    let args = json!({ "file_path": "诗/a.txt", "content": "风筝\r\n🪁\r\nend\r\n" }).to_string();
    stage.kite.run(&["tool", "write", &args, "--as", "bob"]).await;
    let edit = json!({ "path": "诗/a.txt", "old_string": "风筝\n🪁", "new_string": "one\ntwo" });
    bob.text("edit", edit).await;
    let path = stage.workspace("bob").join("诗/a.txt");
    let page = bob.text("read", json!({ "path": path, "offset": 2, "limit": 1 })).await;
    assert_eq!(page, "two\r\n\n[More: offset=3]");
    bob.is_refused("read", json!({ "path": path, "offset": 9 }), "ends at line 3").await;
    bob.is_refused("read", json!({}), "missing field `path`").await;

    let content: String = (0..20).map(|n| format!("<{n}>")).collect();
    bob.text("write", json!({ "path": "b", "content": content })).await;
    let edit =
        |n| json!({ "path": "b", "edits": [{ "oldText": format!("<{n}>"), "newText": "" }] });
    join_all((0..20).map(|n| bob.text("edit", edit(n)))).await;
    assert_eq!(bob.text("read", json!({ "path": "b" })).await, "[The file is empty.]");

    assert_eq!(bob.text("ls", json!({ "limit": 1 })).await, "b\n[More: after=\"b\"]");
    assert_eq!(bob.text("ls", json!({ "after": "b" })).await, "诗/");
}

#[tokio::test]
async fn a_patch_changes_all_its_files_or_none() {
    let stage = Stage::start().await;
    let (bob, workspace) = (stage.person("bob"), stage.workspace("bob"));
    put(&workspace.join("run.sh"), "a\nb\n");
    put(&workspace.join("old"), "old");
    fs::set_permissions(workspace.join("run.sh"), Permissions::from_mode(0o755)).unwrap();
    let good = "*** Add File: new/file\n+hi\n*** Delete File: old\n\
                *** Update File: run.sh\n*** Move to: bin/run.sh\n@@\n a\n-b\n+c";

    for bad in
        ["*** Update File: new/file\n-x", "*** Add File: new/file/x\n+x", "*** Add File: ../x"]
    {
        bob.is_refused("apply_patch", patch(&format!("{good}\n{bad}")), "no file was changed")
            .await;
        assert_eq!(bob.text("ls", json!({})).await, "old\nrun.sh");
        assert_eq!(fs::read_to_string(workspace.join("run.sh")).unwrap(), "a\nb\n");
    }

    bob.text("apply_patch", patch(good)).await;
    assert_eq!(bob.text("ls", json!({})).await, "bin/\nnew/");
    assert_eq!(bob.text("read", json!({ "path": "bin/run.sh" })).await, "a\nc\n");
    assert_eq!(
        workspace.join("bin/run.sh").metadata().unwrap().permissions().mode() & 0o777,
        0o755
    );
}

#[tokio::test]
async fn no_path_leads_out_of_the_workspace() {
    let stage = Stage::start().await;
    let (bob, workspace) = (stage.person("bob"), stage.workspace("bob"));
    let diary = stage.workspace("alice").join("diary");
    put(&diary, "private");
    put(&workspace.join("own"), "own");
    for (target, link) in
        [(&*diary, "absolute"), ("../alice".as_ref(), "folder"), ("own".as_ref(), "near")]
    {
        symlink(target, workspace.join(link)).unwrap();
    }

    let roundabout = workspace.join("../alice/diary");
    let paths = [diary.to_str().unwrap(), roundabout.to_str().unwrap()];
    for path in paths.into_iter().chain(["../alice/diary", "absolute", "folder/diary", "~/x"]) {
        for (tool, args) in [
            ("read", json!({ "path": path })),
            ("ls", json!({ "path": path })),
            ("write", json!({ "path": path, "content": "x" })),
            ("edit", json!({ "path": path, "oldText": "private", "newText": "x" })),
            ("apply_patch", patch(&format!("*** Update File: own\n*** Move to: {path}/x"))),
            ("exec", json!({ "command": "true", "workdir": path })),
        ] {
            bob.is_refused(tool, args, "outside the workspace").await;
        }
    }
    assert_eq!(fs::read_to_string(diary).unwrap(), "private");

    bob.text("write", json!({ "path": "near", "content": "through" })).await;
    assert_eq!(fs::read_to_string(workspace.join("own")).unwrap(), "through");

    nix::unistd::mkfifo(&workspace.join("fifo"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    bob.is_refused("read", json!({ "path": "fifo" }), "not a regular file").await;
    bob.is_refused("ls", json!({ "path": "fifo" }), "Not a directory").await;
    fs::File::create(workspace.join("huge")).unwrap().set_len(1 << 36).unwrap();
    bob.is_refused("read", json!({ "path": "huge", "offset": 2 }), "256 MiB").await;
    bob.is_refused("edit", json!({ "path": "huge", "oldText": "a", "newText": "" }), "4 MiB").await;
}

#[tokio::test]
async fn an_allowed_skills_folder_can_be_read_and_not_written() {
    let stage = Stage::start().await;
    let (bob, _library) = (stage.person("bob"), stage.offer_skills().await);
    let path = |name| stage.kite.path("library").join(name);
    assert_eq!(bob.text("read", json!({ "path": path("open/notes.md") })).await, "notes of open");
    assert_eq!(bob.text("ls", json!({ "path": path("open") })).await, "notes.md");
    bob.is_refused("write", json!({ "path": path("open/x"), "content": "" }), "outside").await;
    for closed in ["closed/notes.md", "open/../closed/notes.md"] {
        bob.is_refused("read", json!({ "path": path(closed) }), "outside").await;
    }
    let command = "cat notes.md; cat ../closed/notes.md; touch x";
    let output = bob.text("exec", json!({ "command": command, "workdir": path("open") })).await;
    assert_has(&output, "notes of open");
    assert_eq!(output.matches("Permission denied").count(), 2, "{output}");

    stage.kite.write("peers/bob/switches.json", r#"{"ask":["skill:open"]}"#);
    bob.is_refused("read", json!({ "path": path("open/notes.md") }), "outside").await;
}
