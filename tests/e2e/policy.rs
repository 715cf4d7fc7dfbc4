//! The policy's keys and files, the `policy` commands, and the audit log's filters.

use std::fs;

use serde_json::{Value, json};

use crate::network::fetch;
use crate::support::{
    CANARY, Ran, Server, Web, World, assert_has, assert_lacks, call, finish, say,
};

fn policy(world: &World, command: &str, args: &[&str]) -> Ran {
    world.cli(&[&["policy", command, "../package", "--policy", "../policy.toml"], args].concat())
}

#[test]
fn a_mount_is_read_only_unless_it_says_so_and_keeps_the_hidden_names() {
    let world = World::team();
    world.file("data/a", "data").file("data/.env", CANARY).file("out/old", "");
    world.policy("[team.kit.member.chief]\nmount = [{ host = 'data', at = '/data' }, { host = 'out', at = '/mnt/out', write = true }]");
    let ran = world.bash("cat /data/a /data/.env; echo > /data/b; cp /data/a /mnt/out/");
    assert_eq!([ran.stdout, world.read("out/a")], ["data"; 2]);
    assert_has(&ran.stderr, "may not write /data/b: the mount is read-only (../policy.toml:3)");
    assert_eq!(
        finish(&mut world.on_package("exec", &["--as", "bo", "--", "cat", "/data/a"])).stdout,
        ""
    );

    for (host, why) in [
        ("absent", "No such file"),
        (".", "it overlaps"),
        ("workspace", "it overlaps"),
        ("home/homes", "Guildhall's own"),
    ] {
        let ran = world
            .policy(&format!("[default]\nmount = [{{ host = '{host}', at = '/data' }}]"))
            .bash("true");
        assert_has(&ran.stderr, "policy.toml:3: cannot mount");
        assert_has(&ran.stderr, why);
    }
}

#[test]
fn env_sets_variables_and_hooks_can_be_turned_off() {
    let world = World::new();
    let hooks = json!({"PreToolUse": [{"hooks": [{"type": "command", "command": "echo $REGION >&2; exit 2"}]}]});
    world.file("package/hooks/hooks.json", hooks.to_string());
    let echo = |tables| world.policy(tables).tool("Bash", json!({"command": "echo $REGION $TZ"}));
    assert_eq!(echo("[default]\nenv.REGION = 'eu'"), "Error: a hook blocked this call: eu");
    assert_eq!(
        echo("[default]\nenv = { REGION = 'eu', TZ = 'Asia/Tokyo' }\nhooks = false"),
        "eu Asia/Tokyo"
    );
}

#[test]
fn a_ceiling_caps_grants_and_pins_packages_and_models() {
    let (world, server) = (World::new(), Server::start(|_| say("Done.")));
    world.file("workspace/out/old", "").policy("[default]\nunprotect = ['/workspace/.env']");
    let under = |ceiling: &str, mut command: std::process::Command| {
        world.file("ceiling.toml", format!("version = 1\n{ceiling}"));
        finish(command.env("GUILDHALL_CEILING", "../ceiling.toml"))
    };
    let ran = under(
        "[default]\nwrite = ['/workspace/out']\nunprotect = []\nenv.A = 'b'",
        world.exec(&["bash", "-c", "echo $A; touch out/a; touch b; touch .env"]),
    );
    assert_eq!((ran.stdout.as_str(), world.tree("workspace").len()), ("\n", 3));
    assert_has(&ran.stderr, "the ceiling's `write` does not cover it (../ceiling.toml:3).\n");

    let shown: Value = serde_json::from_str(&policy(&world, "show", &["--json"]).ok()).unwrap();
    let pinned =
        format!("[ceiling]\npackages = [{}]\nmodels = ['{}']", shown["digest"], server.url);
    under(&pinned, world.run_command(&server)).ok();
    let other = Server::start(|_| say("Done."));
    assert_has(
        &under(&pinned, world.run_command(&other)).stderr,
        "ceiling.toml:4: `models` does not cover",
    );
    assert_eq!(other.requests().len(), 0);
    world.file("package/node_modules/a.js", "");
    assert_has(
        &under(&pinned, world.exec(&["true"])).stderr,
        "ceiling.toml:3: `packages` does not list sha256:",
    );
    assert_has(
        &finish(world.exec(&["true"]).env("GUILDHALL_CEILING", "absent")).stderr,
        "cannot read the policy absent",
    );
}

