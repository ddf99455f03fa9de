use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::table::{Count, Kind, definitions};
use crate::{Message, NoRoute, method, methods, openapi, route};

fn yaml(text: &str) -> Value {
    tiphys_object::yaml::parse_one(text).unwrap()
}

fn encoded(message: Message, value: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    message.encode(value, &mut bytes);
    bytes
}

fn round_trip(name: &str, value: &Value) -> Value {
    let reply = method(name).unwrap().reply;
    reply.decode(&encoded(reply, value)).unwrap()
}

fn rest(verb: &str, target: &str, body: &str) -> Result<(&'static str, Value), String> {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let found = route(verb, path).unwrap();
    let request = found.request(query, body.as_bytes()).map_err(|error| error.to_string())?;
    Ok((found.method.name.split_once('/').unwrap().1, request))
}

/// A value with every field set.
fn full(kind: Kind) -> Value {
    match kind {
        Kind::String => "é".into(),
        Kind::Bool => true.into(),
        Kind::Int32 => (-3).into(),
        Kind::Int64 => i64::MIN.into(),
        Kind::Bytes => "AAE=".into(),
        Kind::Time => "2026-01-31T12:00:00Z".into(),
        Kind::MicroTime => "2026-01-31T12:00:00.000500Z".into(),
        Kind::Json => json!({"a": [null, false]}),
        Kind::IntOrString => "5%".into(),
        Kind::Yaml(inner) => full(Kind::Message(inner)).to_string().into(),
        Kind::Message(inner) => (inner.flat_fields().into_iter())
            .map(|field| match field.count {
                Count::One => (field.name, full(field.kind)),
                Count::List => (field.name, json!([full(field.kind)])),
                Count::Map => (field.name, json!({"key": full(field.kind)})),
            })
            .collect(),
    }
}

#[test]
fn the_table_is_consistent() {
    assert_eq!(definitions().iter().map(|it| it.name).collect::<BTreeSet<_>>().len(), definitions().len());
    for definition in definitions() {
        let numbers: BTreeSet<_> = definition.fields.iter().map(|field| field.number).collect();
        let names: BTreeSet<_> = definition.flat_fields().iter().map(|field| field.name.to_lowercase()).collect();
        let counts = (definition.fields.len(), definition.flat_fields().len());
        assert_eq!((numbers.len(), names.len()), counts, "{}", definition.name);
    }
    for method in methods() {
        assert!(!method.routes.is_empty(), "{}", method.name);
        for route in &method.routes {
            for name in route.variables().chain(route.body.filter(|body| *body != "*")) {
                assert!(method.request.reach(name).is_some(), "{}: {name}", method.name);
            }
        }
    }
}

#[test]
fn every_message_survives_protobuf_and_passes_the_check() {
    for method in methods() {
        for message in [method.request, method.reply] {
            let value = full(Kind::Message(message));
            assert_eq!(message.decode(&encoded(message, &value)).unwrap(), value, "{}", method.name);
            let mut checked = value.clone();
            Kind::Message(message).check(&mut checked, false).unwrap();
            assert_eq!(checked, value);
        }
    }
}

#[test]
fn zeros_go_unless_they_have_a_meaning() {
    let meant = yaml(
        "{project: '', destination: {}, revisionHistoryLimit: 0, syncPolicy: {automated: {prune: false}, retry: {}},
          sources: [
            {repoURL: a, directory: {}, helm: {valuesObject: {a: 0, b: ''}, valueFiles: ['']}},
            {repoURL: b, kustomize: {replicas: [{name: a, count: 0}], patches: [{target: {kind: K, name: n1}}]}},
            {repoURL: c, plugin: {parameters: [{name: a, string: ''}, {name: b, array: []}, {name: c, map: {}}]}}]}",
    );
    assert_eq!(round_trip("application.ApplicationService/UpdateSpec", &meant), meant);

    let sent = yaml(
        "{project: p, destination: {name: '', server: s}, syncPolicy: {automated: {}, retry: {limit: 0, refresh: false}},
          source: {repoURL: a, chart: '', directory: {recurse: false, jsonnet: {}}}}",
    );
    let stored = "{project: p, destination: {server: s}, syncPolicy: {automated: {}, retry: {}},
          source: {repoURL: a, directory: {}}}";
    assert_eq!(round_trip("application.ApplicationService/UpdateSpec", &sent), yaml(stored));

    let blank = "{metadata: {name: ''}, spec: {project: '', destination: {}}}";
    let set = yaml(&format!("spec: {{generators: [{{clusters: {{selector: {{}}, template: {blank}}}}}]}}"));
    assert_eq!(
        round_trip("applicationset.ApplicationSetService/Get", &set)["spec"]["generators"],
        json!([{"clusters": {}}])
    );
}

