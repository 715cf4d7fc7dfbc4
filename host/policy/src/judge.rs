//! The evaluator. The sandbox, the broker, the tools and `policy explain` all ask this.

mod files;

use std::net::SocketAddr;

pub use self::files::{NameClass, PathFacts, classify_name};
use crate::address::is_public;
use crate::entries::On;
use crate::grant::Gap;
use crate::net::METHODS;
use crate::restriction::Restriction;
use crate::url::lenient_names;
use crate::{Action, Addition, Denial, Expectation, Rights, Rule, Tool, Url, Web};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Allow,
    /// Allowed only if a person approves.
    Ask(Box<Denial>),
    Deny(Box<Denial>),
}

impl Verdict {
    pub fn kind(&self) -> Expectation {
        match self {
            Self::Allow => Expectation::Allow,
            Self::Ask(_) => Expectation::Ask,
            Self::Deny(_) => Expectation::Deny,
        }
    }
}

/// One thing in an action's way. An action that has none is allowed.
struct Obstacle {
    rule: Rule,
    /// Whether a person's approval lifts it.
    asks: bool,
    fix: Fix,
}

enum Fix {
    Impossible,
    Remove,
    Add(Addition, String),
    Other(String),
}

impl Obstacle {
    fn fixed(text: &str) -> Self {
        Self { rule: Rule::built_in(text), asks: false, fix: Fix::Impossible }
    }
}

impl From<Gap> for Obstacle {
    fn from(Gap { rule, fix }: Gap) -> Self {
        Self {
            rule,
            asks: false,
            fix: fix.map_or(Fix::Impossible, |(it, words)| Fix::Add(it, words)),
        }
    }
}

impl From<&Restriction> for Obstacle {
    fn from(restriction: &Restriction) -> Self {
        let fix = if restriction.in_ceiling { Fix::Impossible } else { Fix::Remove };
        Self { rule: restriction.rule(), asks: restriction.asks, fix }
    }
}

/// The gaps as obstacles, each with the same reason in place of its own.
fn because(text: impl Fn() -> String, gaps: Vec<Gap>) -> impl Iterator<Item = Obstacle> {
    gaps.into_iter().map(move |gap| Gap { rule: Rule { text: text(), ..gap.rule }, ..gap }.into())
}

impl Rights {
    pub fn judge(&self, action: &Action) -> Verdict {
        self.judge_with(action, &PathFacts::default(), &[])
    }

    /// Judges with the `facts` about the action's path, and as if the rules in `waived` did not ask.
    /// A rule that denies cannot be waived.
    pub fn judge_with(&self, action: &Action, facts: &PathFacts, waived: &[Rule]) -> Verdict {
        let mut obstacles = self.obstacles(action);
        self.add_fact_obstacles(action, facts, &mut obstacles);
        obstacles.retain(|obstacle| !(obstacle.asks && waived.contains(&obstacle.rule)));
        // Deny beats ask, and then the fix is for the denial alone.
        let denied = obstacles.iter().any(|obstacle| !obstacle.asks);
        obstacles.retain(|obstacle| obstacle.asks != denied);
        let Some(first) = obstacles.first() else { return Verdict::Allow };
        let mut denial = self.denial(action.clone(), first.rule.clone());
        if let Some((words, additions)) = fix(&obstacles, self.place) {
            (denial.fix, denial.additions) = (Some(words), additions);
        }
        if denied { Verdict::Deny(denial.into()) } else { Verdict::Ask(denial.into()) }
    }

    /// The line that grants an action, if it is allowed.
    pub fn granting_rule(&self, action: &Action) -> Rule {
        let granted = match action {
            Action::Read(path) | Action::Write(path) => {
                self.file_rule(path, matches!(action, Action::Write(_)))
            }
            Action::Request { method, url } => self.net.rule(|rule| rule.grants(method, url)),
            Action::Fetch(url) => {
                (self.net.rule(|rule| rule.grants("GET", url))).or_else(|| self.web.rule(|_| true))
            }
            Action::Search(_) => self.web.rule(|_| true),
            Action::Connect(address) => self.net.rule(|rule| rule.lists(*address)),
            Action::Secret { name, .. } => self.secrets.rule(|held| held.0 == *name),
            Action::Tool { name, .. } => self.tools.rule(|held| held == name),
            Action::Hooks => self.hooks.rule(|_| true),
            Action::Mail(_) => self.direct_mail.rule(|_| true),
            Action::Socket => None,
        };
        granted.unwrap_or_else(|| Rule::built_in("every member may"))
    }

    /// Whether the member may call `tool`, if need be with approval.
    pub fn offers(&self, tool: Tool) -> bool {
        !matches!(self.judge(&Action::Tool { name: tool, input: String::new() }), Verdict::Deny(_))
    }

    /// A denial by a rule that the caller enforces, such as one about links.
    pub fn denial(&self, action: Action, rule: Rule) -> Denial {
        Denial { member: self.member.clone(), action, rule, fix: None, additions: Vec::new() }
    }

