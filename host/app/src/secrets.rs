//! Reading secrets' values, which go from here to the broker's vault and nowhere else.

use std::collections::HashMap;

use guildhall_access::Vault;
use guildhall_policy::{Policy, PolicyError, Rights, Secret, SecretSource};

use crate::policy_files::read_text;

const LARGEST: u64 = 64 << 10;

/// A secret that one of `holders` has must have a value. The others are only masked, if they have one.
pub(crate) fn vault(
    policy: &Policy,
    holders: &[Rights],
    search_key: Option<String>,
) -> Result<Vault, PolicyError> {
    let mut values = HashMap::new();
    for secret in policy.secrets() {
        match value(&secret) {
            Ok(value) => drop(values.insert(secret.name, value)),
            Err(error) if holders.iter().flat_map(Rights::secrets).any(|held| *held == secret) => {
                let message =
                    format!("{}. Give it one, or take it out of `secrets`", error.message);
                return Err(PolicyError { message, ..error });
            }
            Err(_) => {}
        }
    }
    // Under a key that is no secret's name, so that it cannot be handed out.
    values.extend(
        policy
            .other_secrets()
            .filter_map(|it| Some((format!("home {}", it.name), value(&it).ok()?))),
    );
    values.extend(search_key.map(|key| ("search key".into(), key)));
    Ok(Vault::new(values))
}

pub(crate) fn value(secret: &Secret) -> Result<String, PolicyError> {
    let read = match &secret.from {
        // The error for a value that is not Unicode would print it.
        SecretSource::Variable(name) => std::env::var(name).map_err(|_| "it is not set".to_owned()),
        SecretSource::File(path) => read_text(path, LARGEST).map_err(|error| error.to_string()),
    };
    let value = read.and_then(|text| {
        Some(text.trim().to_owned()).filter(|it| !it.is_empty()).ok_or("it is empty".into())
    });
    value.map_err(|why| PolicyError {
        origin: secret.origin.clone(),
        message: format!("the secret {} has no value in `{}`: {why}", secret.name, secret.from),
    })
}
