//! Reads an expression into a tree. Runs of operators and of fields are lists, so only brackets and `|` nest.

use serde_json::Value as Json;

use super::builtins::Builtin;
use super::tokens::{Token, tokens};
use crate::error::{At, Fault};
use crate::limits::{deeper, text_fits};

type Result<T> = std::result::Result<T, Fault>;

/// The operators between two values, and how tightly they bind.
const BINARY: [(&str, u16); 8] = [
    ("or ||", 10),
    ("and &&", 15),
    ("== != < > <= >= in matches contains startsWith endsWith", 20),
    ("..", 25),
    ("+ -", 30),
    ("* / %", 60),
    ("** ^", POWER),
    ("??", 500),
];
const POWER: u16 = 100;
const NOT: u16 = 50;
const SIGN: u16 = 90;

#[derive(Debug)]
pub struct Node {
    pub at: usize,
    pub kind: Kind,
}

#[derive(Debug)]
pub enum Kind {
    Literal(Json),
    Variable(String),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
    Not(Box<Node>),
    Negative(Box<Node>),
    /// Worked from left to right.
    Operations(Box<Node>, Vec<Operation>),
    Path(Box<Node>, Vec<Step>),
    Call(Builtin, Vec<Node>),
    /// Without its second part, the test is also the result.
    Choice(Box<(Node, Option<Node>, Node)>),
    Let(String, Box<(Node, Node)>),
}

#[derive(Debug)]
pub struct Operation {
    pub at: usize,
    pub operator: &'static str,
    pub negated: bool,
    pub right: Node,
}

#[derive(Debug)]
pub struct Step {
    pub at: usize,
    /// After `?.`: nil ends the whole path.
    pub optional: bool,
    pub reach: Reach,
}

#[derive(Debug)]
pub enum Reach {
    Member(Node),
    Slice(Option<Node>, Option<Node>),
    Method(String, Vec<Node>),
}

/// The tree, and whether it reads the clock.
pub fn parse(source: &str) -> Result<(Node, bool)> {
    text_fits(source.len()).at(0)?;
    let mut parser = Parser { tokens: tokens(source)?, predicates: 0, pipes: 0 };
    let reads_clock = parser.tokens.iter().any(|(_, token)| matches!(token, Token::Word("now" | "Now")));
    let root = parser.whole(0)?;
    match parser.peek(0) {
        Token::End => Ok((root, reads_clock)),
        Token::Sign("=") => Err(Fault::syntax(parser.at(), "write == to compare")),
        _ => parser.unexpected("an operator"),
    }
}

struct Parser<'a> {
    tokens: Vec<(usize, Token<'a>)>,
    /// How many predicates are open.
    predicates: usize,
    /// The most calls that `|` has put around any one value of the part that is being read.
    pipes: usize,
}

impl<'a> Parser<'a> {
    fn at(&self) -> usize {
        self.tokens.last().map_or(0, |(at, _)| *at)
    }

