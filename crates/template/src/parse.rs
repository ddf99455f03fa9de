//! Reads a template's text into a [`Program`].

use std::collections::{HashMap, HashSet};
use std::mem;

use crate::error::{At, Fault};
use crate::functions::Function;
use crate::limits::{deeper, text_fits};
use crate::literal;
use crate::syntax::{Action, Body, Command, Node, Operand, Pipeline, Program, Term};

type Result<T> = std::result::Result<T, Fault>;

const SPACE: [char; 4] = [' ', '\t', '\r', '\n'];

pub fn parse(source: &str) -> Result<Program> {
    text_fits(source.len()).at(0)?;
    let reachable = Some(HashSet::new());
    let mut parser = Parser {
        source,
        rest: source,
        scope: Scope::new(),
        defined: HashMap::new(),
        filled: HashSet::new(),
        reachable,
    };
    match parser.nodes(0)? {
        (nodes, End::Text) => {
            let main = Body { nodes, slots: parser.scope.slots };
            Ok(Program { main, defined: parser.defined, reachable: parser.reachable })
        }
        (_, End::Else(at) | End::Block(at)) => Err(Fault::syntax(at, "there is no open if, with or range here")),
    }
}

/// What ended a run of nodes.
enum End {
    Text,
    Else(usize),
    Block(usize),
}

/// The variables and loops that are open in one body.
struct Scope<'a> {
    visible: HashMap<&'a str, Vec<usize>>,
    declared: Vec<&'a str>,
    slots: usize,
    loops: usize,
}

impl<'a> Scope<'a> {
    /// `$` has the empty name and the first slot.
    fn new() -> Self {
        Self { visible: HashMap::from([("", vec![0])]), declared: Vec::new(), slots: 1, loops: 0 }
    }

    fn declare(&mut self, name: &'a str) -> usize {
        self.visible.entry(name).or_default().push(self.slots);
        self.declared.push(name);
        self.slots += 1;
        self.slots - 1
    }

    fn find(&self, name: &str, at: usize) -> Result<usize> {
        let slot = self.visible.get(name).and_then(|slots| slots.last());
        slot.copied().ok_or_else(|| Fault::syntax(at, format!("the variable ${name} is not declared here")))
    }

    fn forget_after(&mut self, count: usize) {
        for name in self.declared.drain(count..) {
            self.visible.get_mut(name).and_then(Vec::pop);
        }
    }
}

struct Parser<'a> {
    source: &'a str,
    rest: &'a str,
    scope: Scope<'a>,
    defined: HashMap<String, Body>,
    /// The defined templates that are not blank, and so cannot be replaced.
    filled: HashSet<String>,
    reachable: Option<HashSet<String>>,
}