    fn obstacles(&self, action: &Action) -> Vec<Obstacle> {
        let restrictions = self.restrictions.iter().filter(|it| it.covers(action));
        let mut found: Vec<Obstacle> = restrictions.map(Obstacle::from).collect();
        let all = |gaps: Vec<Gap>| gaps.into_iter().map(Obstacle::from);
        match action {
            Action::Read(path) => self.file_obstacles(path, false, &mut found),
            Action::Write(path) => self.file_obstacles(path, true, &mut found),
            Action::Request { method, .. } if ["CONNECT", "TRACE"].contains(&method.as_str()) => {
                found.push(Obstacle::fixed("the broker opens no tunnels and sends no traces"));
            }
            Action::Request { method, url } => {
                let wanted = || wanted_request(method, url);
                found.extend(all(self.net.gaps(|rule| rule.grants(method, url), wanted)));
            }
            Action::Fetch(url) => {
                // What its scripts may get, it need not ask for.
                let is_granted =
                    self.net.gaps(|rule| rule.grants("GET", url), String::new).is_empty();
                found.extend(self.web_obstacles(!is_granted));
                let address = url.address().map(|address| SocketAddr::new(address, url.port()));
                found.extend(address.into_iter().flat_map(|it| self.address_obstacles(it)));
            }
            Action::Search(_) => found.extend(self.web_obstacles(true)),
            Action::Connect(address) => found.extend(self.address_obstacles(*address)),
            Action::Socket => {
                found.push(Obstacle::fixed("the only network is HTTP, through the broker"));
            }
            Action::Secret { name, to } => {
                found.extend(all(self.secrets.gaps(|held| held.0 == *name, || name.clone())));
                found.extend(self.binding_obstacle(name, to.as_ref()));
            }
            // A member with no way to report could only fail, so `tools` cannot take these away.
            Action::Tool {
                name: Tool::SendMessage | Tool::MarkTaskDone | Tool::MarkMissionDone,
                ..
            } => {}
            Action::Tool { name, .. } => {
                found.extend(all(self.tools.gaps(|held| held == name, || name.to_string())));
                if matches!(name, Tool::WebFetch | Tool::WebSearch) {
                    found.extend(self.web_obstacles(false));
                }
            }
            Action::Hooks => {
                let gaps = self.hooks.gaps(|_| true, || On::HOOKS.to_string());
                found.extend(because(|| "hooks are off".into(), gaps));
            }
            Action::Mail(_) => {
                let gaps = self.direct_mail.gaps(|_| true, || On::DIRECT_MAIL.to_string());
                found.extend(because(|| "mail goes via the lead".into(), gaps));
            }
        }
        found
    }

    /// Without `asks`, only those that deny.
    fn web_obstacles(&self, asks: bool) -> impl Iterator<Item = Obstacle> {
        let below = |least: Web| self.web.gaps(|web| *web >= least, || least.to_string());
        let denials = because(|| "`web` is \"deny\"".into(), below(Web::Ask));
        let questions =
            because(|| "`web` is \"ask\"".into(), below(Web::Allow)).filter(move |_| asks);
        denials.chain(questions.map(|obstacle| Obstacle { asks: true, ..obstacle }))
    }

    fn address_obstacles(&self, address: SocketAddr) -> impl Iterator<Item = Obstacle> {
        let ip = address.ip().to_canonical();
        let wanted = || ipnet::IpNet::from(ip).to_string();
        let gaps = if is_public(ip) {
            Vec::new()
        } else {
            self.net.gaps(|rule| rule.lists(address), wanted)
        };
        because(|| "it is a private address, and `net` does not list its range".into(), gaps)
    }

    fn binding_obstacle(&self, name: &str, to: Option<&Url>) -> Option<Obstacle> {
        let Some(secret) = self.bindings.iter().find(|secret| secret.name == name) else {
            let fix = Fix::Other(format!("write a [secret.{name}] table"));
            return Some(Obstacle { fix, ..Obstacle::fixed("the policy has no such secret") });
        };
        let url = to.filter(|url| !METHODS.iter().any(|method| secret.may_go(method, url)))?;
        let fix = format!("add `{}` to `to` under [secret.{name}]", url.without_query());
        let rule =
            Rule { origin: secret.origin.clone(), text: "its `to` does not cover it".into() };
        Some(Obstacle { rule, asks: false, fix: Fix::Other(fix) })
    }
}

/// The narrowest entry of `net` that covers a request.
fn wanted_request(method: &str, url: &Url) -> String {
    // An entry cannot spell every path or method. Without one, it covers them all.
    let spellable = !url.path().contains('*') && lenient_names(url.path()).is_some();
    let place = format!("{}{}", url.origin(), if spellable { url.path() } else { "" });
    if METHODS.contains(&method) { format!("{method} {place}") } else { place }
}

/// The change that removes every obstacle, if there is one.
fn fix(obstacles: &[Obstacle], place: &str) -> Option<(String, Vec<Addition>)> {
    let (mut steps, mut lines, mut additions) = (Vec::new(), Vec::new(), Vec::new());
    for (index, Obstacle { rule, fix, .. }) in obstacles.iter().enumerate() {
        match fix {
            Fix::Impossible => return None,
            Fix::Remove if index == 0 => steps.push("remove that entry".into()),
            Fix::Remove => steps.push(format!("remove the entry at {}", rule.origin)),
            Fix::Other(step) => steps.push(step.clone()),
            Fix::Add(addition, _) if additions.contains(addition) => {}
            Fix::Add(addition, line) => {
                additions.push(addition.clone());
                lines.push(line.as_str());
            }
        }
    }
    steps.extend((!lines.is_empty()).then(|| lines.join(" and ") + " in " + place));
    Some((steps.join(", and "), additions))
}
