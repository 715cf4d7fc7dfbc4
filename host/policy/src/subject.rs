//! The package and member whose rights are resolved, and the team keys that refer to them.

use crate::fold;
use crate::grant::Holder;

/// The member whose rights are requested.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// The name that the package gives itself.
    pub team: &'a str,
    /// The member's id in the package.
    pub member: &'a str,
    /// Any folder can claim a name. Only an installed package is known to own its name.
    pub installed: Option<Installation<'a>>,
    /// Every market from which a package named `team` is installed. It is `None` for a subject
    /// that a table or a test names, to which only the exact keys apply.
    pub installed_markets: Option<&'a [String]>,
}

#[derive(Clone, Copy)]
pub struct Installation<'a> {
    pub market: &'a str,
    /// Whether no other installed package has the same name.
    pub alone: bool,
}

impl Installation<'_> {
    /// The market of the packages that Guildhall embeds. No folder can have this name.
    pub const BUILT_IN: &'static str = "/built-in";
}

impl<'a> Subject<'a> {
    /// Whoever a table or a test means by these names, where the team is `NAME` or `NAME@MARKET`.
    pub fn named(team: &'a str, member: &'a str) -> Self {
        let (team, market) = team.split_once('@').unwrap_or((team, ""));
        let installed = Some(Installation { market, alone: true });
        Self { team, member, installed, installed_markets: None }
    }

    /// Guildhall's own team, and no package that takes its name.
    pub(crate) fn is_crew(&self) -> bool {
        self.team == "crew"
            && self
                .installed
                .is_some_and(|installed| ["", Installation::BUILT_IN].contains(&installed.market))
    }

    /// The keys of the team's tables, the most specific last.
    pub(crate) fn keys(&self) -> impl Iterator<Item = String> {
        let qualified =
            self.installed.map(|installed| format!("{}@{}", self.team, installed.market));
        [self.team.to_owned()].into_iter().chain(qualified)
    }

    /// Returns `NAME@MARKET` for a package from a market, and otherwise `NAME`.
    pub(crate) fn get_id(&self) -> String {
        match self.installed.map(|installation| installation.market) {
            None | Some("" | Installation::BUILT_IN) => self.team.into(),
            Some(market) => format!("{}@{market}", self.team),
        }
    }

    /// Returns whether `key` is not one of [`Self::keys`], and its name is within one edit of `team`.
    pub(crate) fn resembles(&self, key: &str) -> bool {
        let name = key.split('@').next().unwrap_or_default();
        strsim::osa_distance(&fold(name), &fold(self.team)) <= 1
            && self.keys().all(|exact_key| exact_key != key)
    }

    /// Returns whether `key` has this package's name in another letter case or Unicode form, or
    /// with a market from which no such package is installed.
    pub(crate) fn is_misspelled_as(&self, key: &str) -> bool {
        let Some(installed_markets) = self.installed_markets else { return false };
        let (name, market) = key.split_once('@').unwrap_or((key, ""));
        let identifies_namesake =
            name == self.team && installed_markets.iter().any(|installed| installed == market);
        fold(name) == fold(self.team) && self.resembles(key) && !identifies_namesake
    }

    /// Returns whether an installed package other than this one has its name.
    fn has_installed_namesake(&self) -> bool {
        match self.installed {
            Some(installation) => !installation.alone,
            None => self.installed_markets.is_some_and(|markets| !markets.is_empty()),
        }
    }

    /// Returns the team and member of the most specific table that can grant to this subject.
    /// Both are empty for `[default]`.
    fn get_granting_table(&self) -> (String, &str) {
        match self.installed {
            _ if !self.has_installed_namesake() => (self.team.into(), self.member),
            Some(_) => (self.get_id(), self.member),
            None => (String::new(), ""),
        }
    }

    /// Returns the holder of the lists from all applicable tables. `has_bare_table` is whether
    /// the granting file has `[team.NAME]`, which narrows even where it does not grant.
    pub(crate) fn get_holder(&self, has_bare_table: bool) -> Holder {
        let (team, member) = match self.installed {
            None if has_bare_table => (self.team.into(), self.member),
            _ => self.get_granting_table(),
        };
        Holder::Member { team: team.into(), member: member.into() }
    }

    /// Returns the holder of the lists that cap `[team.NAME]`, or `None` if that table grants to
    /// this subject. `is_chosen_file` is whether the table is in a `--policy` file.
    pub(crate) fn get_claimant_holder(&self, is_chosen_file: bool) -> Option<Holder> {
        let (team, member) = self.get_granting_table();
        let team = team.into();
        let member = member.into();
        if self.has_installed_namesake() {
            Some(Holder::Namesake { name: self.team.into(), team, member })
        } else if self.installed.is_none() && !is_chosen_file {
            Some(Holder::Stranger { team, member })
        } else {
            None
        }
    }
}