    fn peek(&self, ahead: usize) -> &Token<'a> {
        self.tokens.iter().rev().nth(ahead).map_or(&Token::End, |(_, token)| token)
    }

    fn is(&self, ahead: usize, text: &str) -> bool {
        matches!(self.peek(ahead), Token::Sign(found) | Token::Word(found) if *found == text)
    }

    fn eat(&mut self, text: &str) -> bool {
        self.is(0, text) && self.tokens.pop().is_some()
    }

    fn expect(&mut self, sign: &str) -> Result<()> {
        if self.eat(sign) { Ok(()) } else { self.unexpected(sign) }
    }

    fn unexpected<T>(&self, wanted: &str) -> Result<T> {
        let found = match self.peek(0) {
            Token::End => "the end of the expression",
            Token::Sign(text) | Token::Word(text) => text,
            Token::Text(_) => "a string",
            Token::Int(_) | Token::Float(_) => "a number",
        };
        Err(Fault::syntax(self.at(), format!("expected {wanted}, found {found:.40}")))
    }

    fn name(&mut self) -> Result<&'a str> {
        let &Token::Word(name) = self.peek(0) else { return self.unexpected("a name") };
        self.tokens.pop();
        Ok(name)
    }

    fn whole(&mut self, depth: usize) -> Result<Node> {
        let at = self.at();
        let depth = deeper(depth).at(at)?;
        if self.is(2, "=") && self.eat("let") {
            let name = self.name()?.to_owned();
            self.expect("=")?;
            let value = self.whole(depth)?;
            self.expect(";")?;
            return Ok(Node { at, kind: Kind::Let(name, Box::new((value, self.whole(depth)?))) });
        }
        if self.eat("if") {
            let (test, then) = (self.whole(depth)?, self.braced(depth)?);
            self.expect("else")?;
            let otherwise = if self.is(0, "if") { self.whole(depth)? } else { self.braced(depth)? };
            return Ok(Node { at, kind: Kind::Choice(Box::new((test, Some(then), otherwise))) });
        }
        let pipes_before = std::mem::take(&mut self.pipes);
        let mut node = self.operations(0, depth)?;
        while self.eat("|") {
            self.pipes = deeper(self.pipes).at(at)?;
            let (at, name) = (self.at(), self.name()?);
            node = self.call(at, name, vec![node], depth)?;
        }
        self.pipes = self.pipes.max(pipes_before);
        if !self.eat("?") {
            return Ok(node);
        }
        let then = if self.is(0, ":") { None } else { Some(self.whole(depth)?) };
        self.expect(":")?;
        Ok(Node { at, kind: Kind::Choice(Box::new((node, then, self.whole(depth)?))) })
    }

    fn braced(&mut self, depth: usize) -> Result<Node> {
        self.expect("{")?;
        let node = self.whole(depth)?;
        self.expect("}").map(|()| node)
    }

    /// A value and the operators after it that bind at least as tightly as `least`.
    fn operations(&mut self, least: u16, depth: usize) -> Result<Node> {
        let (first, mut rest) = (self.unary(depth)?, Vec::new());
        loop {
            let (at, negated) = (self.at(), self.is(0, "not"));
            let mut all = BINARY.iter().flat_map(|(names, binds)| names.split(' ').map(move |name| (name, *binds)));
            let next = all.find(|(name, binds)| *binds >= least && self.is(usize::from(negated), name));
            let Some((operator, binds)) = next else { break };
            self.tokens.truncate(self.tokens.len() - 1 - usize::from(negated));
            let right = self.operations(binds + u16::from(binds != POWER), deeper(depth).at(at)?)?;
            rest.push(Operation { at, operator, negated, right });
        }
        Ok(if rest.is_empty() { first } else { Node { at: first.at, kind: Kind::Operations(first.into(), rest) } })
    }

    fn unary(&mut self, depth: usize) -> Result<Node> {
        let at = self.at();
        let kind = if self.eat("not") || self.eat("!") {
            Kind::Not(self.operations(NOT, deeper(depth).at(at)?)?.into())
        } else if self.eat("-") {
            Kind::Negative(self.operations(SIGN, deeper(depth).at(at)?)?.into())
        } else {
            self.eat("+");
            let (start, steps) = (self.value(depth)?, self.steps(depth)?);
            if steps.is_empty() {
                return Ok(start);
            }
            Kind::Path(start.into(), steps)
        };
        Ok(Node { at, kind })
    }

    fn value(&mut self, depth: usize) -> Result<Node> {
        let at = self.at();
        let kind = match self.peek(0).clone() {
            // In a predicate, `.name` is short for `#.name`.
            Token::Sign(".") if self.predicates > 0 => return Ok(Node { at, kind: Kind::Variable("#".into()) }),
            Token::Sign("(") => {
                self.tokens.pop();
                let inner = self.whole(depth)?;
                return self.expect(")").map(|()| inner);
            }
            Token::Sign("[") => {
                return Ok(Node { at, kind: Kind::List(self.listed("[", "]", |parser, _| parser.whole(depth))?) });
            }
            Token::Sign("{") => {
                return Ok(Node { at, kind: Kind::Map(self.listed("{", "}", |parser, _| parser.entry(depth))?) });
            }
            Token::Word(name) if self.is(1, "(") => {
                self.tokens.pop();
                return self.call(at, name, Vec::new(), depth);
            }
            Token::Word(name) if name.starts_with('#') && self.predicates == 0 => {
                return Err(Fault::syntax(at, "# stands only in a predicate; a comment begins with //"));
            }
            Token::Word("nil") => Kind::Literal(Json::Null),
            Token::Word(word @ ("true" | "false")) => Kind::Literal((word == "true").into()),
            Token::Word(name) => Kind::Variable(name.into()),
            Token::Int(number) => Kind::Literal(number.into()),
            Token::Float(number) => Kind::Literal(number.into()),
            Token::Text(text) => Kind::Literal(text.into()),
            Token::Sign(_) | Token::End => return self.unexpected("a value"),
        };
        self.tokens.pop();
        Ok(Node { at, kind })
    }

    fn entry(&mut self, depth: usize) -> Result<(Node, Node)> {
        let key = match self.peek(0) {
            Token::Word(_) => self.key()?,
            _ => self.value(deeper(depth).at(self.at())?)?,
        };
        self.expect(":")?;
        Ok((key, self.whole(depth)?))
    }

    fn key(&mut self) -> Result<Node> {
        Ok(Node { at: self.at(), kind: Kind::Literal(self.name()?.into()) })
    }

    /// Items between brackets, separated by commas. `item` is told how many came before.
    fn listed<T>(&mut self, open: &str, close: &str, item: impl Fn(&mut Self, usize) -> Result<T>) -> Result<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self, items.len())?);
            if !self.eat(",") {
                return self.expect(close).map(|()| items);
            }
        }
        Ok(items)
    }

    fn call(&mut self, at: usize, name: &str, mut arguments: Vec<Node>, depth: usize) -> Result<Node> {
        let unknown = || Fault::syntax(at, format!("there is no function {name:.40}"));
        let (builtin, piped) = (Builtin::find(name).ok_or_else(unknown)?, arguments.len());
        arguments.extend(self.listed("(", ")", |parser, place| {
            if !(matches!(builtin, Builtin::Each(_)) && piped + place == 1) {
                return parser.whole(depth);
            }
            parser.predicates += 1;
            let predicate = if parser.is(0, "{") { parser.braced(depth) } else { parser.whole(depth) };
            parser.predicates -= 1;
            predicate
        })?);
        Ok(Node { at, kind: Kind::Call(builtin, arguments) })
    }

    fn steps(&mut self, depth: usize) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        loop {
            let (at, optional) = (self.at(), self.eat("?."));
            let reach = if self.eat("[") {
                let reach = self.subscript(depth)?;
                self.expect("]").map(|()| reach)?
            } else if !optional && !self.eat(".") {
                return Ok(steps);
            } else if self.is(1, "(") {
                Reach::Method(self.name()?.into(), self.listed("(", ")", |parser, _| parser.whole(depth))?)
            } else {
                Reach::Member(self.key()?)
            };
            steps.push(Step { at, optional, reach });
        }
    }

    fn subscript(&mut self, depth: usize) -> Result<Reach> {
        let from = if self.is(0, ":") { None } else { Some(self.whole(depth)?) };
        match (from, self.eat(":")) {
            (Some(index), false) => Ok(Reach::Member(index)),
            (from, _) => Ok(Reach::Slice(from, if self.is(0, "]") { None } else { Some(self.whole(depth)?) })),
        }
    }
}
