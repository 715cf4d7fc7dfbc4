mod files;
mod format;
mod globs;
mod properties;
mod team_keys;

use crate::{Expectation, Policy, PolicyError, PolicyFile, Rights, Subject};

fn parse(tables: &str) -> Result<PolicyFile, PolicyError> {
    PolicyFile::parse("p.toml", format!("version = 1\n{tables}"), &|path| path.into())
}

fn chosen(tables: &str) -> Policy {
    Policy::default().with_chosen(parse(tables).unwrap()).unwrap()
}

fn analyst(policy: &Policy) -> Rights {
    policy.rights(Subject::named("desk", "analyst"))
}

fn rights(table: &str) -> Rights {
    analyst(&chosen(&format!("[default]\n{table}")))
}

fn verdict(rights: &Rights, action: &str) -> Expectation {
    rights.judge(&action.parse().unwrap()).kind()
}