fn in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl<'a> Parser<'a> {
    fn at(&self) -> usize {
        self.source.len() - self.rest.len()
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn skip_space(&mut self) {
        self.rest = self.rest.trim_start_matches(SPACE);
    }

    fn word(&mut self) -> &'a str {
        self.take(self.rest.find(|c| !in_word(c)).unwrap_or(self.rest.len()))
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        self.skip_space();
        self.rest.strip_prefix(keyword).is_some_and(|after| !after.starts_with(in_word)) && self.eat(keyword)
    }

    fn unexpected<T>(&self, wanted: &str) -> Result<T> {
        let found = self.rest.chars().next().map_or_else(|| "the end of the template".into(), |c| format!("{c:?}"));
        Err(Fault::syntax(self.at(), format!("expected {wanted}, found {found}")))
    }

    fn at_close(&self) -> bool {
        self.rest.starts_with("}}") || self.rest.starts_with("-}}") && self.source[..self.at()].ends_with(SPACE)
    }

    fn close(&mut self) -> Result<()> {
        self.skip_space();
        if !self.at_close() {
            return self.unexpected("}}");
        }
        if !self.eat("}}") && self.eat("-}}") {
            self.skip_space();
        }
        Ok(())
    }

    fn nodes(&mut self, depth: usize) -> Result<(Vec<Node>, End)> {
        let mut nodes = Vec::new();
        loop {
            let at = self.at();
            let mut text = self.take(self.rest.find("{{").unwrap_or(self.rest.len()));
            let opens = self.eat("{{");
            if self.rest.strip_prefix('-').is_some_and(|after| after.starts_with(SPACE)) {
                self.take(2);
                text = text.trim_end_matches(SPACE);
            }
            if !text.is_empty() {
                nodes.push(Node { at, action: Action::Text(text.into()) });
            }
            if !opens {
                return Ok((nodes, End::Text));
            }
            self.skip_space();
            let at = self.at();
            if self.eat("/*") {
                let length = self.rest.find("*/").ok_or_else(|| Fault::syntax(at, "this comment is never closed"))?;
                self.take(length + 2);
                self.close()?;
            } else if self.keyword("end") {
                self.close()?;
                return Ok((nodes, End::Block(at)));
            } else if self.keyword("else") {
                return Ok((nodes, End::Else(at)));
            } else if depth == 0 && self.keyword("define") {
                let name = self.name()?;
                self.close()?;
                self.define(name, at, depth)?;
            } else {
                nodes.push(Node { at, action: self.action(at, depth)? });
            }
        }
    }

    fn action(&mut self, at: usize, depth: usize) -> Result<Action> {
        let (start, declared) = (self.rest, self.scope.declared.len());
        let action = match self.word() {
            keyword @ ("if" | "with") => self.choose(keyword, at, deeper(depth).at(at)?)?,
            "range" => self.range(at, deeper(depth).at(at)?)?,
            "define" => return Err(Fault::syntax(at, "define must stand outside every block")),
            keyword @ ("break" | "continue") if self.scope.loops == 0 => {
                return Err(Fault::syntax(at, format!("{keyword} must stand inside a range")));
            }
            "break" => return self.close().map(|()| Action::Break),
            "continue" => return self.close().map(|()| Action::Continue),
            keyword @ ("template" | "block") => {
                let name = self.name()?;
                let data = if self.at_close() { None } else { Some(self.pipeline(1, depth)?) };
                self.close()?;
                if keyword == "block" {
                    self.define(name.clone(), at, depth)?;
                }
                return Ok(Action::Include { name, data });
            }
            _ => {
                self.rest = start;
                return self.closed_pipeline(1, depth).map(Action::Print);
            }
        };
        self.scope.forget_after(declared);
        Ok(action)
    }

    fn choose(&mut self, keyword: &str, at: usize, depth: usize) -> Result<Action> {
        let mut branches = Vec::new();
        loop {
            let test = self.closed_pipeline(1, depth)?;
            let (nodes, end) = self.nodes(depth)?;
            branches.push((test, nodes));
            if !(matches!(end, End::Else(_)) && self.keyword(keyword)) {
                let otherwise = self.otherwise(end, at, depth)?;
                return Ok(Action::Choose { moves_dot: keyword == "with", branches, otherwise });
            }
        }
    }

    fn range(&mut self, at: usize, depth: usize) -> Result<Action> {
        let over = self.closed_pipeline(2, depth)?;
        self.scope.loops += 1;
        let (each, end) = self.nodes(depth)?;
        self.scope.loops -= 1;
        Ok(Action::Range { over, each, otherwise: self.otherwise(end, at, depth)? })
    }

    /// The `else` part, if `end` began one, of the block that starts at `at`.
    fn otherwise(&mut self, end: End, at: usize, depth: usize) -> Result<Vec<Node>> {
        if matches!(end, End::Else(_)) {
            self.close()?;
            return ended(self.nodes(depth)?, at);
        }
        ended((Vec::new(), end), at)
    }

    fn name(&mut self) -> Result<String> {
        self.skip_space();
        if !self.rest.starts_with(['"', '`']) {
            return self.unexpected("a template's name in quotes");
        }
        let name = self.quoted()?;
        self.skip_space();
        Ok(name)
    }

    fn define(&mut self, name: String, at: usize, depth: usize) -> Result<()> {
        let outer = mem::replace(&mut self.scope, Scope::new());
        let nodes = ended(self.nodes(deeper(depth).at(at)?)?, at)?;
        let body = Body { nodes, slots: mem::replace(&mut self.scope, outer).slots };
        let blank = body.nodes.iter().all(|node| matches!(&node.action, Action::Text(text) if text.trim().is_empty()));
        if !self.filled.contains(&name) {
            self.filled.extend((!blank).then(|| name.clone()));
            self.defined.insert(name, body);
        } else if !blank {
            return Err(Fault::syntax(at, format!("the template {name:?} is defined twice")));
        }
        Ok(())
    }

    fn closed_pipeline(&mut self, most_variables: usize, depth: usize) -> Result<Pipeline> {
        let pipeline = self.pipeline(most_variables, depth)?;
        self.close()?;
        Ok(pipeline)
    }

    /// The names before `:=` or `=`, and whether it was `:=`.
    fn targets(&mut self, most: usize) -> (Vec<&'a str>, bool) {
        let (start, mut names) = (self.rest, Vec::new());
        while names.len() < most && self.eat("$") {
            names.push(self.word());
            self.skip_space();
            let declares = self.eat(":=");
            if declares || self.eat("=") {
                return (names, declares);
            }
            if !self.eat(",") {
                break;
            }
            self.skip_space();
        }
        self.rest = start;
        (Vec::new(), false)
    }

    fn pipeline(&mut self, most_variables: usize, depth: usize) -> Result<Pipeline> {
        self.skip_space();
        let at = self.at();
        let (names, declares) = self.targets(most_variables);
        let mut commands = vec![self.command(depth)?];
        while self.eat("|") {
            self.skip_space();
            if !self.at_close() && !self.rest.starts_with(')') {
                commands.push(self.command(depth)?);
            }
        }
        let slot = |name| if declares { Ok(self.scope.declare(name)) } else { self.scope.find(name, at) };
        Ok(Pipeline { assigns: names.into_iter().map(slot).collect::<Result<_>>()?, commands })
    }

    fn command(&mut self, depth: usize) -> Result<Command> {
        self.skip_space();
        let mut command = Command { head: self.operand(depth)?, arguments: Vec::new() };
        loop {
            let spaced = self.rest.starts_with(SPACE);
            self.skip_space();
            if self.at_close() || self.rest.is_empty() || self.rest.starts_with(['|', ')']) {
                return Ok(command);
            } else if spaced {
                command.arguments.push(self.operand(depth)?);
            } else if self.rest.starts_with(['-', '/']) {
                let hint = "a name cannot hold - or /; read such a key with index, as in (index . \"my-key\")";
                return Err(Fault::syntax(self.at(), hint));
            } else {
                return self.unexpected("a space or }}");
            }
        }
    }

    fn at_field(&self) -> bool {
        self.rest.strip_prefix('.').is_some_and(|name| name.starts_with(|c: char| in_word(c) && !c.is_ascii_digit()))
    }

    fn operand(&mut self, depth: usize) -> Result<Operand> {
        let at = self.at();
        let term = self.term(depth)?;
        let mut fields = Vec::new();
        while self.at_field() && self.eat(".") {
            fields.push(self.word().to_owned());
        }
        if matches!(term, Term::Dot | Term::Variable(0)) {
            match (&mut self.reachable, fields.first()) {
                (Some(keys), Some(key)) => drop(keys.insert(key.clone())),
                _ => self.reachable = None,
            }
        }
        Ok(Operand { at, term, fields })
    }

    fn term(&mut self, depth: usize) -> Result<Term> {
        let at = self.at();
        Ok(match self.rest.as_bytes() {
            _ if self.at_field() => Term::Dot,
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] | [b'+' | b'-', b'0'..=b'9' | b'.', ..] => {
                let (number, length) =
                    literal::number(self.rest).ok_or_else(|| Fault::syntax(at, "this is not a 64-bit number"))?;
                self.take(length);
                number
            }
            [b'"' | b'`', ..] => Term::Text(self.quoted()?),
            [b'\'', ..] => match self.quoted()?.parse::<char>() {
                Ok(c) => Term::Int(c as i64),
                Err(_) => return Err(Fault::syntax(at, "single quotes hold one character; put text in double quotes")),
            },
            _ if !self.rest.starts_with("..") && self.eat(".") => Term::Dot,
            _ if self.eat("$") => {
                let name = self.word();
                Term::Variable(self.scope.find(name, at)?)
            }
            _ if self.eat("(") => {
                let group = self.pipeline(1, deeper(depth).at(at)?)?;
                if !self.eat(")") {
                    return self.unexpected(")");
                }
                Term::Group(group)
            }
            _ => match self.word() {
                "" => return self.unexpected("a value"),
                "nil" => Term::Nil,
                word @ ("true" | "false") => Term::Bool(word == "true"),
                name => Term::Function(Function::find(name).at(at)?),
            },
        })
    }

    fn quoted(&mut self) -> Result<String> {
        let (text, length) = literal::quoted(self.rest).map_err(|problem| Fault::syntax(self.at(), problem))?;
        self.take(length);
        Ok(text)
    }
}

fn ended((nodes, end): (Vec<Node>, End), start: usize) -> Result<Vec<Node>> {
    match end {
        End::Block(_) => Ok(nodes),
        End::Else(at) => Err(Fault::syntax(at, "expected {{end}}, found {{else}}")),
        End::Text => Err(Fault::syntax(start, "this block has no {{end}}")),
    }
}
