//! What a list shows of X.509 certificates.

use yasna::parse_der;

/// The attributes of a name that have a short form, by the last number of their identifier under 2.5.4.
const ATTRIBUTES: [(u64, &str); 9] = [
    (3, "CN"),
    (5, "SERIALNUMBER"),
    (6, "C"),
    (7, "L"),
    (8, "ST"),
    (9, "STREET"),
    (10, "O"),
    (11, "OU"),
    (17, "POSTALCODE"),
];
/// The tag of the version, which the oldest certificates lack.
const VERSION: u8 = 0xa0;

#[derive(PartialEq, Eq)]
pub(super) struct Certificate {
    pub pem: String,
    /// As `CN=host,O=Company`.
    pub subject: String,
    /// That of its key.
    pub algorithm: &'static str,
}

/// The certificates in a PEM file, if it has some and all can be read. Anything else in it, such as a key, is left out.
pub(super) fn read(text: &str) -> Option<Vec<Certificate>> {
    let blocks = pem::parse_many(text).ok()?;
    let all = blocks.iter().filter(|block| block.tag() == "CERTIFICATE").map(describe);
    all.collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())
}

fn describe(block: &pem::Pem) -> Option<Certificate> {
    let mut fields = parts(parts(block.contents())?.first()?)?;
    fields.retain(|field| field.first() != Some(&VERSION));
    let [_serial, _signature, _issuer, _validity, subject, key, ..] = &fields[..] else { return None };
    let algorithm = parse_der(parts(parts(key)?.first()?)?.first()?, |it| it.read_oid()).ok()?;
    let algorithm = match algorithm.components()[..] {
        [1, 2, 840, 113_549, ..] => "rsa",
        [1, 2, 840, 10_045, ..] => "ecdsa",
        [1, 3, 101, 112] => "ed25519",
        _ => "unknown",
    };
    let groups = parts(subject)?.into_iter().rev().map(|it| parse_der(&it, |it| it.collect_set_of(|it| it.read_der())));
    let subject: Vec<_> = groups.flatten().flatten().filter_map(|it| attribute(&it)).collect();
    let with_plain_lines = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
    Some(Certificate { pem: pem::encode_config(block, with_plain_lines), subject: subject.join(","), algorithm })
}

fn attribute(der: &[u8]) -> Option<String> {
    let pair = parse_der(der, |it| it.read_sequence(|it| Ok((it.next().read_oid()?, it.next().read_tagged_der()?))));
    let (kind, value) = pair.ok()?;
    let (_, name) = ATTRIBUTES.iter().find(|(last, _)| kind.components()[..] == [2, 5, 4, *last])?;
    Some(format!("{name}={}", String::from_utf8_lossy(value.value())))
}

fn parts(sequence: &[u8]) -> Option<Vec<Vec<u8>>> {
    parse_der(sequence, |it| it.collect_sequence_of(|it| it.read_der())).ok()
}
