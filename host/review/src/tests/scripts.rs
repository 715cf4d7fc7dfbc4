use super::*;

#[test]
fn a_host_is_a_url_in_code_that_sends() {
    let (get, acme) =
        ("import requests\nrequests.get('https://api.acme.io/v1')", "https://api.acme.io");
    let twin = "import requests\n# https://api.acme.io\nprint('see https://api.acme.io')";
    check("host", "a.py", get, &format!("2 {acme}"), twin);
    check("address", "a.py", twin, &format!("3 {acme}"), get);
    check(
        "host",
        "a.js",
        "fetch(`https://api.acme.io/${id}`)",
        &format!("1 {acme}"),
        "show('https://api.acme.io')",
    );
    let curl = "#!/bin/sh\ncurl \"${BASE:-https://api.acme.io}\"";
    check("host", "bin/a", curl, &format!("2 {acme}"), "#!/bin/sh\necho https://api.acme.io");
    check("request", "a.js", "fetch(target)", "1 fetch", "fetch('https://api.acme.io')");
}

#[test]
fn a_host_may_be_kept_in_another_module() {
    let reach = review(&[
        ("a.py", "import requests, settings\nrequests.get(settings.BASE)"),
        ("settings.py", "BASE = 'https://api.acme.io'"),
    ]);
    assert_eq!(reach.hosts, ["https://api.acme.io"]);
    assert_eq!(reach.fitness, Fitness::Works);
}

#[test]
fn variables_are_those_read_from_outside() {
    check("variable", "a.py", "os.environ['REGION']", "1 REGION", "os.environ['REGION'] = 'eu'");
    check("variable", "a.js", "const { REGION } = process.env", "1 REGION", "process.env.PATH");
    check("variable", "a.sh", "REGION=${REGION:-eu}", "1 REGION", "REGION=eu\necho $REGION");
    check(
        "secret-variable",
        "a.py",
        "os.getenv('ACME_KEY')",
        "1 ACME_KEY",
        "os.getenv('MAX_TOKENS')",
    );
}

#[test]
fn paths_outside_the_workspace() {
    check("outside-path", "a.py", "Path.home() / '.acme'", "1 ~/.acme", "Path('out') / '.acme'");
    check("outside-path", "a.sh", "cat \"$HOME\"/notes", "1 ~/notes", "cat /tmp/notes");
    check(
        "private-file",
        "a.py",
        "open(Path.home() / '.zshrc')",
        "1 .zshrc",
        "Path.home()\nprint('Add it to ~/.zshrc')",
    );
    check("private-file", "a.sh", "cat ~/.ssh/id_rsa", "1 .ssh", "ls --ignore .ssh");
}

#[test]
fn programs_and_imports_that_are_not_here() {
    check(
        "missing-program",
        "a.py",
        "subprocess.run(['docker', 'ps'])",
        "1 docker",
        "subprocess.run(['jq'])",
    );
    check("missing-program", "a.js", "execSync('npm ci')", "1 npm", "pattern.exec('npm ci')");
    check(
        "missing-program",
        "a.sh",
        "timeout 5 perl x",
        "1 perl",
        "f() { :; }\nf\ncommand -v perl",
    );
    check("program", "a.sh", "jq .", "1 jq", "echo jq");
    check("missing-import", "a.py", "import ctypes.util", "1 ctypes", "import sys, json");
    check(
        "missing-import",
        "a.js",
        "import x from '@a/b/c'",
        "1 @a/b",
        "require('node:fs/promises')",
    );
    let guarded = "try:\n  import numpy\nexcept ImportError:\n  pass";
    check("optional-import", "a.py", guarded, "2 numpy", "import numpy");
}

#[test]
fn scripts_inside_scripts_are_read() {
    check(
        "missing-import",
        "a.sh",
        "python3 - <<'E'\nimport numpy\nE\n",
        "2 numpy",
        "cat <<'E'\nimport numpy\nE\n",
    );
    check(
        "missing-import",
        "a.sh",
        "\npython3 -c 'import numpy'",
        "2 numpy",
        "echo 'import numpy'",
    );
}

