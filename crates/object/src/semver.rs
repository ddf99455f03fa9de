//! Versions and version ranges as Helm and Argo CD write them (the Masterminds syntax). No I/O.

/// A version such as `v1.2.3-rc.1`, ordered by precedence. Numbers left out are zero.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    numbers: [u64; 3],
    stage: Stage,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Prerelease(Vec<Identifier>),
    Release,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Identifier {
    Number(u64),
    Text(String),
}

impl Version {
    /// Reads a version; `None` if `text` is not one.
    pub fn parse(text: &str) -> Option<Self> {
        Pattern::parse(text).filter(|pattern| !pattern.has_wildcard).map(|pattern| pattern.floor)
    }
}

/// The candidate whose version is spelled as `wanted`, or else the highest in that range. Empty means any release.
pub fn best_match<'a, T>(candidates: impl Iterator<Item = (&'a str, T)> + Clone, wanted: &str) -> Option<(&'a str, T)> {
    candidates.clone().find(|(version, _)| *version == wanted).or_else(|| {
        let range = Range::parse(if wanted.is_empty() { "*" } else { wanted })?;
        let parsed = candidates.filter_map(|candidate| Some((Version::parse(candidate.0)?, candidate)));
        let within = parsed.filter(|(version, _)| range.contains(version));
        within.max_by(|(a, _), (b, _)| a.cmp(b)).map(|(_, candidate)| candidate)
    })
}

/// A version of which only the first `given` numbers are written, as in `1.2` or `1.x`.
#[derive(Clone, Debug)]
struct Pattern {
    floor: Version,
    given: usize,
    has_wildcard: bool,
}

impl Pattern {
    fn parse(text: &str) -> Option<Self> {
        let text = text.strip_prefix('v').unwrap_or(text);
        let text = match text.split_once('+') {
            Some((version, build)) => identifiers(build).and(Some(version))?,
            None => text,
        };
        let (core, stage) = match text.split_once('-') {
            Some((core, rest)) => (core, Stage::Prerelease(identifiers(rest)?)),
            None => (text, Stage::Release),
        };
        let mut pattern = Self { floor: Version { numbers: [0; 3], stage }, given: 0, has_wildcard: false };
        for (place, part) in core.split('.').enumerate() {
            let number = pattern.floor.numbers.get_mut(place)?;
            if matches!(part, "x" | "X" | "*") {
                pattern.has_wildcard = true;
            } else if let (value, false) = (part.parse().ok()?, pattern.has_wildcard) {
                *number = value;
                pattern.given += 1;
            }
        }
        Some(pattern)
    }

    fn shares(&self, count: usize, version: &Version) -> bool {
        self.floor.numbers.iter().zip(&version.numbers).take(count).all(|(ours, theirs)| ours == theirs)
    }

    fn covers(&self, version: &Version) -> bool {
        if self.given == 3 {
            *version == self.floor
        } else {
            *version >= self.floor && self.shares(self.given, version)
        }
    }
}

fn identifiers(text: &str) -> Option<Vec<Identifier>> {
    text.split('.').map(identifier).collect()
}

fn identifier(text: &str) -> Option<Identifier> {
    let valid = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    valid.then(|| text.parse().map_or_else(|_| Identifier::Text(text.to_owned()), Identifier::Number))
}

#[derive(Clone, Copy, Debug)]
enum Operator {
    Equal,
    NotEqual,
    Above,
    AtLeast,
    Below,
    AtMost,
    Tilde,
    Caret,
}

/// Longer spellings first, and the empty one last.
const OPERATORS: [(&str, Operator); 12] = [
    ("!=", Operator::NotEqual),
    (">=", Operator::AtLeast),
    ("=>", Operator::AtLeast),
    ("<=", Operator::AtMost),
    ("=<", Operator::AtMost),
    ("~>", Operator::Tilde),
    (">", Operator::Above),
    ("<", Operator::Below),
    ("~", Operator::Tilde),
    ("^", Operator::Caret),
    ("=", Operator::Equal),
    ("", Operator::Equal),
];

impl Operator {
    fn holds(self, pattern: &Pattern, version: &Version) -> bool {
        let from_floor = *version >= pattern.floor;
        match self {
            Self::Equal => pattern.covers(version),
            Self::NotEqual => !pattern.covers(version),
            Self::Above => from_floor && !pattern.covers(version),
            Self::AtLeast => from_floor,
            Self::Below => !from_floor,
            Self::AtMost => !from_floor || pattern.covers(version),
            Self::Tilde => from_floor && pattern.shares(pattern.given.min(2), version),
            Self::Caret => {
                let zeros = pattern.floor.numbers.iter().take_while(|number| **number == 0).count();
                from_floor && pattern.shares(pattern.given.min(zeros + 1), version)
            }
        }
    }
}