#[test]
fn the_bytes_are_protobufs() {
    let logs = method("application.ApplicationService/PodLogs").unwrap().reply;
    let entry = json!({"content": "hi", "timeStamp": "1970-01-01T00:05:00Z", "other": 1, "podName": 7});
    assert_eq!(encoded(logs, &entry), b"\x0a\x02hi\x12\x05\x08\xac\x02\x10\x00\x18\x00\x22\x00\x2a\x00");

    let query = method("application.ApplicationService/GetManifests").unwrap().request;
    let packed_and_unknown = b"\x2a\x02\x01\x02\x28\x03\x7d\0\0\0\0\x72\x01x";
    assert_eq!(query.decode(packed_and_unknown).unwrap(), json!({"name": "", "sourcePositions": [1, 2, 3]}));
    assert_eq!(query.decode(b"\x08\x01").unwrap_err().to_string(), "name must not be a number");
    assert_eq!(query.decode(b"\x0a\x05a").unwrap_err().to_string(), "the request is not protobuf, or is cut short");
    assert!(query.decode(&b"\x28\x01".repeat(300_000)).unwrap_err().problem.contains("limit of 250000"));
}

#[test]
fn json_within_protobuf_counts_towards_the_limit_on_values() {
    let spec = method("application.ApplicationService/UpdateSpec").unwrap().reply;
    let source = json!({"helm": {"valuesObject": vec![0; 100_000]}});
    let decode = |count| spec.decode(&encoded(spec, &json!({"sources": vec![&source; count]})));
    assert_eq!(decode(2).unwrap()["sources"][1]["helm"], source["helm"]);
    assert_eq!(decode(3).unwrap_err().to_string(), "sources.helm.valuesObject goes past the limit of 250000 values");
}

#[test]
fn damaged_input_causes_no_panic() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut refused = 0;
    for method in methods() {
        let value = full(Kind::Message(method.request));
        let (bytes, text) = (encoded(method.request, &value), value.to_string().into_bytes());
        let found = route(method.routes[0].verb, method.routes[0].path).unwrap();
        for _ in 0..8 {
            let [bytes, text] = [&bytes, &text].map(|whole| {
                let mut damaged = whole.clone();
                damaged.push(0);
                let place = random.usize(..damaged.len());
                damaged[place] = random.u8(..);
                damaged.truncate(damaged.len() - 1);
                damaged
            });
            refused += usize::from(method.request.decode(&bytes).is_err());
            refused += usize::from(found.request(&String::from_utf8_lossy(&bytes), &text).is_err());
        }
    }
    assert!(refused > 100, "{refused}");
}

#[test]
fn paths_and_queries_fill_fields_by_their_type() {
    let url = "https%3A%2F%2Fgit.example%2Fa+b.git";
    let repository = json!({"repo": "https://git.example/a+b.git", "forceRefresh": true});
    assert_eq!(
        rest("GET", &format!("/api/v1/repositories/{url}/refs?forceRefresh=1&x=y"), ""),
        Ok(("ListRefs", repository))
    );
    assert_eq!(rest("GET", "/api/v1/repositories", ""), Ok(("ListRepositories", json!({}))));
    let cluster = json!({"id": {"type": "name", "value": "a"}});
    assert_eq!(rest("GET", "/api/v1/clusters/a?id.type=name&id.value=b", ""), Ok(("Get", cluster)));
    let list = json!({"projects": ["a", "b"], "limit": 2, "selector": "a in (b)"});
    assert_eq!(
        rest("GET", "/api/v1/applications?projects=a&projects=b&limit=2&selector=a+in+(b)", ""),
        Ok(("List", list))
    );
    assert_eq!(rest("GET", "/api/v1/account/can-i/logs/get/a/b", "").unwrap().1["subresource"], "a/b");
    let logs = rest("GET", "/api/v1/applications/a/logs?sinceTime.seconds=60&sinceTime.nanos=0&tailLines=", "");
    assert_eq!(logs, Ok(("PodLogs", json!({"name": "a", "sinceTime": "1970-01-01T00:01:00Z"}))));

    assert_eq!(rest("DELETE", "/api/v1/applications/a?cascade=no", "").unwrap_err(), "cascade must be true or false");
    assert_eq!(rest("GET", "/api/v1/applications/%ff", "").unwrap_err(), "name is not UTF-8");
    assert_eq!(route("GET", "/api/v1/applications/a/b").unwrap_err(), NoRoute::Path);
    assert_eq!(route("PUT", "/api/v1/session").unwrap_err(), NoRoute::Verb(vec!["POST", "DELETE"]));
}