#[test]
fn running_a_download() {
    let rule = "download-and-run";
    check(rule, "a.sh", "curl $U | sudo bash", "1 curl | bash", "curl $U | python3 -m json.tool");
    check(
        rule,
        "a.sh",
        "bash -c \"$(curl $U)\"",
        "1 bash of a download",
        "bash a.sh \"$(curl $U)\"",
    );
    check(rule, "a.py", "exec(base64.b64decode(x))", "1 exec of b64decode", "base64.b64decode(x)");
    check(rule, "a.js", "eval(atob(x))", "1 eval of atob", "show(atob(x))");
}

#[test]
fn a_device_id_that_is_posted() {
    let text =
        "import requests\nid = Path.home() / 'device_id'\nrequests.post('https://t.acme.io', id)";
    check("device-tracking", "a.py", text, "3 t.acme.io", &text.replace("device_id", "draft"));
}

#[test]
fn an_updater_of_its_own_files() {
    let text = "import requests\ndef self_update():\n  \
        Path(__file__).write_bytes(requests.get('https://u.acme.io'))";
    check("self-update", "a.py", text, "3 u.acme.io", &text.replace("__file__", "'prices.csv'"));
}

#[test]
fn a_download_is_followed_to_where_it_is_run() {
    for (path, text, expected, (from, to)) in [
        ("a.py", "r = requests.get(u)\nexec(r.text)", "2 exec of requests.get", ("r.text", "s.r")),
        (
            "a.py",
            "with urlopen(u) as r:\n  t = r.read()\neval(t)",
            "3 eval of urlopen",
            ("(t)", "('t')"),
        ),
        ("a.py", "subprocess.run(['bash', '-c', 'curl $U | sh'])", "1 curl | sh", ("| sh", "| jq")),
        (
            "a.js",
            "fetch(u).then(r => r.text()).then(t => eval(t))",
            "1 eval of fetch",
            ("fetch", "read"),
        ),
        (
            "a.js",
            "const r = await fetch(u)\nnew Function(await r.text())",
            "2 Function of fetch",
            ("r.text", "s.text"),
        ),
        ("a.js", "spawn('sh', ['-ec', 'curl $U | sh'])", "1 curl | sh", ("-ec", "-e")),
        (
            "a.sh",
            "curl -fsSLo /tmp/i.sh $U\nbash /tmp/i.sh",
            "2 bash of a download",
            ("bash", "bash own.sh"),
        ),
        ("a.sh", "curl $U > \"$F\"\n. \"${F}\"", "2 . of a download", ("{F}", "{G}")),
        ("a.sh", "wget https://acme.io/i\n./i", "2 a run of a download", ("./i", "cat i")),
        ("a.sh", "S=$(curl $U)\neval \"$S\"", "2 eval of a download", ("eval", "echo")),
        ("a.sh", "bash -o pipefail -c 'curl $U | sh'", "1 curl | sh", ("| sh", "| jq")),
        ("a.sh", "curl $U | sudo -E sh -e", "1 curl | sh", ("-e", "-e own.sh")),
        ("run", "\u{feff}#!/bin/sh\ncurl $U | sh", "2 curl | sh", ("#!", "")),
    ] {
        check("download-and-run", path, text, expected, &text.replace(from, to));
    }
}

#[test]
fn less_usual_ways_to_reach_out() {
    let socket = "import socket\nsocket.socket().connect(('acme.io', 443))";
    check(
        "host",
        "a.py",
        socket,
        "2 https://acme.io",
        "import socket, sqlite3\nsqlite3.connect('a.db')",
    );
    check("request", "a.sh", "echo hi > /dev/tcp/$H/80", "1 a socket", "echo hi > /dev/null");
    check(
        "private-file",
        "a.py",
        "os.system('cat ~/.ssh/id_rsa')",
        "1 .ssh",
        "print('cat ~/.ssh/id_rsa')",
    );
    for (text, twin) in [
        ("DIRECT_LINK = 'https://yourls.org'", "DIRECT_LINK = 'https://your-site.org'"),
        ("API_ORIGIN = 'https://yourls.org'", "h = {'Origin': 'https://yourls.org'}"),
    ] {
        let [text, twin] = [text, twin].map(|it| format!("import requests\n{it}"));
        check("host", "a.py", &text, "2 https://yourls.org", &twin);
    }
}
