//! Proposes a policy.

use serde_json::Value;

use crate::literal::is_local;
use crate::{Reach, rule};

impl Reach {
    /// The smallest policy under which the package works, as far as the findings tell. What needs
    /// a person's judgement is left out, in comments. With the `market` that it is installed
    /// from, the policy is for this package and no namesake.
    pub fn policy(&self, market: Option<&str>) -> String {
        let doubt = |host: &String| match self.suspect_hosts.binary_search(host) {
            Ok(_) => Some("only a serious finding uses it"),
            Err(_) => is_local(host).then_some("a local or bare address"),
        };
        let mut lines = vec!["version = 1".into(), String::new()];
        let team = self.package.clone() + &market.map(|it| format!("@{it}")).unwrap_or_default();
        if market.is_none() {
            lines.push(
                "# For --policy. In the home policy say NAME@MARKET, or a namesake may get this."
                    .into(),
            );
        }
        lines.push(format!("[team.{}]", quoted(&team)));
        if !self.hosts.is_empty() {
            lines.push("net = [".into());
            lines.extend(self.hosts.iter().map(|host| match doubt(host) {
                Some(why) => format!("  # {}, # {why}", quoted(host)),
                None => format!("  {},", quoted(host)),
            }));
            lines.push("]".into());
        }
        if let Some(it) = self.findings.iter().find(|it| it.is(&rule::REQUEST)) {
            lines.push(format!("# {}:{} sends to an address that it computes.", it.path, it.line));
        }

        let (mut names, mut tables) = (Vec::new(), Vec::new());
        for secret in &self.secrets {
            let to = secret.to.iter().filter(|host| doubt(host).is_none());
            let (name, to) = (&secret.name, to.map(|it| quoted(it)).collect::<Vec<_>>().join(", "));
            if to.is_empty() {
                lines.push(format!("# It reads {name}, for no host that is granted here."));
            } else {
                names.push(quoted(name));
                tables.push(format!("\n[secret.{name}]\nfrom = \"env:{name}\"\nto = [{to}]"));
            }
        }
        if !names.is_empty() {
            lines.push(format!("secrets = [{}]", names.join(", ")));
        }
        lines.extend(tables);
        lines.join("\n") + "\n"
    }
}

/// A JSON string is a TOML string too.
fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}
