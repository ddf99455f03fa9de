//! Works out the value of a tree.

use serde_json::Value as Json;

use super::builtins::Builtin;
use super::operators::{self, truth};
use super::parse::{Kind, Node, Operation, Reach, Step};
use crate::Cause;
use crate::context::Context;
use crate::error::{At, Fault};
use crate::functions::{self, helpers};
use crate::value::Value;

type Result<T, E = Fault> = std::result::Result<T, E>;

pub fn run(root: &Node, data: &Json, context: &Context) -> Result<Value> {
    Machine { context, data, bound: Vec::new() }.value(root)
}

/// A part of the data is copied only when something other than a field is asked of it.
#[derive(Clone)]
enum Held<'a> {
    Data(&'a Json),
    Made(Value),
}

impl Held<'_> {
    fn is_nil(&self) -> bool {
        matches!(self, Self::Data(Json::Null) | Self::Made(Value::Nil))
    }
}

struct Machine<'a> {
    context: &'a Context,
    data: &'a Json,
    /// The variables of `let` and of predicates, the innermost last.
    bound: Vec<(&'a str, Held<'a>)>,
}

impl<'a> Machine<'a> {
    fn value(&mut self, node: &'a Node) -> Result<Value> {
        let held = self.held(node)?;
        self.own(held).at(node.at)
    }

    fn values(&mut self, nodes: &'a [Node]) -> Result<Vec<Value>> {
        nodes.iter().map(|node| self.value(node)).collect()
    }

    fn own(&self, held: Held<'_>) -> Result<Value, Cause> {
        match held {
            Held::Data(json) => self.context.import(json, 0),
            Held::Made(value) => Ok(value),
        }
    }

    fn held(&mut self, Node { at, kind }: &'a Node) -> Result<Held<'a>> {
        let (at, context) = (*at, self.context);
        context.budget.step().at(at)?;
        let made = match kind {
            Kind::Literal(json) => return Ok(Held::Data(json)),
            Kind::Variable(name) => return self.variable(name).at(at),
            Kind::List(items) => context.list(self.values(items)?),
            Kind::Map(entries) => {
                let mut entry = |(key, item): &'a (Node, Node)| Ok((self.value(key)?, self.value(item)?));
                let entries = entries.iter().map(&mut entry).collect::<Result<Vec<_>>>()?;
                context.dict(entries.into_iter().map(|(key, item)| Ok((context.show(&key)?, item))))
            }
            Kind::Not(inner) => truth(&self.value(inner)?).map(|flag| Value::Bool(!flag)),
            Kind::Negative(inner) => operators::apply(context, "*", &Value::Int(-1), &self.value(inner)?),
            Kind::Operations(first, rest) => {
                let first = self.held(first)?;
                return rest.iter().try_fold(first, |left, operation| self.operate(left, operation));
            }
            Kind::Path(start, steps) => return self.path(start, steps),
            Kind::Call(Builtin::Each(name), arguments) => return self.each(at, name, arguments).map(Held::Made),
            Kind::Call(Builtin::Plain(function), arguments) => function.call(context, &self.values(arguments)?),
            Kind::Choice(parts) => {
                let (test, then, otherwise) = &**parts;
                let value = self.value(test)?;
                return match then {
                    None if value.is_true() => Ok(Held::Made(value)),
                    Some(then) if truth(&value).at(at)? => self.held(then),
                    _ => self.held(otherwise),
                };
            }
            Kind::Let(name, parts) => {
                let value = self.held(&parts.0)?;
                return self.within([(name, value)], &parts.1);
            }
        };
        made.map(Held::Made).at(at)
    }

    fn within<const N: usize>(&mut self, variables: [(&'a str, Held<'a>); N], body: &'a Node) -> Result<Held<'a>> {
        self.bound.extend(variables);
        let result = self.held(body);
        self.bound.truncate(self.bound.len() - N);
        result
    }

    fn variable(&self, name: &str) -> Result<Held<'a>, Cause> {
        self.context.spend(name.len() * (1 + self.bound.len()))?;
        let bound = self.bound.iter().rfind(|(known, _)| *known == name).map(|(_, held)| held.clone());
        match bound.or_else(|| self.data.get(name).or((name == "$env").then_some(self.data)).map(Held::Data)) {
            Some(held) => Ok(held),
            None => helpers::package(self.context, name).map(Held::Made),
        }
    }

    fn operate(&mut self, left: Held<'a>, operation: &'a Operation) -> Result<Held<'a>> {
        let Operation { at, operator, negated, ref right } = *operation;
        let result = match operator {
            "??" => return if left.is_nil() { self.held(right) } else { Ok(left) },
            "and" | "&&" | "or" | "||" => {
                let left = self.own(left).and_then(|left| truth(&left)).at(at)?;
                let decides = left == matches!(operator, "or" | "||");
                Value::Bool(if decides { left } else { truth(&self.value(right)?).at(at)? })
            }
            _ => match self.held(right)? {
                right if matches!(operator, "==" | "!=") && (left.is_nil() || right.is_nil()) => {
                    Value::Bool((left.is_nil() == right.is_nil()) == (operator == "=="))
                }
                right => {
                    let (left, right) = (self.own(left).at(at)?, self.own(right).at(at)?);
                    operators::apply(self.context, operator, &left, &right).at(at)?
                }
            },
        };
        Ok(Held::Made(if negated { Value::Bool(!truth(&result).at(at)?) } else { result }))
    }