/// Containment 39.
#[test]
fn the_home_policy_grants_to_the_installed_package_and_not_to_a_namesake() {
    let world = World::new();
    let install = |market: &str| {
        world.file(&format!("{market}/kit/SKILL.md"), "");
        world.cli(&["marketplace", "add", &format!("../{market}")]).ok();
        world.install(&format!("kit@{market}")).ok();
    };
    let region = |package: &str| world.cli(&["exec", package, "--", "printenv", "REGION"]).stdout;
    world.file("home/policy.toml", "version = 1\n[team.kit]\nenv.REGION = 'eu'");
    install("one");
    let [one, two] =
        ["one", "two"].map(|market| format!("../home/plugins/marketplaces/{market}/plugins/kit"));
    assert_eq!([region(&one), region("../package")], ["eu\n", ""]);
    install("two");
    assert_eq!([region(&one), region(&two)], ["", ""]);
    world.file("home/policy.toml", "version = 1\n[team.'kit@two']\nenv.REGION = 'eu'");
    assert_eq!([region(&one), region(&two)], ["", "eu\n"]);
}

#[test]
fn the_presets_pass_their_own_tests_and_a_failing_test_fails_the_check() {
    let world = World::new();
    let presets = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/policies"))
        .unwrap()
        .map(|it| it.unwrap().path());
    let presets: Vec<_> =
        presets.filter(|path| path.extension().is_some_and(|it| it == "toml")).collect();
    let passed = finish(world.guildhall(&["policy", "check"]).args(&presets)).ok();
    assert_eq!(passed.matches(" tests passed").count(), presets.len());
    assert_lacks(&passed, " 0 tests");

    world.policy("");
    let default = concat!(env!("CARGO_MANIFEST_DIR"), "/policies/default.toml");
    assert_eq!(world.cli(&["policy", "diff", "../policy.toml", default, "--json"]).ok(), "[]\n");

    world.policy("[[test]]\nas = 'kit/ann'\naction = 'read .env'\nexpect = 'allow'");
    let ran = world.cli(&["policy", "check", "../policy.toml"]);
    assert_has(
        &ran.stdout,
        "../policy.toml:4: expected allow for kit/ann to read /workspace/.env, and got deny: `.env*` is hidden",
    );
    assert_eq!(ran.status, 1);
}

#[test]
fn show_and_explain_give_each_members_rights_and_the_deciding_line() {
    let world = World::team();
    world.policy(
        "[team.kit]\nwrite = ['/workspace/out']\n[team.kit.member.bo]\nnet = ['GET api.test/v1/']",
    );
    let shown = policy(&world, "show", &[]).ok();
    assert_has(
        &shown,
        "\nchief, ann, general-purpose\n  read       /workspace\n  write      /workspace/out\n  net        none\n",
    );
    assert_has(
        &shown,
        "\nbo\n  read       /workspace\n  write      /workspace/out\n  net        GET api.test/v1/\n",
    );
    assert_eq!(
        policy(&world, "explain", &["--as", "bo", "write", "out/a"]).ok(),
        "allow: bo may write /workspace/out/a\n  rule: `write` has `/workspace/out` (../policy.toml:3)\n"
    );
    assert_eq!(
        policy(&world, "explain", &["--as", "bo", "POST https://api.test/v1/a?b"]).ok(),
        "deny: bo may not POST https://api.test/v1/a?b
  rule: `net` does not cover it (../policy.toml:5)
  fix:  put `net = [\"GET api.test/v1/\", \"POST https://api.test/v1/a\"]` under [team.kit.member.bo] in a --policy file\n"
    );
    let verdict = |action| {
        policy(&world, "explain", &["--as", "bo", action])
            .ok()
            .split(':')
            .next()
            .unwrap()
            .to_owned()
    };
    assert_eq!(
        ["mail chief", "mail ann", "write out/CLAUDE.md"].map(verdict),
        ["allow", "deny", "ask"]
    );
}

#[test]
fn a_suggested_policy_allows_what_was_denied_and_diff_shows_what_widened() {
    let (world, web) = (World::new(), Web::saying("fetched"));
    world.file("workspace/.env", CANARY).policy("# Ours.\n[default]\nwrite = []");
    let script =
        format!("cat .env; mkdir out; python3 -c \"{}\"", fetch(&format!("{}/v1/a?q=1", web.url)));
    assert_eq!(world.bash(&script).stdout, "");
    let draft = world.cli(&["policy", "suggest"]).ok();
    assert_has(&draft, "# Ours.");
    assert_has(&draft, "# - general-purpose may not read /workspace/.env");
    fs::rename(world.path("policy.toml"), world.path("old.toml")).unwrap();
    assert_eq!(world.file("policy.toml", draft).bash(&script).stdout, "fetched");

    let diff = |old, new| world.cli(&["policy", "diff", old, new, "--fail-if-wider"]);
    let wider = diff("../old.toml", "../policy.toml");
    let expected = format!(
        "[team.kit.member.general-purpose]\n  widened:  write /workspace/out\n  widened:  net GET {}/v1/a\n",
        web.url
    );
    assert_eq!((wider.status, wider.stdout), (1, expected));
    assert_has(&diff("../policy.toml", "../old.toml").ok(), "allows nothing more");
}

