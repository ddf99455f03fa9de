//! The table as an OpenAPI document.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::table::{Count, Definition, Field, Kind, Method, Route, definitions, methods};

/// The OpenAPI 3 document of a server that answers below the path `root`.
pub fn openapi(version: &str, root: &str) -> Value {
    let (mut paths, mut shapes) = (Map::new(), BTreeMap::new());
    for method in methods() {
        for (index, route) in method.routes.iter().enumerate() {
            // Paths that differ only in the names of their variables count as one, so the first gives the names.
            let shape: Vec<_> = route.path.split('/').map(|part| Some(part).filter(|it| !it.contains('{'))).collect();
            let first = *shapes.entry(shape).or_insert(route);
            let slot =
                &mut paths.entry(first.path.replace("...", "")).or_insert(Value::Null)[route.verb.to_lowercase()];
            if slot.is_null() {
                *slot = operation(method, route, first, index);
            }
        }
    }
    let mut schemas: Map<_, _> = definitions().iter().map(|it| (it.name.into(), object(it))).collect();
    let text = json!({"type": "string"});
    let failure =
        json!({"code": {"type": "integer", "description": "A gRPC status code."}, "message": text, "error": text});
    schemas.insert("Failure".into(), json!({"type": "object", "properties": failure}));
    json!({
        "openapi": "3.0.3",
        "info": {"title": "Tiphys", "version": version},
        "servers": [{"url": if root.is_empty() { "/" } else { root }}],
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    })
}

fn operation(method: &Method, route: &Route, named_by: &Route, index: usize) -> Value {
    let (service, name) = method.name.split_once('/').unwrap_or_default();
    let service = service.rsplit('.').next().unwrap_or_default();
    let content = |schema: Value| json!({"application/json": {"schema": schema}});

    let in_path = route.variables().zip(named_by.variables()).filter_map(|(field, name)| {
        Some(json!({"name": name, "in": "path", "required": true, "schema": method.request.reach(field)?.1.schema()}))
    });
    let in_query = method.request.flat_fields().into_iter().filter(|field| route.leaves_to_query(field.name));
    let in_query = in_query.flat_map(|field| query_parameters(field, field.name.to_owned()));
    let in_query = in_query.filter(|parameter| route.variables().all(|name| parameter["name"] != name));

    let reply = Kind::Message(method.reply).schema();
    let success = match method.server_streams {
        true => json!({
            "description": "One object a line, or server-sent events if text/event-stream is accepted.",
            "content": content(json!({"type": "object", "properties": {"result": reply, "error": {"type": "object"}}})),
        }),
        false => json!({"description": "Success.", "content": content(reply)}),
    };
    let mut operation = json!({
        "operationId": format!("{service}_{name}{}", if index == 0 { String::new() } else { (index + 1).to_string() }),
        "tags": [service],
        "parameters": in_path.chain(in_query).collect::<Value>(),
        "responses": {"200": success, "default": {"description": "Failure.", "content": content(reference("Failure"))}},
    });
    if let Some(body) = route.body {
        let schema = method.request.field(body).map_or_else(|| Kind::Message(method.request).schema(), Field::schema);
        operation["requestBody"] = json!({"content": content(schema)});
    }
    operation
}

fn query_parameters(field: &Field, name: String) -> Vec<Value> {
    match (field.kind, field.count) {
        _ if field.fits_in_query() => vec![json!({"name": name, "in": "query", "schema": field.schema()})],
        (Kind::Message(inner), Count::One) => {
            inner.flat_fields().into_iter().flat_map(|it| query_parameters(it, format!("{name}.{}", it.name))).collect()
        }
        _ => Vec::new(),
    }
}

fn object(definition: &Definition) -> Value {
    let flat = definition.flat_fields().into_iter();
    json!({"type": "object", "properties": flat.map(|field| (field.name, field.schema())).collect::<Value>()})
}

fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

impl Field {
    fn schema(&self) -> Value {
        match self.count {
            Count::One => self.kind.schema(),
            Count::List => json!({"type": "array", "items": self.kind.schema()}),
            Count::Map => json!({"type": "object", "additionalProperties": self.kind.schema()}),
        }
    }
}

impl Kind {
    fn schema(self) -> Value {
        match self {
            Self::String | Self::Yaml(_) => json!({"type": "string"}),
            Self::Bool => json!({"type": "boolean"}),
            Self::Int32 => json!({"type": "integer", "format": "int32"}),
            Self::Int64 => json!({"type": "integer", "format": "int64"}),
            Self::Bytes => json!({"type": "string", "format": "byte"}),
            Self::Time | Self::MicroTime => json!({"type": "string", "format": "date-time"}),
            Self::Json => json!({}),
            Self::IntOrString => json!({"oneOf": [{"type": "integer"}, {"type": "string"}]}),
            Self::Message(message) => reference(message.definition().name),
        }
    }
}