    fn path(&mut self, start: &'a Node, steps: &'a [Step]) -> Result<Held<'a>> {
        let mut held = self.held(start)?;
        for &Step { at, optional, ref reach } in steps {
            if optional && held.is_nil() {
                break;
            }
            held = match reach {
                Reach::Member(key) => match (held, self.value(key)?) {
                    (Held::Data(map @ Json::Object(_)), Value::Text(key)) => Held::Data(&map[&*key]),
                    (held, key) => {
                        Held::Made(self.own(held).and_then(|it| operators::member(self.context, &it, &key)).at(at)?)
                    }
                },
                Reach::Slice(from, to) => {
                    let [from, to] = [from, to].map(|end| end.as_ref().map(|end| self.value(end)).transpose());
                    Held::Made(operators::slice(self.context, &self.own(held).at(at)?, from?, to?).at(at)?)
                }
                Reach::Method(name, arguments) => {
                    let (receiver, arguments) = (self.own(held).at(at)?, self.values(arguments)?);
                    let result = match operators::member(self.context, &receiver, &name.as_str().into()) {
                        Ok(Value::Function(function)) => function.call(self.context, &arguments),
                        Err(cause @ (Cause::Absent(_) | Cause::Limit(_))) => Err(cause),
                        _ => functions::call_method(self.context, &receiver, name, &arguments),
                    };
                    Held::Made(result.at(at)?)
                }
            };
        }
        Ok(held)
    }

    /// A function that asks a predicate about each item of a list.
    fn each(&mut self, at: usize, name: &str, arguments: &'a [Node]) -> Result<Value> {
        let (list, predicate) = match arguments {
            [list, predicate] => (list, Some(predicate)),
            [list] if matches!(name, "count" | "sum") => (list, None),
            _ => return Err(Fault::syntax(at, format!("{name} takes a list and a predicate"))),
        };
        let items: Vec<Held<'a>> = match self.held(list)? {
            Held::Data(Json::Array(items)) => items.iter().map(Held::Data).collect(),
            Held::Made(Value::List(list)) => list.items.iter().cloned().map(Held::Made).collect(),
            held if held.is_nil() => return Err(Fault(at, Cause::Absent("the items".into()))),
            _ => return Err(Fault(at, Cause::Value(format!("the first argument of {name} must be a list")))),
        };
        self.context.spend(items.len() * crate::context::ITEM_COST).at(at)?;
        let mut kept = Vec::new();
        for (place, item) in (0..).map(Value::Int).zip(items) {
            let variables = [("#", item.clone()), ("#index", Held::Made(place.clone()))];
            let answer = predicate.map_or(Ok(item.clone()), |predicate| self.within(variables, predicate))?;
            let answer = self.own(answer).at(at)?;
            if matches!(name, "map" | "sum") {
                kept.push(answer);
                continue;
            }
            match (name, truth(&answer).at(at)?) {
                ("all", false) | ("none", true) => return Ok(false.into()),
                ("any", true) => return Ok(true.into()),
                ("find", true) => return self.own(item).at(at),
                ("findIndex", true) => return Ok(place),
                ("filter" | "findLast", true) => kept.push(self.own(item).at(at)?),
                (_, true) => kept.push(place),
                (_, false) => {}
            }
        }
        let result = match name {
            "all" | "none" | "any" => Ok((name != "any").into()),
            "one" => Ok((kept.len() == 1).into()),
            "count" => Ok((kept.len() as i64).into()),
            "sum" => kept.iter().try_fold(Value::Int(0), |sum, item| operators::apply(self.context, "+", &sum, item)),
            "map" | "filter" => self.context.list(kept),
            _ => Ok(kept.pop().unwrap_or_default()),
        };
        result.at(at)
    }
}
