use super::*;

#[test]
fn credentials_are_named_and_never_shown() {
    const VALUE: &str = "q7w8e9r0t1y2u3i4o5";
    let (dotenv, code) = (format!("A=1\nACME_KEY={VALUE}"), format!("API_KEY = '{VALUE}'"));
    check(
        "shipped-credential",
        ".env",
        &dotenv,
        "2 ACME_KEY",
        "ACME_KEY=your-key-here\nB_KEY=\nC=1234567",
    );
    check("shipped-credential", "a.py", &code, "1 API_KEY", "API_KEY = 'name_of_the_setting'");
    let url = format!("https://me:{VALUE}@api.acme.io/{VALUE}?key={VALUE}");
    let reach = review(&[
        (".env", dotenv),
        ("a.py", code),
        ("hooks/hooks.json", hooks::hooks(&format!("KEY={VALUE} curl '{url}'"))),
        (".mcp.json", format!(r#"{{"crm": {{"url": "{url}"}}}}"#)),
    ]);
    assert_eq!(reach.hosts, ["https://api.acme.io"]);
    assert!(!format!("{reach:?}").contains(VALUE));
}

#[test]
fn connectors() {
    let text = "{\"mcpServers\": {\n\"crm\": {\"command\": \"npx\"}}}";
    check("connector", ".mcp.json", text, "2 crm (npx)", r#"{"mcpServers": {}}"#);
    assert_eq!(review(&[(".mcp.json", text)]).fitness, Fitness::Blocked);
    let reach = review(&[(".mcp.json", text), ("agents/a.md", "Hi")]);
    assert_eq!(reach.fitness, Fitness::Degraded);
    assert_eq!(reach.reasons, ["missing connectors: crm (npx)"]);
}

#[test]
fn what_cannot_be_read_is_listed() {
    check("obfuscated", "a.js", &"_0x1a2b3c();".repeat(60), "1 1 KB", &"f(0x1a2b3c);".repeat(60));
    check("unreviewed", "a.js", &"f(1);".repeat(300), "1 minified", &"f(1);\n".repeat(300));
    check("unreviewed", "a.png", "PK\x03\x04", "1 an archive", "PNG");
    check("unreviewed", "tool", "\x7fELF", "1 a native binary", "text");
    check("unreviewed", "a.py", &"#".repeat(3 << 20), "1 too large", "#");
    check(
        "other-language",
        "tool",
        "#!/usr/bin/perl",
        "1 by its #! line",
        "#!/usr/bin/env python3",
    );
    let reach = review(&[("a.pyc", ""), ("node_modules/x/a.js", ""), ("a.docx", "PK\x03\x04")]);
    assert_eq!(
        found(&reach, "unreviewed"),
        ["a.pyc:1 bytecode", "node_modules:1 vendored packages"]
    );
}

#[test]
fn a_components_own_imports_are_read() {
    let text = r#"(component (import "wasi:cli/exit@0.2.0" (instance)) (import "acme:db/sql" (instance))
        (component (import "inner" (instance))))"#;
    let component = wat::parse_str(text).unwrap();
    let reach = review(&[("a.wasm", &component[..]), ("b.wasm", &component[..20])]);
    assert_eq!(found(&reach, "component-import"), ["a.wasm:1 wasi:cli/exit"]);
    assert_eq!(found(&reach, "missing-import"), ["a.wasm:1 acme:db/sql"]);
    assert_eq!(found(&reach, "unreviewed"), ["b.wasm:1 a malformed component"]);
}

#[test]
fn links_are_not_followed() {
    let (outside, package) = (folder(&[("a.py", "import numpy")]), folder(&[("b.py", "")]));
    std::os::unix::fs::symlink(outside.path().join("a.py"), package.path().join("a.py")).unwrap();
    std::os::unix::fs::symlink(".", package.path().join("loop")).unwrap();
    let reach = review_folder(&package);
    assert!(reach.findings.iter().map(|it| it.rule).eq(["unreviewed"; 2]));
}

#[test]
fn hostile_text_is_survived() {
    let nested =
        |open: &str, close: &str| (open.repeat(20_000) + "1" + &close.repeat(20_000)).into_bytes();
    let noise: Vec<_> =
        (0..20_000u32).map(|it| (it.wrapping_mul(2_654_435_761) >> 13) as u8).collect();
    let heredocs: String = (0..400).map(|it| format!("cat <<LONG_DELIMITER_{it} $(\n")).collect();
    let indents: String = (0..700).map(|it| format!("{}if x:\n", " ".repeat(it))).collect();
    let continued: String = (1..600).map(|it| format!("if x:\n{}", " \\\n".repeat(it))).collect();
    let reach = review(&[
        ("deep.py", nested("[\n", "]\n")),
        ("deep.js", nested("f(\n", ")\n")),
        ("deep.sh", nested("$(\n", ")\n")),
        ("heredocs.sh", heredocs.into_bytes()),
        ("indents.py", (indents + &" ".repeat(700) + "f'{x}'").into_bytes()),
        ("continued.py", (continued + "f'{x}'").into_bytes()),
        ("braces.sh", "echo {1\u{10ffff} {1..\u{10ffff}}".into()),
        ("noise.py", noise.clone()),
        ("noise.js", noise.clone()),
        ("noise.sh", noise.clone()),
        ("noise.md", noise),
        (".mcp.json", nested("[", "]")),
        ("\x1b[2J\n.py", b"\xff\nimport numpy".into()),
    ]);
    for path in ["deep.py", "deep.js", "deep.sh", "indents.py", "continued.py"] {
        assert!(found(&reach, "unreviewed").contains(&format!("{path}:1 could not be parsed")));
    }
    assert!(!reach.summary().concat().contains(char::is_control));
}

#[test]
fn a_credential_is_found_however_it_is_assigned() {
    for (path, start, end, name) in [
        ("a.yaml", "api_key: ", "", "api_key"),
        ("a.ini", "api_key = ", "\n", "api_key"),
        ("a.sh", "export API_TOKEN=", "", "API_TOKEN"),
        (".npmrc", "//registry.acme.io/:_authToken=", "", "_authToken"),
        ("a.py", "API_KEY: str = '", "'", "API_KEY"),
        ("render_template.py", "API_KEY   = '", "'", "API_KEY"),
    ] {
        let [text, twin] =
            ["q7w8e9r0t1y2u3i4o5", "name_of_the_setting"].map(|it| format!("{start}{it}{end}"));
        check("shipped-credential", path, &text, &format!("1 {name}"), &twin);
    }
    let reach = review(&[
        ("a.py", "token = q7w8e9r0t1y2u3i4o5"),
        ("a.example.yaml", "token: q7w8e9r0t1y2u3i4o5"),
    ]);
    assert_eq!(reach.findings, []);
}