/// A range such as `>=1.2 <2 || 3.x`.
#[derive(Clone, Debug)]
pub struct Range(Vec<Vec<(Operator, Pattern)>>);

impl Range {
    /// Reads a range; `None` if `text` is not one.
    pub fn parse(text: &str) -> Option<Self> {
        text.split("||").map(conditions).collect::<Option<_>>().map(Self)
    }

    /// Whether `version` is in the range. A prerelease is only where the range names one.
    pub fn contains(&self, version: &Version) -> bool {
        self.0.iter().any(|all| {
            (version.stage == Stage::Release || all.iter().any(|(_, pattern)| pattern.floor.stage != Stage::Release))
                && all.iter().all(|(operator, pattern)| operator.holds(pattern, version))
        })
    }
}

fn conditions(text: &str) -> Option<Vec<(Operator, Pattern)>> {
    let mut words = text.split([' ', '\t', '\r', '\n', ',']).filter(|word| !word.is_empty()).peekable();
    let mut all = Vec::new();
    while let Some(word) = words.next() {
        let (operator, rest) =
            OPERATORS.iter().find_map(|(sign, operator)| Some((*operator, word.strip_prefix(sign)?)))?;
        let pattern = Pattern::parse(if rest.is_empty() { words.next()? } else { rest })?;
        if words.next_if_eq(&"-").is_some() {
            all.extend([(Operator::AtLeast, pattern), (Operator::AtMost, Pattern::parse(words.next()?)?)]);
        } else {
            all.push((operator, pattern));
        }
    }
    (!all.is_empty()).then_some(all)
}

#[cfg(test)]
mod tests {
    use super::{Range, Version};

    #[test]
    fn ranges_hold_what_they_should() {
        for (range, inside, outside) in [
            ("*", "0.0.1 9.9.9", "1.0.0-rc.1"),
            ("1.2.x", "1.2.0 v1.2.9", "1.3.0 1.1.9"),
            ("v1.*", "1.0.0 1.10.0", "2.0.0 0.9.0"),
            (">=1.2 <2.0", "1.2.0 1.10.3", "2.0.0 1.1.9 1.5.0-rc.1"),
            (">= 1.2, < 2, != 1.3", "1.2.0 1.4.0", "1.3.5"),
            (">=1\t<2\n", "1.5.0", "2.0.0"),
            (">1.2", "1.3.0", "1.2.9"),
            (">1.2.0", "1.2.1", "1.2.0"),
            ("<=1.2", "1.2.9 0.1.0", "1.3.0"),
            ("~1.2.3", "1.2.3 1.2.9", "1.3.0 1.2.2"),
            ("~1", "1.9.0", "2.0.0"),
            ("^1.2.3", "1.2.3 1.9.0", "2.0.0 1.2.2"),
            ("^0.2.3", "0.2.9", "0.3.0"),
            ("^0.0.3", "0.0.3", "0.0.4"),
            ("^0", "0.9.0", "1.0.0"),
            ("1.2 - 1.4", "1.2.0 1.4.7", "1.5.0"),
            ("1.x || >=3", "1.5.0 3.0.0+build", "2.0.0"),
            (">=1.0.0-0 <2", "1.0.0-rc.1 1.5.0-beta 1.0.0", "0.9.0 2.0.0"),
        ] {
            let holds = |version| Range::parse(range).unwrap().contains(&Version::parse(version).unwrap());
            assert!(inside.split(' ').all(holds), "{range} should hold {inside}");
            assert!(!outside.split(' ').any(holds), "{range} should not hold {outside}");
        }
    }

    #[test]
    fn versions_are_ordered_by_precedence() {
        let rising = ["1.0.0-2", "1.0.0-10", "1.0.0-rc", "1.0.0-rc.1", "v1", "1.2", "1.10.0"];
        assert!(rising.map(|text| Version::parse(text).unwrap()).is_sorted_by(|a, b| a < b));
    }

    #[test]
    fn other_text_is_no_range() {
        for text in ["", "main", "release-1.x", "1.2.3.4", ">=", "1 -", "1.x ||", "99999999999999999999999"] {
            assert!(Range::parse(text).is_none(), "{text}");
        }
        for text in ["1.x", "1.2.3+", "1.2.3+a/b", "5+||"] {
            assert!(Version::parse(text).is_none(), "{text}");
        }
    }
}
