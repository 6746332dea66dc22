//! What a handler is given, and what its caller hears.

use kite_harness::assert_has;
use kite_protocol::ErrorCode;
use serde_json::{Value, json};

use super::{Caller, new_kite, write, write_module, write_tool};

const GUARDED: &str = r#"
import words from "../../words.json" with { type: "json" };
import { shout } from "../../lib/shout.js";

export async function check_permission({ code }, context) {
  if (code === "throw") throw new Error("unsure");
  if (code === "false") return false;
  if (code === "odd") return { allowed: false };
  if (!(await context.module.owners()).includes(context.peer_identity)) return "owners only";
}

export function execute({ code }, { settings, module }) {
  return [shout(words[code]), settings.limit, module.settings.unit, module.id];
}
"#;
const SHOUT: &str = "export function shout(word) {\n  return word.toUpperCase();\n}\n";
const HOOK: &str = "export function handle({ args }, { peer_identity }) {
  if (args.code === 'whom') return { args: { code: `return '${peer_identity}'` } };
}";

/// Handlers that do not load, each with the start and the end of its error.
const BROKEN: [(&str, &str, &str, &str); 8] = [
    ("syntax", "\nexport function execute( {\n  return 1;\n}", "SyntaxError: ", "handler.js:3)"),
    (
        "missing",
        "\nimport './gone.js';",
        "NotFound: cannot import tools/missing/gone.js",
        "handler.js:2)",
    ),
    (
        "package",
        "\nimport 'lodash';",
        "PermissionDenied: cannot import npm:lodash",
        "handler.js:2)",
    ),
    ("throws", "\nawait 0;\nthrow new RangeError('early');", "RangeError: early", "handler.js:3)"),
    ("empty", "export const run = 1;", "TypeError: there is no `execute`", "handler.js:1)"),
    (
        "misnamed",
        "\nimport { whisper } from '../../lib/shout.js';",
        "SyntaxError: ",
        "handler.js:2)",
    ),
    ("bare_json", "\nimport '../../words.json';", "TypeError: import .json files", "handler.js:2)"),
    ("deep", "import '../../lib/typo.js';", "SyntaxError: ", "(lib/typo.js:2)"),
];

