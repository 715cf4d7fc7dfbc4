use std::collections::BTreeSet;

use serde_json::Value;

use super::{analyst, chosen, parse, rights, verdict};
use crate::Expectation::{Allow, Ask, Deny};
use crate::{Limit, Policy};

fn error(tables: &str) -> String {
    parse(tables)
        .and_then(|file| Policy::default().with_chosen(file))
        .err()
        .expect(tables)
        .to_string()
}

#[test]
fn a_mistake_is_an_error_at_its_line() {
    for (tables, message) in [
        ("[default]\nwirte = []", "unknown key `wirte`"),
        ("[default]\nwrite = '/workspace'", "invalid type"),
        ("[default]\nhooks = 'no'", "invalid type"),
        ("[default]\nwrite = ['out']", "not an absolute guest path"),
        ("[default]\nwrite = ['/workspace/*.md']", "is a glob"),
        ("[default]\ndeny.read = ['/workspace/private ']", "starts or ends with white space"),
        ("[default]\nask.read = ['/workspace/ a/*.md']", "starts or ends with white space"),
        ("[default]\ndeny.read = ['/workspace/private\u{3000}/']", "ends with white space"),
        ("[default]\ndeny.read = ['/workspace/hr\\pay.csv']", "separate directories with `/`"),
        ("[default]\ndeny.read = ['/workspace/hr\\*.csv']", "separate directories with `/`"),
        ("[default]\ndeny.read = [\"/workspace/hr\\backup\"]", "control character"),
        ("[default]\ndeny.read = ['/workspace/*.{pem,key']", "`{` is not closed"),
        ("[default]\ndeny.read = ['/workspace/[a']", "`[` is not closed"),
        ("[default]\ndeny.read = ['/workspace/q{1..4}.csv']", "sequence expression"),
        ("[default]\ndeny.read = ['~/private']", "not an absolute guest path"),
        ("\n[team.'*']", "is not NAME or NAME@MARKET"),
        ("\n[team.'desk ']", "is not NAME or NAME@MARKET"),
        ("\n[team.'desk@']", "is not NAME or NAME@MARKET"),
        ("\n[team.'desk/analyst']", "is not NAME or NAME@MARKET"),
        ("[default]\ndeny.reed = []", "unknown key `reed`"),
        ("[default]\nlimits.memroy = '1GiB'", "`memroy`"),
        ("[default]\nlimits.memory = 512", "with a unit"),
        ("[default]\nlimits.files = 0", "above 0"),
        ("[default]\ntools = ['Shell']", "`Shell`"),
        ("[default]\ndeny.read = ['/Users/me/project/private']", "no folder that a member sees"),
        ("[default]\ndeny.write = ['/private/**']", "no folder that a member sees"),
        ("[default]\nask.write = ['/workspce/out']", "no folder that a member sees"),
        ("[default]\ndeny.net = ['a.test,b.test']", "is not a host"),
        ("[default]\nnet = ['*']", "is not a host"),
        ("[default]\nnet = ['FETCH a.test']", "not one of the methods"),
        ("[default]\nsecrets = ['KEY']", "no [secret.KEY] table"),
        ("[default]\nmount = [{ host = 'a', at = '/workspace/a' }]", "would overlap"),
        ("[default]\nmember.a.write = []", "belongs to a team"),
        ("[secret.KEY]\nto = []\nfrom = 'env:KEY'", "bound to nowhere"),
        ("\n[secret.KEY]\nfrom = 'env:KEY'", "bound to nowhere"),
        ("[secret.KEY]\nfrom = ''\nto = ['a.test']", "`env:NAME` or `file:PATH`"),
        ("[secret.KEY]\nfrom = 'env:'\nto = ['a.test']", "`env:NAME` or `file:PATH`"),
        ("[[test]]\naction = 'eat'\nas = 'a'\nexpect = 'deny'", "is not an action"),
    ] {
        let error = error(tables);
        assert!(error.starts_with("p.toml:3: ") && error.contains(message), "{tables}: {error}");
    }
}

