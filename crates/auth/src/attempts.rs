//! The limit on guessing passwords.

use std::collections::HashMap;

use crate::Accounts;

/// Failed logins in a row, by account.
///
/// Only accounts that exist are counted, so trying other names neither fills memory nor pushes a count out.
pub struct Attempts {
    most: u32,
    window: i64,
    /// The count, and the time of the last.
    failures: HashMap<String, (u32, i64)>,
}

impl Attempts {
    /// Locks an account for `window` seconds after `most` failures, each within that time of the one before. With a
    /// window of 0, the lock stays.
    pub fn new(most: u32, window: u32) -> Self {
        Self { most: most.max(1), window: if window == 0 { i64::MAX } else { window.into() }, failures: HashMap::new() }
    }

    fn count(&self, name: &str, now: i64) -> u32 {
        let recent = self.failures.get(name).filter(|(_, last)| now.saturating_sub(*last) <= self.window);
        recent.map_or(0, |(count, _)| *count)
    }

    /// Whether even the right password is refused.
    pub fn is_locked(&self, name: &str, now: i64) -> bool {
        self.count(name, now) >= self.most
    }

    /// Notes how an attempt on an account that was not locked has ended.
    pub fn record(&mut self, accounts: &Accounts, name: &str, succeeded: bool, now: i64) {
        self.failures.insert(name.into(), (if succeeded { 0 } else { self.count(name, now) + 1 }, now));
        self.failures.retain(|name, (count, _)| *count > 0 && accounts.all.contains_key(name));
    }
}