#[tokio::test]
async fn handlers_get_their_context_and_fail_with_their_own_file_and_line() {
    let mut kite = new_kite().await;
    // A path that a URL would spell differently.
    kite.env.entry("KITE_HOME".into()).and_modify(|home| *home += "/data/..");
    write_module(&kite, "js", "settings: { unit: string }");
    write_tool(&kite, "js", "guarded", GUARDED);
    for (tool, handler, ..) in BROKEN {
        write_tool(&kite, "js", tool, handler);
    }
    for (file, text) in [
        ("lib/shout.js", SHOUT),
        ("lib/typo.js", "\nlet let;"),
        ("words.json", r#"{ "hi": "hello" }"#),
        ("config.json", r#"{ "unit": "km" }"#),
        ("permissions/guarded.json", r#"{ "settings": { "limit": 3 } }"#),
        ("hooks/before_tool_call.js", HOOK),
    ] {
        write(&kite, "js", file, text);
    }
    kite.write("peers/bob/switches.json", json!({ "allow": ["guarded"] }));
    kite.add_peer("telegram:2", "bob", "member").await;
    kite.start().await;
    let (caller, _link) = Caller::connect(&kite, "js").await;

    assert_eq!(caller.call("guarded", "hi").await.unwrap(), json!(["HELLO", 3, "km", "js"]));
    assert_eq!(kite.run(&["tool", "js_run", r#"{"code":"whom"}"#]).await, "operator\n");
    let thrown = caller.call("guarded", "unknown").await.unwrap_err();
    assert!(thrown.message.starts_with("TypeError: "), "{thrown}");
    assert!(thrown.message.ends_with("(lib/shout.js:2)"), "{thrown}");
    assert_has(&kite.run(&["logs", "js"]).await, "tools/guarded/handler.js:13");

    let bob = Caller { peer: "bob", ..caller.clone() };
    for (code, reason) in [
        ("hi", "owners only"),
        ("false", "refused this call"),
        ("odd", "refused this call"),
        ("throw", "Error: unsure (tools/guarded/handler.js:6)"),
    ] {
        let refusal = bob.call("guarded", code).await.unwrap_err();
        assert_eq!(refusal.code, ErrorCode::FORBIDDEN, "{refusal}");
        assert_has(&refusal.message, reason);
    }

    for (tool, _, start, end) in BROKEN {
        let error = caller.call(tool, "").await.unwrap_err();
        assert_eq!(error.code, ErrorCode::FAILED, "{error}");
        assert!(error.message.starts_with(start) && error.message.ends_with(end), "{error}");
        kite.wait_for_output(&error.message).await;
    }

    let own = caller.try_run("throw new RpcError(-32004, 'no such city', [1])").await.unwrap_err();
    assert_eq!(
        (own.code, own.data(), &*own.message),
        (ErrorCode::NOT_FOUND, Some([1]), "no such city")
    );
    caller.fails("throw 'plain'", ErrorCode::FAILED, "plain (tools/js_run/handler.js)").await;
    caller.fails("return 1n", ErrorCode::FAILED, "BigInt").await;
    caller.fails("return 'x'.repeat(18 << 20)", ErrorCode::OVER_LIMIT, "16 MiB").await;
    assert_eq!(caller.run("").await, Value::Null);

    the_usual_globals_work(&caller).await;
    caller.run("console.log('seen', { a: new Set([1n]) })").await;
    caller.run("for (let i = 0; i < 1e4; i++) console.log('filler text')").await;
    let log = || kite.read("logs/js.log");
    kite_harness::eventually(async || log().contains("left out").then_some(()).ok_or("no end"))
        .await;
    assert_has(&log(), r#"seen {"a":["1"]}"#);
    kite.stop().await;
}

/// Node gives the same for each.
async fn the_usual_globals_work(caller: &Caller) {
    for (expression, expected) in [
        ("[...new TextEncoder().encode('é')]", json!([195, 169])),
        (
            "new TextDecoder().decode(new Uint8Array([0, 195, 169, 255]).subarray(1))",
            json!("é\u{fffd}"),
        ),
        ("[btoa('\\xff\\0a'), atob(' /wBh '), atob('YQ')]", json!(["/wBh", "ÿ\0a", "a"])),
        (
            "new URL('../b c?x=1#h', 'https://风筝.test:443/a/b/')",
            json!("https://xn--xxzx61d.test/a/b%20c?x=1#h"),
        ),
        (
            "[URL.canParse('nothing'), new URL('http://a.test:81').origin]",
            json!([false, "http://a.test:81"]),
        ),
        (
            "(u => (u.searchParams.set('a', 'x y&'), u.searchParams.append('c', 1), u.port = 8, u))(new URL('http://a.test/?a=1&b=2&a=3'))",
            json!("http://a.test:8/?a=x+y%26&b=2&c=1"),
        ),
        (
            "(u => (u.searchParams, u.search = 'q=%C3%A9', Object.fromEntries(u.searchParams)))(new URL('http://a.test'))",
            json!({ "q": "é" }),
        ),
        ("[...new Headers([['A', '1'], ['a', '2']]).entries()]", json!([["a", "1, 2"]])),
        ("structuredClone(new Map([[1, [2]]])).get(1)", json!([2])),
        (
            "/^[\\da-f]{8}-[\\da-f]{4}-4[\\da-f]{3}-[89ab][\\da-f]{3}-[\\da-f]{12}$/.test(crypto.randomUUID())",
            json!(true),
        ),
        ("crypto.randomUUID() === crypto.randomUUID()", json!(false)),
        (
            "new Promise((done) => (clearTimeout(setTimeout(done, 1, 'no')), setTimeout(done, 5, 'yes')))",
            json!("yes"),
        ),
        (
            "new Promise((done, _, n = 0, id = setInterval(() => ++n == 3 && (clearInterval(id), done(n)))) => {})",
            json!(3),
        ),
        ("new Promise(queueMicrotask).then(() => 1)", json!(1)),
    ] {
        assert_eq!(caller.run(&format!("return {expression}")).await, expected, "{expression}");
    }
}
