//! From what npm prints to a cause and a fix.

use crate::Failure;
use crate::failure::line_with;

pub fn npm(output: &str) -> Failure {
    let errors = output.lines().filter_map(|line| {
        line.strip_prefix("npm error").or_else(|| line.strip_prefix("npm ERR!")).map(str::trim)
    });
    let errors = errors.collect::<Vec<_>>().join("\n");
    let code = errors.lines().find_map(|line| line.strip_prefix("code ")).unwrap_or_default();
    let said = |parts| line_with(&errors, parts).unwrap_or(code);
    let is_detail = |line: &str| ["code", "errno", "syscall"].iter().any(|it| line.starts_with(it));
    let first = errors.lines().find(|line| !is_detail(line) && !line.is_empty());
    let cause = first.unwrap_or(code).trim_start_matches("notarget ");

    if errors.contains("Only HTTP(S) protocols") || errors.contains("file:///dev/null") {
        Failure::lasting(
            "a dependency wants a package under @kite that Kite does not bring, or another version \
             of the SDK",
            "use a release of it that is made for this Kite",
        )
    } else if is_network(code) {
        Failure::passing(cause, "check the network, npm_config_registry and HTTPS_PROXY")
    } else if matches!(code, "E404" | "ETARGET" | "EINVALIDTAGNAME" | "EINVALIDPACKAGENAME") {
        Failure::lasting(cause, "check its name and version in package.json")
    } else if matches!(code, "E401" | "E403" | "ENEEDAUTH") {
        Failure::lasting(cause, "check the registry's credentials in .npmrc")
    } else if code == "ERESOLVE" {
        let cause = format!("these conflict: {}, {}", said(&["Found: "]), said(&["peer "]));
        Failure::lasting(&cause, "loosen one of them")
    } else if errors.contains("command failed") {
        let package = said(&["path "]).rsplit("node_modules/").next().unwrap_or_default();
        Failure::lasting(
            &format!("the install script of {package} failed"),
            "install the compiler or library that it needs, or choose another version",
        )
    } else {
        Failure::unknown(output, first)
    }
}

pub fn script(output: &str) -> Failure {
    Failure::unknown(output, line_with(output, &["error", "Error"]))
}

fn is_network(code: &str) -> bool {
    const BEGINNINGS: [&str; 8] =
        ["E5", "E408", "E429", "ECONN", "EAI_", "ENOTFOUND", "EPIPE", "FETCH_ERROR"];
    const ENDINGS: [&str; 3] = ["TIMEDOUT", "TIMEOUT", "UNREACH"];
    BEGINNINGS.iter().any(|it| code.starts_with(it)) || ENDINGS.iter().any(|it| code.ends_with(it))
}