#[test]
fn the_most_specific_table_wins_and_restrictions_add_up() {
    let rights = analyst(&chosen(
        "[default]\nwrite = []\nnet = ['a.test']\ndeny.write = ['/workspace/a/no']\nlimits.files = 5
         [team.desk]\nwrite = ['/workspace/b']\nask.write = ['/workspace/a/no', '/workspace/a/ask', '/workspace/c']
         [team.desk.member.analyst]\nwrite = ['/workspace/a']\nlimits.time = '1s'
         [team.other]\nnet = []",
    ));
    let actions =
        ["write a/x", "write b/x", "write a/no", "write a/ask", "write c", "GET https://a.test/"];
    assert_eq!(
        actions.map(|action| verdict(&rights, action)),
        [Allow, Deny, Deny, Ask, Deny, Allow]
    );
    assert_eq!([Limit::Files, Limit::Time].map(|limit| rights.limits().show(limit)), ["5", "1s"]);
}

#[test]
fn a_chosen_file_replaces_the_home_files_grants_and_keeps_its_denies() {
    let home = parse("[default]\nnet = ['a.test']\ndeny.read = ['/workspace/hr']").unwrap();
    let rights = analyst(&chosen("[default]\nnet = ['b.test']").with_home(home).unwrap());
    let actions = ["GET https://a.test/", "GET https://b.test/", "read hr/a"];
    assert_eq!(actions.map(|action| verdict(&rights, action)), [Deny, Allow, Deny]);
}

#[test]
fn a_denied_url_is_denied_however_a_server_might_read_it() {
    let rights =
        rights("net = ['a.test', 'a.test:8443', 'http://a.test']\ndeny.net = ['a.test/admin']");
    for url in [
        "https://a.test/ADMIN/x",
        "https://a.test//%61dmin",
        "https://a.test:8443/admin;x",
        "http://a.test/x/..%2fadmin",
    ] {
        assert_eq!(verdict(&rights, &format!("GET {url}")), Deny, "{url}");
    }
    assert_eq!(verdict(&rights, "GET https://a.test/administration"), Allow);
}

/// The parser lists the keys that it expects where it finds one that it does not.
#[test]
fn the_schema_has_the_keys_that_the_parser_has() {
    let schema: Value =
        serde_json::from_str(include_str!("../../../../policies/policy.schema.json")).unwrap();
    for (pointer, tables) in [
        ("/properties", "zzz = 1"),
        ("/properties/ceiling/properties", "ceiling.zzz = 1"),
        ("/$defs/table/properties", "default.zzz = 1"),
        ("/$defs/table/properties/limits/properties", "default.limits.zzz = 1"),
        ("/$defs/table/properties/mount/items/properties", "default.mount = [{ zzz = 1 }]"),
        ("/$defs/table/properties/mail/enum", "default.mail = 'zzz'"),
        ("/$defs/restrictions/properties", "default.deny.zzz = 1"),
        ("/$defs/tools/items/enum", "default.tools = ['zzz']"),
        ("/$defs/secret/properties", "secret.A.zzz = 1"),
        ("/$defs/test/properties", "test = [{ zzz = 1 }]"),
    ] {
        let error = error(tables);
        let parsed: BTreeSet<_> = error.split('`').skip(3).step_by(2).collect();
        let described: BTreeSet<_> = match schema.pointer(pointer).expect(pointer) {
            Value::Object(keys) => keys.keys().map(String::as_str).collect(),
            values => values.as_array().unwrap().iter().filter_map(Value::as_str).collect(),
        };
        assert_eq!(described, parsed, "{pointer}");
    }
}

#[test]
fn a_tighter_or_respelt_policy_is_not_wider() {
    let widens = |old: &str, new: &str| {
        let [old, new] = [old, new].map(|table| chosen(&format!("[default]\n{table}")));
        old.differences(&new).iter().any(|it| !it.widened.is_empty())
    };
    for (old, new, is_equal) in [
        ("deny.read = ['/workspace/a/b']", "deny.read = ['/workspace/a']", false),
        ("deny.read = ['/workspace/a/*.csv']", "deny.read = ['/workspace/a']", false),
        ("deny.write = ['/workspace/a']", "deny.read = ['/workspace/a']", false),
        ("deny.write = ['/{data}/a']", "deny.write = ['/']", false),
        ("deny.net = ['GET https://a.test/v1']", "deny.net = ['a.test']", false),
        ("deny.net = ['POST,GET a.test']", "deny.net = ['GET,POST a.test']", true),
        ("net = ['GET a.test', 'POST a.test']", "net = ['GET,POST a.test']", true),
    ] {
        assert_eq!((widens(old, new), widens(new, old)), (false, !is_equal), "{old} to {new}");
    }
}
