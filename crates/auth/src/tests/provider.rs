use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use ring::signature::{Ed25519KeyPair, KeyPair};
use serde_json::{Value, json};

use super::NOW;
use crate::{Key, Oidc, ProviderKeys, Refused};

const ISSUER: &str = "https://id.example.com";

fn pair(seed: u8) -> Ed25519KeyPair {
    Ed25519KeyPair::from_seed_unchecked(&[seed; 32]).unwrap()
}

fn keys() -> ProviderKeys {
    let public = BASE64_URL_SAFE_NO_PAD.encode(pair(1).public_key());
    ProviderKeys::parse(&json!({"keys": [
        {"kty": "new"}, {"kty": "oct", "k": "c2hhcmVk"}, {"kty": "OKP", "crv": "Ed25519", "kid": "one", "x": public},
    ]}))
}

fn claims(changes: Value) -> Value {
    let mut claims = json!({"iss": ISSUER, "sub": "17", "aud": "web", "iat": NOW, "exp": NOW + 60, "groups": ["own"]});
    changes.as_object().unwrap().iter().for_each(|(claim, value)| claims[claim] = value.clone());
    claims
}

fn token(seed: u8, changes: Value) -> String {
    let parts = [json!({"alg": "EdDSA", "kid": "one"}), claims(changes)];
    let signed = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(pair(seed).sign(signed.as_bytes())))
}

fn oidc(more: &str) -> Result<Oidc, String> {
    let written = tiphys_object::yaml::parse_one(&format!("{{issuer: '{ISSUER}', clientID: web, {more}}}")).unwrap();
    Oidc::parse(&written, &|reference| (reference == "sso:key").then(|| "hidden\n".into()))
}

#[test]
fn a_token_must_be_the_providers_and_for_us() {
    let verify = |more, token: String| oidc(more).unwrap().verify(&token, &keys(), None).map(|it| it.subject);
    assert_eq!(verify("", token(1, json!({}))), Ok("17".into()));
    assert_eq!(verify("", token(1, json!({"federated_claims": {"user_id": "ann"}}))), Ok("ann".into()));
    assert_eq!(verify("", token(2, json!({}))), Err(Refused::UnknownKey));
    assert_eq!(verify("", Key::new(b"shared").unwrap().sign(&claims(json!({})))), Err(Refused::UnknownKey));
    assert_eq!(verify("", token(1, json!({"iss": "https://other"}))), Err(Refused::Issuer));
    assert_eq!(verify("", token(1, json!({"exp": null}))), Err(Refused::Malformed));
    for (more, audience, counts) in [
        ("", json!(["x", "web"]), true),
        ("", json!("cli"), false),
        ("", json!(""), false),
        ("", json!(null), false),
        ("cliClientID: cli", json!("cli"), true),
        ("allowedAudiences: [x]", json!("x"), true),
        ("allowedAudiences: [x]", json!("web"), false),
        ("skipAudienceCheckWhenTokenHasNoAudience: true", json!(null), true),
    ] {
        assert_eq!(
            verify(more, token(1, json!({"aud": audience}))).err(),
            (!counts).then_some(Refused::Audience),
            "{more}"
        );
    }
}

#[test]
fn groups_from_userinfo_go_only_with_their_own_token() {
    let (oidc, own, first) = (oidc("").unwrap(), Key::new(b"ours").unwrap(), token(1, json!({})));
    let verify = |token: &str| oidc.verify(token, &keys(), Some(&own));
    let with = |sub| Oidc::with_groups(&first, &verify(&first).unwrap(), &json!({"sub": sub, "groups": ["ops"]}), &own);
    let sealed = with("17").unwrap();
    assert_eq!(verify(&sealed).unwrap().groups(&["groups".into()]).collect::<Vec<_>>(), ["ops"]);
    assert_eq!(verify(&sealed.replace(&first, &token(1, json!({"sub": "18"})))).err(), Some(Refused::Signature));
    assert_eq!(with("18"), None);
}

#[test]
fn the_settings_refer_to_secrets_and_errors_quote_none() {
    let read = oidc("clientSecret: $sso:key, cliClientID: 12345, requestedScopes: [email], rootCA: null").unwrap();
    assert_eq!((read.secret(), &*read.cli_client_id, &*read.scope()), (Some("hidden"), "12345", "openid email"));
    assert!(
        oidc("clientSecret: $hidden")
            .err()
            .is_some_and(|it| it.starts_with("clientSecret refers") && !it.contains("hidden"))
    );
    assert_eq!(oidc("requestedScopes: $sso:key").err().unwrap(), "requestedScopes has the wrong type");
    // The first 40 letters of the SHA-256 of "abc", in Base64 for URLs.
    assert_eq!(
        Oidc::dex("https://cd", &Key::new(b"abc").unwrap()).secret(),
        Some("ungWv48Bz-pBQUDeXa4iI7ADYaOWF3qctBD_YfIA")
    );
}
