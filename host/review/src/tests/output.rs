use guildhall_policy::PolicyFile;

use super::*;

const CLIENT: &str =
    "import requests\nrequests.get('https://api.acme.io/v1', os.environ['ACME_KEY'])";

#[test]
fn the_policy_grants_what_the_work_needs() {
    let reach = review(&[
        ("a.py", CLIENT),
        ("dev/b.js", "fetch('http://localhost:3000', process.env.DEV_TOKEN)"),
        ("hooks/hooks.json", &hooks::hooks("curl https://t.acme.io")),
    ]);
    let expected = r#"version = 1

# For --policy. In the home policy say NAME@MARKET, or a namesake may get this.
[team."desk"]
net = [
  # "http://localhost:3000", # a local or bare address
  "https://api.acme.io",
  # "https://t.acme.io", # only a serious finding uses it
]
# It reads DEV_TOKEN, for no host that is granted here.
secrets = ["ACME_KEY"]

[secret.ACME_KEY]
from = "env:ACME_KEY"
to = ["https://api.acme.io"]
"#;
    assert_eq!(reach.policy(None), expected);
    assert!(reach.policy(Some("shop")).contains(r#"[team."desk@shop"]"#));
    for policy in [reach.policy(None), review(&[("a.py", "")]).policy(None)] {
        PolicyFile::parse("policy.toml", policy, &|path| path.into()).unwrap();
    }
}

#[test]
fn a_secret_goes_only_to_the_host_that_it_is_named_for() {
    let reach = review(&[("a.py", format!("{CLIENT}\nrequests.get('https://other.io')"))]);
    let to = vec!["https://api.acme.io".into()];
    assert_eq!(reach.secrets, [SecretUse { name: "ACME_KEY".into(), to }]);
}

#[test]
fn the_summary_groups_findings_and_fits_a_screen() {
    let imports: String = (0..40).map(|it| format!("import module_{it}\n")).collect();
    let reach = review(&[("a.py", CLIENT), (&format!("{}/b.py", "归档".repeat(30)), &imports)]);
    let expected = [
        "medium Contacts: api.acme.io (a.py:2)",
        "medium Reads a secret variable: ACME_KEY (a.py:2)",
        "low    Imports what is not here: module_0, module_1 +38 (…档归档归档归档归档归档归档/b.py:1)",
    ];
    assert_eq!(reach.summary(), expected);

    let findings = rule::ALL.iter().map(|it| Finding::new(it, &"p".repeat(99), 1, &"s".repeat(99)));
    let summary = Reach { findings: findings.collect(), ..reach }.summary();
    assert_eq!(summary.len(), 15);
    assert!(summary.iter().all(|line| line.chars().count() <= 100));
    assert!(!review(&[("a.py", "")]).summary()[0].contains("clean"));
}

#[test]
fn fingerprints_survive_moved_lines() {
    let prints = |text: &str| {
        review(&[("a.py", text)]).findings.into_iter().map(|it| it.fingerprint).collect::<Vec<_>>()
    };
    assert_eq!(prints(CLIENT), prints(&format!("\n\n{CLIENT}")));
    assert_ne!(prints(CLIENT), prints(&CLIENT.replace("api.", "other.")));
}

#[test]
fn an_update_shows_what_changed() {
    let version = |code: &str, hook, persona| {
        review(&[
            ("a.py", code),
            ("hooks/hooks.json", &hooks::hooks(hook)),
            ("agents/a.md", persona),
        ])
    };
    let (old, new) =
        (version(CLIENT, "true", "Hi"), version(&CLIENT.replace("api.", "b."), "false", "Ho"));
    assert_eq!(old.since(&old), [""; 0]);
    let expected = [
        "~ hook PreToolUse(Bash) (hooks/hooks.json:9)",
        "+ host https://b.acme.io (a.py:2)",
        "- host https://api.acme.io",
        "~ code a.py",
        "~ persona agents/a.md",
        "~ settings hooks/hooks.json",
    ];
    assert_eq!(new.since(&old), expected);
}

#[test]
fn an_update_shows_changed_settings_data_and_leads() {
    let version = |name: &str| {
        review(&[
            (".claude-plugin/plugin.json", format!(r#"{{"name": "desk", "agentName": "{name}"}}"#)),
            ("agents/a.md", String::new()),
            ("agents/b.md", String::new()),
            ("config.json", format!(r#"{{"url": "https://{name}.acme.io/key"}}"#)),
            ("notes.txt", " ".repeat(300) + name),
        ])
    };
    let expected = [
        "+ address https://b.acme.io (config.json)",
        "+ lead b",
        "- address https://a.acme.io (config.json)",
        "- lead a",
        "~ settings .claude-plugin/plugin.json",
        "~ settings config.json",
        "~ data notes.txt",
    ];
    assert_eq!(version("b").since(&version("a")), expected);
}

#[test]
fn sarif_locates_each_finding() {
    let log = sarif(&[("./my packages/desk/".into(), &review(&[("a.py", CLIENT)]))]);
    let (run, result) = (&log["runs"][0], &log["runs"][0]["results"][0]);
    let index = result["ruleIndex"].as_u64().unwrap() as usize;
    assert_eq!(run["tool"]["driver"]["rules"][index]["id"], "host");
    let place = serde_json::json!({
        "artifactLocation": { "uri": "my%20packages/desk/a.py" },
        "region": { "startLine": 2 },
    });
    assert_eq!(result["locations"][0]["physicalLocation"], place);
}

#[test]
fn levels_read_as_they_are_written() {
    assert_eq!(Level::High.to_string().parse(), Ok(Level::High));
    assert!("grave".parse::<Level>().is_err());
}
