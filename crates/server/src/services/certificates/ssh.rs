//! The lines of a `known_hosts` file.

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use sha2::{Digest, Sha256};

pub(super) struct HostKey<'a> {
    pub hosts: &'a str,
    pub algorithm: &'a str,
    pub encoded: &'a str,
    pub key: Vec<u8>,
}

impl<'a> HostKey<'a> {
    /// Comments, and lines that begin with a marker such as `@revoked`, are no host's key.
    pub fn read(line: &'a str) -> Option<Self> {
        let mut words = line.trim_start_matches('\u{feff}').split_whitespace();
        let (hosts, algorithm, encoded) = (words.next()?, words.next()?, words.next()?);
        let key = BASE64_STANDARD.decode(encoded).ok()?;
        // A key begins with its algorithm's name, after the length of that.
        let head = [&u32::try_from(algorithm.len()).ok()?.to_be_bytes(), algorithm.as_bytes()].concat();
        (!hosts.starts_with(['#', '@']) && key.starts_with(&head)).then_some(Self { hosts, algorithm, encoded, key })
    }

    pub fn fingerprint(&self) -> String {
        BASE64_STANDARD_NO_PAD.encode(Sha256::digest(&self.key))
    }

    /// Whether one would take the other's place.
    pub fn rivals(&self, other: &HostKey<'_>) -> bool {
        (self.hosts, self.algorithm) == (other.hosts, other.algorithm)
    }
}

/// The line for a key in base64, which a comment may follow.
pub(super) fn line(hosts: &str, algorithm: &str, data: &str) -> Result<String, &'static str> {
    let line = format!("{hosts} {algorithm} {}", data.trim());
    let is_as_given = HostKey::read(&line).is_some_and(|key| (key.hosts, key.algorithm) == (hosts, algorithm));
    match is_as_given && !line.contains(['\r', '\n']) {
        true => Ok(line),
        false => Err("it needs a serverName, and as certData one public key in base64 whose algorithm is certSubType"),
    }
}

#[cfg(test)]
mod tests {
    use super::{HostKey, line};

    const KEY: &str = "AAAAC3NzaC1lZDI1NTE5AAAAIF4QKzbbQNMiMWmk/COUEk2tIsslFDBhZylLfaZ177B7";

    #[test]
    fn a_key_makes_exactly_one_line_with_the_fingerprint_that_ssh_shows() {
        let made = line("[host]:22", "ssh-ed25519", &format!("{KEY} comment\n")).unwrap();
        assert_eq!(HostKey::read(&made).unwrap().fingerprint(), "v3VXr2CUwOsh8eqnUkutpUbSCMDAH9akxLDnVlAXXdA");
        let two = format!("{KEY}\n* ssh-ed25519 {KEY}");
        for (hosts, algorithm, data) in
            [("", "ssh-ed25519", KEY), ("a b", "ssh-ed25519", KEY), ("a", "ssh-rsa", KEY), ("a", "ssh-ed25519", &two)]
        {
            assert!(line(hosts, algorithm, data).is_err(), "{hosts} {algorithm} {data}");
        }
        assert!(HostKey::read(&format!("#a ssh-ed25519 {KEY}")).is_none());
    }
}
