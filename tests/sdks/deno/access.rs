//! A handler reaches what module.md grants, and nothing else.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use kite_harness::{Kite, assert_has};
use kite_protocol::ErrorCode;
use kite_standins::Proxy;
use serde_json::json;

use super::site::Site;
use super::{Caller, new_kite, write, write_module, write_tool};

const PEEK: &str = "export async function execute({ code: path }) {
  await 0;
  return await Deno.readTextFile(path);
}";

#[tokio::test]
async fn handlers_reach_only_what_is_granted() {
    let (mut kite, proxy) = (new_kite().await, Proxy::start().await);
    let (site, other) = (Site::start().await, Site::start().await);
    let sandbox = format!(
        "sandbox:
  read: [words.txt]
  write: [$data, $workspace/notes]
  net: [\"{}\", weather.test]
  env: [GRANTED, UNSET]",
        site.host
    );
    write_module(&kite, "box", &sandbox);
    write_tool(&kite, "box", "peek", PEEK);
    write_module(&kite, "greedy", "sandbox: { write: [.] }");
    for (file, text) in [
        ("words.txt", "风筝"),
        ("own.js", "export default 1"),
        ("config.json", "{}"),
        ("permissions/box_run.json", "{}"),
        ("../outside.js", "export default 2"),
    ] {
        write(&kite, "box", file, text);
    }
    for (link, target) in [("out.js", "../outside.js"), ("alias.json", "config.json")] {
        symlink(target, kite.path("extensions/services/box").join(link)).unwrap();
    }
    proxy.serve("weather.test", &format!("http://{}", site.host));
    kite.env.extend(proxy.env());
    kite.env.extend([("GRANTED", "yes"), ("OTHER", "no")].map(|(k, v)| (k.into(), v.into())));
    kite.add_peer("telegram:1", "alice", "owner").await;
    kite.start().await;
    let (caller, _link) = Caller::connect(&kite, "box").await;

    files(&kite, &caller).await;
    workspaces(&caller, &Caller { peer: "alice", ..caller.clone() }).await;
    imports(&caller).await;
    network(&caller, &site, &other).await;

    let variables = "return [Deno.env.get('GRANTED'), typeof Deno.env.get('UNSET')]";
    assert_eq!(caller.run(variables).await, json!(["yes", "undefined"]));
    let line = r#"put `env: ["GRANTED", "UNSET", "OTHER"]` under `sandbox:` in module.md"#;
    caller.is_denied("Deno.env.get('OTHER')", line).await;
    let rest = "return [typeof Deno.core, typeof __bootstrap, Object.keys(context.module).sort()]";
    let module = ["dataDir", "id", "owners", "settings"];
    assert_eq!(caller.run(rest).await, json!(["undefined", "undefined", module]));

    let mistake = "`sandbox` in module.md: `write`: .: a handler that could change its module's";
    Caller { module: "greedy", ..caller }.fails("", ErrorCode::FAILED, mistake).await;
    kite.wait_for_output(mistake).await;
    kite.stop().await;
}

async fn files(kite: &Kite, caller: &Caller) {
    assert_eq!(caller.run("return Deno.readTextFile('words.txt')").await, "风筝");
    let round = "const folder = `${context.module.dataDir}/a`, file = `${folder}/b`, names = [];
        Deno.writeFile(file, new Uint8Array([0, 255]));
        await Deno.writeTextFile(file, 'x', { append: true });
        await Deno.mkdir(`${folder}/c`);
        for await (const { name, isFile } of Deno.readDir(folder)) names.push([name, isFile]);
        const seen = [[...await Deno.readFile(file)], (await Deno.stat(file)).size, names.sort()];
        await Deno.remove(folder, { recursive: true });
        return [...seen, await Deno.stat(file).catch((it) => it instanceof Deno.errors.NotFound)]";
    let names = json!([["b", true], ["c", false]]);
    assert_eq!(caller.run(round).await, json!([[0, 255, 120], 3, names, true]));

    let beside = kite.home().root().with_file_name("beside.txt");
    fs::write(&beside, "private").unwrap();
    let beside = beside.display();
    assert_eq!(
        caller.call("peek", &beside.to_string()).await.unwrap_err().message,
        format!(
            "PermissionDenied: cannot read {beside}; to allow it, put `read: [\"words.txt\", \
             \"{beside}\"]` under `sandbox:` in module.md (tools/peek/handler.js:3)"
        )
    );
    for (code, why) in [
        ("Deno.readTextFile('../../../run/operator.json')", "Kite's home"),
        ("Deno.writeTextFile(`${context.module.dataDir}/../outbox.jsonl`, '')", "Kite's home"),
        ("Deno.writeTextFile('words.txt', '')", "could grant itself anything"),
        ("Deno.readTextFile('config.json')", r#""./config.json"]"#),
        ("Deno.remove(`${context.workspace}/notes2`)", r#""$workspace/notes2"]"#),
    ] {
        caller.is_denied(&format!("await {code}"), why).await;
    }
    let huge = "await Deno.writeFile(`${context.module.dataDir}/huge`, new Uint8Array(17 << 20))";
    caller.fails(huge, ErrorCode::FAILED, "over the limit of 16 MiB").await;
}

async fn workspaces(first: &Caller, second: &Caller) {
    let keep = "globalThis.kept = 'private';
        await Deno.writeTextFile(`${context.workspace}/notes/diary`, kept);
        return context.workspace";
    let workspace = first.run(keep).await;
    let workspace = Path::new(workspace.as_str().unwrap());
    let diary = workspace.join("notes/diary");
    assert_eq!(fs::read_to_string(&diary).unwrap(), "private");

    assert_eq!(second.run("return typeof kept").await, "undefined");
    assert_eq!(first.run("return kept").await, "private");
    let read = format!("return await Deno.readTextFile('{}')", diary.display());
    let (own, _) = tokio::join!(first.run(&read), second.is_denied(&read, "Kite's home"));
    assert_eq!(own, "private");

    fs::write(workspace.join("other"), "").unwrap();
    symlink("../other", workspace.join("notes/link")).unwrap();
    let through = "await Deno.readTextFile(`${context.workspace}/notes/link`)";
    first.is_denied(through, "a link there leads out").await;
}

async fn imports(caller: &Caller) {
    assert_eq!(caller.run("return (await load('../../own.js')).default").await, 1);
    for (name, why) in [
        ("../../../outside.js", "only from their module's folder"),
        ("../../out.js", "only from their module's folder"),
        ("data:text/javascript,1", "only from their module's folder"),
        ("node:fs", "only from their module's folder"),
        ("../../config.json", "settings come as"),
        ("../../alias.json", "settings come as"),
        ("../../permissions/box_run.json", "settings come as"),
        ("../../words.txt", "only .js, .mjs and .json"),
    ] {
        caller.is_denied(&format!("await load('{name}')"), why).await;
    }
    caller.try_run("await load('ext:core/mod.js')").await.unwrap_err();
}

async fn network(caller: &Caller, site: &Site, other: &Site) {
    let (host, elsewhere) = (&site.host, &other.host);
    let post = "{ method: 'post', headers: { Host: 'other.test' }, body: new URLSearchParams({ a: 'é' }) }";
    let posted =
        caller.run(&format!("return (await fetch('http://{host}/echo', {post})).json()")).await;
    assert_eq!(posted, json!(["POST", host, "application/x-www-form-urlencoded", "a=%C3%A9"]));
    let moved = format!(
        "const it = await fetch('http://{host}/away?to=/none'); return [it.ok, it.status, it.url]"
    );
    assert_eq!(caller.run(&moved).await, json!([false, 404, format!("http://{host}/none")]));
    let proxied = "return (await (await fetch('https://weather.test/echo')).json())[1]";
    assert_eq!(caller.run(proxied).await, "weather.test");

    let line = format!(r#"put `net: ["{host}", "weather.test", "{elsewhere}"]` under `sandbox:`"#);
    let direct =
        caller.is_denied(&format!("await fetch('http://{elsewhere}/?key=k3y')"), &line).await;
    assert!(!direct.contains("k3y"), "{direct}");
    let away = format!("await fetch('http://{host}/away?to=http://{elsewhere}/echo')");
    assert_has(&caller.is_denied(&away, &line).await, "redirected by");
    assert_eq!(other.visits(), 0);

    let huge = format!("await fetch('http://{host}/huge')");
    caller.fails(&huge, ErrorCode::FAILED, "over the limit of 16 MiB").await;
    let held = format!("await fetch('http://{host}/held', {{ signal: AbortSignal.timeout(10) }})");
    caller.fails(&held, ErrorCode::FAILED, "TimeoutError").await;
}