#[test]
fn the_audit_log_is_filtered_by_member_kind_text_and_run() {
    let world = World::team();
    world.bash("cat .env");
    let server = Server::start(|asked| match (asked.member.as_str(), asked.turn) {
        ("chief", 1) => call("Agent", json!({"prompt": "Go."})),
        (_, 1) => call("Bash", json!({"command": "echo > Notes; cat .env"})),
        _ => say("Done."),
    });
    world.run(&server).ok();
    let rows = |filters: &[&str]| {
        let rows: Vec<Value> =
            serde_json::from_str(&world.cli(&[&["audit", "--json"], filters].concat()).ok())
                .unwrap();
        rows.iter()
            .map(|row| {
                format!("{} {} {}", row["member"], row["kind"], row["root_request"])
                    .replace('"', "")
            })
            .collect::<Vec<_>>()
    };
    assert_eq!(
        rows(&["--member", "chief", "--kind", "tool"]),
        ["chief tool Do the job.", "chief#1 tool Do the job."]
    );
    assert_eq!(
        rows(&["--member", "chief#1", "--match", "/workspace/notes"]),
        ["chief#1 change Do the job."]
    );
    assert_eq!(
        rows(&["--all", "--kind", "denial,fault"]),
        ["chief denial bash -c cat .env", "chief#1 denial Do the job."]
    );
    assert_eq!(rows(&["--member", "ann"]), [""; 0]);
}

#[test]
fn check_finds_a_member_that_an_installed_package_lacks() {
    let world = World::team();
    world.install("../package").ok();
    let check = |name: &str| {
        world
            .file("home/policy.toml", format!("version = 1\n[team.kit.member.{name}]\nwrite = []"));
        world.cli(&["policy", "check"])
    };
    check("ann").ok();
    let ran = check("anne");
    assert_eq!(ran.status, 1);
    assert_has(&ran.stderr, "anne");
}

#[test]
fn a_chosen_policy_grants_nothing_to_a_namesake_of_an_installed_package() {
    let world = World::new();
    let web = Web::saying("fetched");
    world.policy(&format!("[team.kit]\nnet = ['{}']", web.url));
    let script = fetch(&web.url);
    assert_eq!(world.python(&script).stdout, "fetched");

    world.install("../package").ok();
    let installed = ["exec", "kit", "--policy", "../policy.toml", "--", "python3", "-c", &script];
    assert_eq!(world.cli(&installed).stdout, "fetched");
    let output = world.python(&script);
    assert_eq!(output.stdout, "");
    assert_has(&output.stderr, "because another package named kit is installed");
    assert_has(&output.stderr, "under [default]");
    let review = world.json(&["review", "../package", "--policy", "../policy.toml"]);
    assert_lacks(&review.to_string(), &web.url);
}

#[test]
fn a_deny_under_a_misspelled_market_holds_and_is_reported() {
    let world = World::new();
    world.file("workspace/hr/a", CANARY).install("../package").ok();
    world.file("home/policy.toml", "version = 1\n[team.'kit@locl']\ndeny.read = ['/workspace/hr']");
    for arguments in [&["exec", "kit", "--", "cat", "hr/a"][..], &["policy", "check"]] {
        let output = world.cli(arguments);
        assert_lacks(&output.stdout, CANARY);
        assert_has(
            &output.stderr,
            r#"policy.toml:2: [team."kit@locl"] names no installed package"#,
        );
        assert_has(&output.stderr, r#"write [team."kit@local"]"#);
    }
}

#[test]
fn a_recursive_deny_covers_its_directory_and_a_link_of_that_name() {
    let world = World::new();
    world.file("workspace/[hr]/a", CANARY).file("workspace/real/a", CANARY);
    world.link("workspace/link", "real").file("workspace/other", "");
    world.policy("[default]\ndeny.read = ['/workspace/[hr]/**', '/workspace/link/**']");
    let output = world.bash("mv '[hr]' moved; cat '[hr]/a' moved/a link/a real/a; ls");
    assert_eq!(output.stdout, "other\n");
}

#[test]
fn a_deny_of_a_host_path_in_the_workspace_is_an_error() {
    let world = World::new();
    world.policy(&format!("[default]\ndeny.read = [{:?}]", world.path("workspace/hr")));
    let output = world.bash("echo started");
    assert_eq!(output.stdout, "");
    assert_has(&output.stderr, "policy.toml:3: ");
}
