//! A range on the first line, and a version on each of the others.
#![no_main]

use tiphys_object::semver::{Range, Version, best_match};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some((wanted, tags)) = text.split_once('\n') else { return };
    let versions: Vec<_> = tags.lines().take(4).filter_map(|tag| Some((tag, Version::parse(tag)?))).collect();
    for (tag, version) in &versions {
        let holds = |sign: &str, other| Range::parse(&format!("{sign}{tag}")).expect(tag).contains(other);
        assert!(["", "=", ">=", "<=", "~", "^"].iter().all(|sign| holds(sign, version)));
        assert!(!["!=", ">", "<"].iter().any(|sign| holds(sign, version)));
        for (_, other) in &versions {
            let places = ["<", "=", ">"].iter().filter(|sign| holds(sign, other)).count();
            // A range that names no prerelease holds none.
            assert_eq!(places, usize::from(holds("=", other) || holds("!=", other)));
            assert!(!holds("<", other) || other < version);
            assert!(!holds("~", other) || holds(">=", other));
        }
    }

    let Some(range) = Range::parse(wanted) else { return };
    for (_, version) in &versions {
        let in_a_part = wanted.split("||").any(|part| Range::parse(part).expect(part).contains(version));
        assert_eq!(range.contains(version), in_a_part);
    }
    let candidates = versions.iter().filter(|(tag, _)| *tag != wanted).map(|(tag, version)| (*tag, version));
    let highest = candidates.clone().map(|(_, version)| version).filter(|version| range.contains(version)).max();
    assert_eq!(best_match(candidates, wanted).map(|(_, version)| version), highest);
});
