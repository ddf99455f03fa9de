//! The table, as `table/README.md` describes it. It is parsed at the first call.

use std::sync::LazyLock;

const FILES: [&str; 10] = [
    include_str!("../table/applications.wire"),
    include_str!("../table/application-parts.wire"),
    include_str!("../table/sets.wire"),
    include_str!("../table/projects.wire"),
    include_str!("../table/clusters.wire"),
    include_str!("../table/repositories.wire"),
    include_str!("../table/accounts.wire"),
    include_str!("../table/settings.wire"),
    include_str!("../table/kubernetes.wire"),
    include_str!("../table/tiphys.wire"),
];

static TABLE: LazyLock<Table> =
    LazyLock::new(|| parse().unwrap_or_else(|line| panic!("the table has a fault: {line}")));

type Text = &'static str;

#[derive(Default)]
struct Table {
    methods: Vec<Method>,
    definitions: Vec<Definition>,
}

/// One call of the API.
#[derive(Debug)]
pub struct Method {
    /// Such as `project.ProjectService/Get`.
    pub name: String,
    /// What it takes.
    pub request: Message,
    /// What it gives.
    pub reply: Message,
    /// Whether it takes any number of requests.
    pub client_streams: bool,
    /// Whether it gives any number of replies.
    pub server_streams: bool,
    /// Where REST offers it.
    pub routes: Vec<Route>,
    reads: bool,
}

/// Where REST offers a method.
#[derive(Debug)]
pub struct Route {
    /// The HTTP method.
    pub verb: Text,
    /// The path, with fields in braces.
    pub path: Text,
    /// The field that the body fills, or `*` for all.
    pub body: Option<Text>,
}

/// A type of message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Message(u16);

pub(crate) struct Definition {
    pub name: Text,
    pub is_template: bool,
    pub fields: Vec<Field>,
}

#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub number: u32,
    pub name: Text,
    pub kind: Kind,
    pub count: Count,
    pub presence: Presence,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    String,
    Bool,
    Int32,
    Int64,
    Bytes,
    Time,
    MicroTime,
    Json,
    IntOrString,
    Message(Message),
    Yaml(Message),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Count {
    One,
    List,
    Map,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Presence {
    UnlessZero,
    AsSent,
    Always,
}

/// Every method.
pub fn methods() -> &'static [Method] {
    &TABLE.methods
}

/// The method with this full name.
pub fn method(name: &str) -> Option<&'static Method> {
    methods().iter().find(|method| method.name == name)
}

pub(crate) fn definitions() -> &'static [Definition] {
    &TABLE.definitions
}

impl Method {
    /// Whether it may change something.
    pub fn writes(&self) -> bool {
        !self.reads && self.routes.iter().any(|route| route.verb != "GET")
    }

    /// Whether it gives a list, and takes `limit` and `continue`.
    pub fn pages(&self) -> bool {
        !self.writes() && self.request.field("continue").is_some() && self.reply.field("items").is_some()
    }
}

impl Message {
    pub(crate) fn definition(self) -> &'static Definition {
        &definitions()[usize::from(self.0)]
    }

    /// The field with this JSON name, in any case of letters, as Go reads JSON.
    pub(crate) fn field(self, name: &str) -> Option<&'static Field> {
        self.definition().fields.iter().find_map(|field| match field.inlined() {
            Some(inner) => inner.field(name),
            None => field.name.eq_ignore_ascii_case(name).then_some(field),
        })
    }

    /// The fields as JSON has them.
    pub(crate) fn flat_fields(self) -> Vec<&'static Field> {
        self.definition().flat_fields()
    }
}

impl Definition {
    pub fn flat_fields(&self) -> Vec<&Field> {
        self.fields.iter().flat_map(|field| field.inlined().map_or(vec![field], |inner| inner.flat_fields())).collect()
    }
}

