use super::{chosen, parse, verdict};
use crate::Expectation::{Allow, Deny};
use crate::{Installation, Policy, Rights, Subject, Verdict};

const REQUEST: &str = "GET https://a.test/";

/// Resolves the rights of `desk` from `market`, or from a directory, while `installed_markets`
/// each have a package of that name.
fn resolve_rights(policy: &Policy, market: Option<&str>, installed_markets: &[&str]) -> Rights {
    let markets: Vec<_> = installed_markets.iter().map(ToString::to_string).collect();
    let installed = market.map(|market| Installation { market, alone: markets.len() == 1 });
    let installed_markets = Some(markets.as_slice());
    policy.rights(Subject { team: "desk", member: "analyst", installed, installed_markets })
}

#[test]
fn a_chosen_table_grants_unless_another_installed_package_has_the_name() {
    let policy = chosen("[team.desk]\nnet = ['a.test']\nwrite = []");
    for (market, installed_markets, expected) in [
        (None, &[][..], Allow),
        (Some("one"), &["one"], Allow),
        (None, &["one"], Deny),
        (None, &[Installation::BUILT_IN], Deny),
        (Some("two"), &["one", "two"], Deny),
    ] {
        let rights = resolve_rights(&policy, market, installed_markets);
        assert_eq!(verdict(&rights, REQUEST), expected, "{market:?} of {installed_markets:?}");
        assert_eq!(verdict(&rights, "write a"), Deny);
    }
}

#[test]
fn the_suggested_policy_grants_to_a_namesake() {
    for tables in ["", "[team.desk]\nnet = ['a.test']", "[team.desk.member.analyst]\nnet = []"] {
        for (market, markets) in [(None, &["one"][..]), (Some("two"), &["one", "two"])] {
            let policy = chosen(tables);
            let rights = resolve_rights(&policy, market, markets);
            let Verdict::Deny(denial) = rights.judge(&REQUEST.parse().unwrap()) else {
                panic!("{tables} allows the request for {market:?}");
            };
            let draft = policy.suggest(&[*denial], &[], str::to_owned);
            let suggested = chosen(draft.trim_start_matches("version = 1"));
            let rights = resolve_rights(&suggested, market, markets);
            assert_eq!(verdict(&rights, REQUEST), Allow, "{draft}");
        }
    }
}

#[test]
fn a_misspelled_key_restricts_and_grants_nothing() {
    for (key, expected) in [
        ("Desk", Deny),
        ("'desk@One'", Deny),
        ("'desk@on'", Deny),
        ("'DESK@one'.member.Analyst", Deny),
        ("'desk@on'.member.other", Allow),
        ("'desk@two'", Allow),
        ("other", Allow),
    ] {
        let file =
            || parse(&format!("[team.{key}]\nnet = ['a.test']\ndeny.read = ['/workspace/hr']"));
        for add_file in [Policy::with_home, Policy::with_chosen, Policy::with_ceiling] {
            let policy = add_file(Policy::default(), file().unwrap()).unwrap();
            let rights = resolve_rights(&policy, Some("one"), &["one", "two"]);
            assert_eq!(verdict(&rights, "read hr/a"), expected, "{key}");
            assert_eq!(verdict(&rights, REQUEST), Deny, "{key}");
        }
    }
}

#[test]
fn a_key_that_resembles_the_package_is_diagnosed() {
    let count_diagnostics = |key: &str| {
        let file = parse(&format!("[team.'desk@one']\n[team.'{key}']")).unwrap();
        let policy = Policy::default().with_home(file).unwrap();
        policy.diagnose_team_keys(Subject::named("desk@one", ""), |key| key == "desk2").len()
    };
    assert_eq!(["dsek", "Desk", "desk@One"].map(count_diagnostics), [1; 3]);
    assert_eq!(["desk", "desk2", "other"].map(count_diagnostics), [0; 3]);
}
