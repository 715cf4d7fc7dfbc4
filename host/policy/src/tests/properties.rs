use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::{analyst, chosen, parse, verdict};
use crate::{Expectation, Limit, Rights, Verdict};

const PATHS: &[&str] = &[
    "/workspace",
    "/workspace/a",
    "/workspace/a/b",
    "/workspace/A",
    "/workspace/a/.env",
    "/workspace/.vscode",
    "/workspace/.git/a",
];
const RULES: &[&str] = &[
    "a.test",
    "GET a.test/v1",
    "*.a.test",
    "POST,GET b.a.test/v1/x",
    "http://a.test",
    "10.0.0.0/8",
    "10.1.0.0/16",
    "10.1.0.1",
];
const TOOLS: &[&str] = &["Read", "Bash", "SendMessage"];
const OTHERS: &[&str] = &[
    "GET https://a.test/",
    "GET https://a.test/v1/x",
    "POST https://a.test/v1",
    "POST https://b.a.test/v1/x/y",
    "PUT https://c.a.test/",
    "GET http://a.test/",
    "GET https://10.1.0.1/",
    "connect 10.1.0.1:443",
    "connect 10.2.0.1:443",
    "connect 8.8.8.8:443",
    "tool Read",
    "tool Bash",
    "tool SendMessage",
    "hooks",
    "mail bo",
    "secret KEY",
    "secret KEY https://a.test/",
    "read /data/a",
    "write /data/a",
];
const SECRET: &str = "[secret.KEY]\nfrom = 'env:KEY'\nto = ['a.test']\n";

fn actions() -> impl Iterator<Item = String> {
    let files = PATHS.iter().flat_map(|path| {
        [format!("read {path}"), format!("write {path}"), format!("write {path}/x")]
    });
    files.chain(OTHERS.iter().map(ToString::to_string))
}

fn maybe(line: impl Strategy<Value = String> + 'static) -> BoxedStrategy<String> {
    proptest::option::weighted(0.4, line).prop_map(|line| line.unwrap_or_default() + "\n").boxed()
}

fn list(key: String, entries: &'static [&'static str]) -> BoxedStrategy<String> {
    maybe(vec(select(entries), 0..3).prop_map(move |entries| format!("{key} = {entries:?}")))
}

fn restrictions(kind: &str) -> impl Strategy<Value = String> + use<> {
    let keys = [("read", PATHS), ("write", PATHS), ("net", RULES), ("tools", TOOLS)];
    keys.map(|(key, entries)| list(format!("{kind}.{key}"), entries))
        .prop_map(|lines| lines.concat())
}

fn grants() -> impl Strategy<Value = String> {
    let lists = [
        ("read", PATHS),
        ("write", PATHS),
        ("unprotect", PATHS),
        ("net", RULES),
        ("tools", TOOLS),
        ("secrets", &["KEY"]),
    ];
    let values: [&[&str]; 4] = [
        &["hooks = true", "hooks = false"],
        &["mail = 'direct'", "mail = 'via-lead'"],
        &["limits.files = 1", "limits.files = 999999999"],
        &[
            "mount = []",
            "mount = [{ host = '/d', at = '/data' }]",
            "mount = [{ host = '/d', at = '/data', write = true }]",
        ],
    ];
    let values = values.map(|lines| maybe(select(lines).prop_map(String::from)));
    (lists.map(|(key, entries)| list(key.into(), entries)), values)
        .prop_map(|(a, b)| a.concat() + &b.concat())
}

/// Tables for the default, the team and the member. The last is left open, and has no `deny` yet.
fn tables() -> impl Strategy<Value = String> {
    ([grants(), grants(), grants()], restrictions("deny"), restrictions("ask")).prop_map(
        |([a, b, c], deny, ask)| {
            format!("[default]\n{a}{deny}[team.desk]\n{b}{ask}[team.desk.member.analyst]\n{c}")
        },
    )
}

fn of(tables: &str) -> Rights {
    analyst(&chosen(&format!("{SECRET}{tables}")))
}

fn assert_no_more(narrow: &Rights, wide: &Rights) -> Result<(), TestCaseError> {
    for action in actions() {
        prop_assert!(verdict(narrow, &action) <= verdict(wide, &action), "{action}");
    }
    prop_assert!(Limit::ALL.iter().all(|it| narrow.limits().get(*it) <= wide.limits().get(*it)));
    Ok(())
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn adding_a_deny_or_an_ask_never_allows_more(tables in tables(), deny in restrictions("deny"), ask in restrictions("ask")) {
        assert_no_more(&of(&format!("{tables}{deny}")), &of(&tables))?;
        assert_no_more(&of(&format!("{tables}{ask}")), &of(&tables))?;
    }

    #[test]
    fn adding_a_ceiling_never_allows_more(tables in tables(), ceiling in tables()) {
        let capped = chosen(&format!("{SECRET}{tables}")).with_ceiling(parse(&ceiling).unwrap()).unwrap();
        assert_no_more(&analyst(&capped), &of(&tables))?;
    }

    #[test]
    fn a_sub_agent_has_no_more_than_its_parent_or_its_persona(parent in tables(), own in tables()) {
        let narrowed = of(&own).narrowed_by(&of(&parent));
        assert_no_more(&narrowed, &of(&parent))?;
        assert_no_more(&narrowed, &of(&own))?;
    }

    #[test]
    fn diff_reports_every_widening(old in tables(), new in tables()) {
        let [old, new] = [old, new].map(|tables| chosen(&format!("{SECRET}{tables}")));
        if old.differences(&new).iter().all(|difference| difference.widened.is_empty()) {
            assert_no_more(&analyst(&new), &analyst(&old))?;
        }
        prop_assert_eq!(new.differences(&new), []);
    }

    #[test]
    fn a_draft_allows_the_denial_that_it_grants_for(tables in tables(), action in select(actions().collect::<Vec<_>>())) {
        let policy = chosen(&format!("{SECRET}{tables}"));
        if let Verdict::Deny(denial) = analyst(&policy).judge(&action.parse().unwrap()) {
            let draft = policy.suggest(&[*denial], &[], str::to_owned);
            let allowed = verdict(&analyst(&chosen(draft.trim_start_matches("version = 1"))), &action) != Expectation::Deny;
            prop_assert_eq!(allowed, !draft.contains("stay denied"), "{}", draft);
        }
    }
}
