//! An HTTP request to a method and its message.

use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use tiphys_object::Fields;

use crate::Malformed;
use crate::limits::{MOST_UPLOAD_VALUES, MOST_VALUES, values_fit, values_in};
use crate::table::{Count, Field, Kind, Message, Method, Route, methods};

/// A route that fits a path.
#[derive(Debug)]
pub struct Found<'a> {
    /// Its method.
    pub method: &'static Method,
    route: &'static Route,
    /// Each field of the path, with its segment still escaped.
    bound: Vec<(&'static str, &'a str)>,
}

/// Why no route fits.
#[derive(Debug, PartialEq, Eq)]
pub enum NoRoute {
    /// There is no such path.
    Path,
    /// The path takes only these verbs.
    Verb(Vec<&'static str>),
}

/// Finds the route of a path that is still escaped, so that a segment can hold a URL.
pub fn route<'a>(verb: &str, path: &'a str) -> Result<Found<'a>, NoRoute> {
    let mut verbs = Vec::new();
    for (method, route) in methods().iter().flat_map(|method| method.routes.iter().map(move |route| (method, route))) {
        match route.fit(path) {
            Some(bound) if route.verb == verb => return Ok(Found { method, route, bound }),
            Some(_) if !verbs.contains(&route.verb) => verbs.push(route.verb),
            _ => {}
        }
    }
    Err(if verbs.is_empty() { NoRoute::Path } else { NoRoute::Verb(verbs) })
}

impl Route {
    fn fit<'a>(&self, path: &'a str) -> Option<Vec<(&'static str, &'a str)>> {
        let (mut left, mut bound) = (Some(path), Vec::new());
        for part in self.path.split('/') {
            if let Some(name) = variable(part).filter(|_| part.ends_with("...}")) {
                bound.push((name, left.take().unwrap_or_default()));
                continue;
            }
            let mut pieces = left?.splitn(2, '/');
            let segment = pieces.next()?;
            left = pieces.next();
            match variable(part) {
                Some(name) => bound.push((name, segment)),
                None if part == segment => {}
                None => return None,
            }
        }
        left.is_none().then_some(bound)
    }

    /// The fields that the path fills.
    pub(crate) fn variables(&self) -> impl Iterator<Item = &'static str> {
        self.path.split('/').filter_map(variable)
    }

    /// Whether a query may set this field of the request, or what lies within it.
    pub(crate) fn leaves_to_query(&self, field: &str) -> bool {
        self.body.is_none_or(|body| body != "*" && body != field)
    }
}

fn variable(part: &str) -> Option<&str> {
    Some(part.strip_prefix('{')?.trim_end_matches(['}', '.']))
}

impl Found<'_> {
    /// The request's message, or the list of them if the client streams. The path outranks the body and the query.
    pub fn request(&self, query: &str, body: &[u8]) -> Result<Value, Malformed> {
        let unreadable = |error| Malformed::new(format!("has a body that is not JSON: {error}"));
        let most = if self.method.client_streams { MOST_UPLOAD_VALUES } else { MOST_VALUES };
        values_fit(values_in(body), most)?;
        if self.method.client_streams {
            let messages = serde_json::Deserializer::from_slice(body).into_iter();
            return messages.map(|message| self.complete(message.map_err(unreadable)?, "")).collect();
        }
        let request = match self.route.body.filter(|_| !body.trim_ascii().is_empty()) {
            None => json!({}),
            Some("*") => serde_json::from_slice::<Option<Value>>(body).map_err(unreadable)?.unwrap_or(json!({})),
            Some(field) => Value::from_iter([(field, serde_json::from_slice::<Value>(body).map_err(unreadable)?)]),
        };
        self.complete(request, query)
    }

    fn complete(&self, mut request: Value, query: &str) -> Result<Value, Malformed> {
        let message = self.method.request;
        Kind::Message(message).check(&mut request, false)?;
        // Handlers are shared, and would take another method's field for this one's.
        if let Some(fields) = request.as_object_mut() {
            fields.retain(|name, _| message.field(name).is_some());
        }
        for (name, text) in url::form_urlencoded::parse(query.as_bytes()) {
            // Argo CD's own clients write a time as its protobuf fields.
            let name = name.trim_end_matches(".seconds");
            if let Some((path, field)) = message.reach(name).filter(|(path, _)| self.route.leaves_to_query(path[0])) {
                field.bind(&path, &text, &mut request).map_err(|error| error.within(name))?;
            }
        }
        for (name, segment) in &self.bound {
            let text = percent_decode_str(segment).decode_utf8();
            let text = text.map_err(|_| Malformed::new("is not UTF-8").within(name))?;
            if let Some((path, field)) = message.reach(name) {
                request.pull(&path);
                field.bind(&path, &text, &mut request).map_err(|error| error.within(name))?;
            }
        }
        Ok(request)
    }
}

impl Message {
    /// The field with a name such as `id.value`, and the way to it.
    pub(crate) fn reach(self, name: &str) -> Option<(Vec<&'static str>, &'static Field)> {
        let mut names = name.split('.');
        let mut field = self.field(names.next()?)?;
        let mut path = vec![field.name];
        for name in names {
            let (Kind::Message(inner), Count::One) = (field.kind, field.count) else { return None };
            field = inner.field(name)?;
            path.push(field.name);
        }
        Some((path, field))
    }
}

impl Field {
    pub(crate) fn fits_in_query(&self) -> bool {
        self.count != Count::Map && !matches!(self.kind, Kind::Message(_))
    }

    /// Of several values for a field that holds one, the first counts.
    fn bind(&self, path: &[&str], text: &str, request: &mut Value) -> Result<(), Malformed> {
        let mut value = match (self.kind, text) {
            (kind, "") if kind != Kind::String => return Ok(()),
            _ if !self.fits_in_query() => return Err(Malformed::new("cannot be given in a query")),
            (Kind::Bool, "1" | "t" | "T" | "true" | "True" | "TRUE") => true.into(),
            (Kind::Bool, "0" | "f" | "F" | "false" | "False" | "FALSE") => false.into(),
            (Kind::Time, _) if let Ok(Ok(time)) = text.parse().map(Timestamp::from_second) => time.to_string().into(),
            _ => text.into(),
        };
        self.kind.check(&mut value, false)?;
        let value = match (self.count, request.pull(path)) {
            (Count::List, Some(Value::Array(mut items))) => {
                items.push(value);
                items.into()
            }
            (Count::List, _) => vec![value].into(),
            (_, earlier) => earlier.unwrap_or(value),
        };
        request.put(path, value);
        Ok(())
    }
}