#[test]
fn bodies_are_checked_and_the_path_outranks_them() {
    let body = r#"{"name": "other", "ID": "3", "prune": null, "applicationName": "other"}"#;
    let request = json!({"name": "a", "id": 3});
    assert_eq!(rest("POST", "/api/v1/applications/a/rollback?prune=true", body), Ok(("Rollback", request)));
    let update = rest("PUT", "/api/v1/applications/a?validate=false&application.spec.project=p", "{}").unwrap().1;
    assert_eq!(update, json!({"application": {"metadata": {"name": "a"}}, "validate": false}));
    assert_eq!(rest("POST", "/api/v1/applications/a/resource", r#""{}""#).unwrap().1["patch"], "{}");
    let upload = rest("POST", "/api/v1/applications/manifestsWithFiles", r#"{"query": {}} {"chunk": {}}"#).unwrap().1;
    assert_eq!(upload, json!([{"query": {}}, {"chunk": {}}]));

    let refusal = |path: &str, body: &str| rest("POST", path, body).unwrap_err();
    for flood in ["{}".repeat(50_001), format!(r#"{{"chunk": {{"a": [{}0]}}}}"#, "0,".repeat(50_000))] {
        let said = refusal("/api/v1/applications/manifestsWithFiles", &flood);
        assert_eq!(said, "the request goes past the limit of 50000 values");
    }
    let flood = format!(r#"{{"a": "\\", "b": [{}0]}}"#, "0,".repeat(250_000));
    assert_eq!(refusal("/api/v1/session", &flood), "the request goes past the limit of 250000 values");
    assert!(rest("POST", "/api/v1/session", &json!({"username": "\",".repeat(250_001)}).to_string()).is_ok());
    let wrong = r#"{"spec": {"sources": [{}, {"path": 12345}]}}"#;
    assert_eq!(refusal("/api/v1/applications", wrong), "application.spec.sources[1].path must be a string");
    assert_eq!(refusal("/api/v1/session", "[]"), "the request must be an object");
    assert!(refusal("/api/v1/session", &"[".repeat(9999)).starts_with("the request has a body that is not JSON"));

    let policy = r#"{"spec": {"syncPolicy": {"automated": {"prune": "{{.prune}}"}}}}"#;
    assert!(refusal("/api/v1/applications", policy).ends_with("prune must be true or false"));
    assert!(rest("POST", "/api/v1/applicationsets", &format!(r#"{{"spec": {{"template": {policy}}}}}"#)).is_ok());
}

#[test]
fn the_openapi_document_is_complete_and_closed() {
    let document = openapi("1", "/cd");
    for reference in document.to_string().split("\"#").skip(1) {
        assert!(document.pointer(reference.split('"').next().unwrap()).is_some(), "{reference:.80}");
    }
    let paths = document["paths"].as_object().unwrap();
    let operations = paths.values().flat_map(|path| path.as_object().unwrap().values());
    let names: BTreeSet<_> = operations.map(|operation| operation["operationId"].as_str().unwrap()).collect();
    let (routes, older_names) = (methods().iter().map(|method| method.routes.len()).sum::<usize>(), 4);
    assert_eq!(names.len(), routes - older_names);
    let parameters = paths["/api/v1/clusters/{id.value}"]["put"]["parameters"].as_array().unwrap();
    assert_eq!(parameters.iter().map(|it| &it["name"]).collect::<Vec<_>>(), ["id.value", "updatedFields", "id.type"]);
    assert_eq!(document["components"]["schemas"]["ResourceNode"]["properties"]["uid"], json!({"type": "string"}));
}
