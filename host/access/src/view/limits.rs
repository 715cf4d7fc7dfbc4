//! Charging a member for what it uses.

use std::io;
use std::sync::{Arc, Mutex};

use guildhall_policy::Limit;
use rustix::io::Errno;

use super::{Stat, View, lock};
use crate::quota::{Account, Held};
use crate::{AuditEvent, Identity};

impl View {
    /// Reports that a limit has been met, and gives the error that a program sees.
    pub fn exceeded(&self, limit: Limit) -> io::Error {
        let (member, most) = (self.rights().member(), self.rights().limits().show(limit));
        let message = format!("{member} has met a quota: `limits.{limit}` in the policy is {most}");
        self.trail().push(AuditEvent::Fault { message });
        Errno::DQUOT.into()
    }

    /// Counts one more letter.
    pub fn post_letter(&self) -> io::Result<()> {
        self.hold(Limit::Letters).map(Held::spend)
    }

    /// Counts one more open file or connection, until the result is dropped.
    pub(crate) fn hold_handle(&self) -> io::Result<[Held; 2]> {
        let exhausted = || {
            let message =
                "guests hold half of this process's open files; raise `ulimit -Hn`".into();
            self.trail().push(AuditEvent::Fault { message });
            Errno::MFILE
        };
        Ok([self.hold(Limit::Handles)?, Held::descriptor().ok_or_else(exhausted)?])
    }

    pub(super) fn hold(&self, limit: Limit) -> io::Result<Held> {
        let mut held = self.context().usage.nothing(limit);
        self.charge(&mut held, limit, 1).map(|()| held)
    }

    pub(super) fn charge(&self, held: &mut Held, limit: Limit, more: u64) -> io::Result<()> {
        match held.grow(more, self.rights().limits().get(limit)) {
            true => Ok(()),
            false => Err(self.exceeded(limit)),
        }
    }

    /// The account of a file or folder. `name` is given for one that the member has just made.
    pub(super) fn account(&self, stat: &Stat, name: Option<Held>) -> Arc<Mutex<Account>> {
        let usage = &self.context().usage;
        let mut accounts = lock(&usage.accounts);
        if name.is_some() {
            // The inode was another file's, which someone else has removed.
            accounts.remove(&stat.identity);
        }
        let new =
            || Mutex::new(Account { name, bytes: usage.nothing(Limit::Disk), length: 0 }).into();
        let account = accounts.entry(stat.identity).or_insert_with(new);
        lock(account).length = stat.size;
        account.clone()
    }

    /// Transfers the account of a file to the one that replaces it.
    pub(super) fn move_account(&self, from: Identity, to: Identity) {
        let mut accounts = lock(&self.context().usage.accounts);
        match accounts.remove(&from) {
            Some(account) => accounts.insert(to, account),
            None => accounts.remove(&to),
        };
    }

    pub(super) fn close_account(&self, file: Identity) {
        lock(&self.context().usage.accounts).remove(&file);
    }

    pub(super) fn has_made(&self, file: Identity) -> bool {
        lock(&self.context().usage.accounts).get(&file).is_some_and(|it| lock(it).name.is_some())
    }
}