impl Field {
    pub fn inlined(&self) -> Option<Message> {
        match self.kind {
            Kind::Message(inner) if self.name == "..." => Some(inner),
            _ => None,
        }
    }
}

/// The error is the text that cannot be read.
fn parse() -> Result<Table, Text> {
    let lines =
        || FILES.iter().flat_map(|file| file.lines()).filter(|it| !matches!(it.trim().get(..1), None | Some("#")));
    let heading = |line: Text| line.split_once(':').filter(|_| !line.starts_with(' '));
    let names: Vec<_> = lines().filter_map(heading).map(|(name, _)| name.trim_start_matches("template ")).collect();
    let message = |name: &str| Some(Message(names.iter().position(|known| *known == name)?.try_into().ok()?));

    let (mut table, mut service) = (Table::default(), None);
    for line in lines() {
        let mut fields = line;
        if let Some((head, rest)) = heading(line) {
            let name = head.trim_start_matches("template ");
            table.definitions.push(Definition { name, is_template: name != head, fields: Vec::new() });
            (service, fields) = (None, rest);
        }
        match (line.strip_prefix("service "), service) {
            (Some(name), _) => service = Some(name),
            (_, Some(_)) if line.starts_with("    ") => {
                table.methods.last_mut().ok_or(line)?.routes.push(parse_route(line).ok_or(line)?);
            }
            (_, Some(service)) => table.methods.push(parse_method(service, line, message).ok_or(line)?),
            (_, None) => {
                for text in fields.split(',').filter(|text| !text.is_empty()) {
                    table.definitions.last_mut().ok_or(line)?.fields.push(parse_field(text, message).ok_or(text)?);
                }
            }
        }
    }
    Ok(table)
}

fn parse_route(line: Text) -> Option<Route> {
    match line.split_whitespace().collect::<Vec<_>>()[..] {
        [verb, path] => Some(Route { verb, path, body: None }),
        [verb, path, "<-", body] => Some(Route { verb, path, body: Some(body) }),
        _ => None,
    }
}

fn parse_method(service: Text, line: Text, message: impl Fn(&str) -> Option<Message>) -> Option<Method> {
    let (name, signature) = line.trim().split_once(' ')?;
    let (request, reply) = signature.trim_end_matches(" reads").split_once(" -> ")?;
    Some(Method {
        name: format!("{service}/{name}"),
        request: message(request.trim_start_matches("stream "))?,
        reply: message(reply.trim_start_matches("stream "))?,
        client_streams: request.starts_with("stream "),
        server_streams: reply.starts_with("stream "),
        routes: Vec::new(),
        reads: signature.ends_with(" reads"),
    })
}

fn parse_field(text: Text, message: impl Fn(&str) -> Option<Message>) -> Option<Field> {
    let (number, name, written) = match text.split_whitespace().collect::<Vec<_>>()[..] {
        [number, name] => (number, name, "string"),
        [number, name, written] => (number, name, written),
        _ => return None,
    };
    let count = match written.chars().next()? {
        '[' => Count::List,
        '{' => Count::Map,
        _ => Count::One,
    };
    let presence = match written.chars().last()? {
        '?' => Presence::AsSent,
        '!' => Presence::Always,
        _ => Presence::UnlessZero,
    };
    let kind = match written.trim_matches(['[', ']', '{', '}', '?', '!']) {
        "string" => Kind::String,
        "bool" => Kind::Bool,
        "int32" => Kind::Int32,
        "int64" => Kind::Int64,
        "bytes" => Kind::Bytes,
        "time" => Kind::Time,
        "microtime" => Kind::MicroTime,
        "json" => Kind::Json,
        "int-or-string" => Kind::IntOrString,
        other if let Some(inner) = other.strip_prefix("yaml:") => Kind::Yaml(message(inner)?),
        other => Kind::Message(message(other)?),
    };
    Some(Field { number: number.parse().ok()?, name, kind, count, presence })
}
