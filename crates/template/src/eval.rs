//! Runs a [`Program`].

use crate::context::{Context, ITEM_COST, Text};
use crate::error::{At, Fault, refuse};
use crate::escape::Escaper;
use crate::functions;
use crate::limits::deeper;
use crate::syntax::{Action, Body, Command, Node, Operand, Pipeline, Program, Term};
use crate::value::Value;
use crate::{Cause, Format, MissingKey};

type Result<T, E = Fault> = std::result::Result<T, E>;

pub fn run(program: &Program, data: &serde_json::Value, context: &Context, format: Format) -> Result<String> {
    let data = context.data(data, program.reachable.as_ref()).at(0)?;
    let (output, escaper) = (context.text(), Escaper::new(format));
    let mut machine = Machine { program, context, output, variables: Vec::new(), escaper, prepared: false };
    machine.body(&program.main, data, 0)?;
    Ok(machine.output.built)
}

#[derive(PartialEq)]
enum Flow {
    Next,
    Break,
    Continue,
}

struct Machine<'a> {
    program: &'a Program,
    context: &'a Context,
    output: Text<'a>,
    /// Each with whether it is `prepared`.
    variables: Vec<(Value, bool)>,
    escaper: Escaper,
    /// The template did some escaping of its own on the way to the value that is being worked out.
    prepared: bool,
}

impl Machine<'_> {
    fn body(&mut self, body: &Body, dot: Value, depth: usize) -> Result<()> {
        let outer = std::mem::replace(&mut self.variables, vec![(Value::Nil, false); body.slots]);
        self.variables[0].0 = dot.clone();
        self.nodes(&body.nodes, &dot, depth)?;
        self.variables = outer;
        Ok(())
    }

    fn nodes(&mut self, nodes: &[Node], dot: &Value, depth: usize) -> Result<Flow> {
        for node in nodes {
            self.context.budget.step().at(node.at)?;
            let flow = self.node(node, dot, depth)?;
            if flow != Flow::Next {
                return Ok(flow);
            }
        }
        Ok(Flow::Next)
    }

    fn node(&mut self, &Node { at, ref action }: &Node, dot: &Value, depth: usize) -> Result<Flow> {
        self.prepared = false;
        match action {
            Action::Text(text) => self.output.push(text).at(at)?,
            Action::Print(pipeline) => match self.pipeline(pipeline, dot, depth)? {
                _ if !pipeline.assigns.is_empty() => {}
                value => self.print(&value).at(at)?,
            },
            Action::Choose { moves_dot, branches, otherwise } => {
                let depth = deeper(depth).at(at)?;
                for (test, nodes) in branches {
                    let value = self.pipeline(test, dot, depth)?;
                    if value.is_true() {
                        return self.nodes(nodes, if *moves_dot { &value } else { dot }, depth);
                    }
                }
                return self.nodes(otherwise, dot, depth);
            }
            Action::Range { over, each, otherwise } => {
                let depth = deeper(depth).at(at)?;
                let value = self.pipeline(over, dot, depth)?;
                let mut turns = self.turns(&value, over.assigns.len()).at(at)?.peekable();
                if turns.peek().is_none() {
                    return self.nodes(otherwise, dot, depth);
                }
                for (key, item) in turns {
                    self.context.budget.step().at(at)?;
                    for (slot, value) in over.assigns.iter().rev().zip([item.clone(), key]) {
                        self.variables[*slot] = (value, false);
                    }
                    if self.nodes(each, &item, depth)? == Flow::Break {
                        break;
                    }
                }
            }
            Action::Include { name, data } => {
                let undefined = || Fault(at, Cause::Value(format!("no template {name:?} is defined")));
                let body = self.program.defined.get(name).ok_or_else(undefined)?;
                self.context.spend(name.len() + body.slots * ITEM_COST).at(at)?;
                let data = data.as_ref().map(|data| self.pipeline(data, dot, depth)).transpose()?;
                self.body(body, data.unwrap_or_default(), deeper(depth).at(at)?)?;
            }
            Action::Break => return Ok(Flow::Break),
            Action::Continue => return Ok(Flow::Continue),
        }
        Ok(Flow::Next)
    }

    fn print(&mut self, value: &Value) -> Result<(), Cause> {
        let text = match value {
            Value::Nil => "<no value>".to_owned(),
            _ if self.escaper.format == Format::Text => return self.output.value(value),
            _ => self.context.show(value)?,
        };
        let escaped = self.escaper.escape(&self.output.built, &text, self.prepared);
        self.output.push(&escaped)
    }

    fn turns<'v>(
        &self,
        value: &'v Value,
        variables: usize,
    ) -> Result<Box<dyn Iterator<Item = (Value, Value)> + 'v>, Cause> {
        Ok(match value {
            Value::Nil => Box::new(std::iter::empty()),
            Value::Int(_) if variables > 1 => refuse!("a range over an integer takes one variable"),
            Value::Int(count) => Box::new((0..*count).map(|turn| (Value::Nil, turn.into()))),
            Value::List(list) => Box::new((0..).map(Value::Int).zip(list.items.iter().cloned())),
            Value::Dict(dict) => {
                Box::new(self.context.entries(dict)?.into_iter().map(|(key, item)| (key.into(), item)))
            }
            other => refuse!("cannot range over {}", other.described()),
        })
    }

    fn pipeline(&mut self, pipeline: &Pipeline, dot: &Value, depth: usize) -> Result<Value> {
        let mut piped = None;
        for Command { head, arguments } in &pipeline.commands {
            if matches!(head.term, Term::Nil) {
                return Err(Fault::syntax(head.at, "nil can only be an argument"));
            }
            piped = Some(self.operand(head, arguments, piped, dot, depth)?);
        }
        let value = piped.unwrap_or_default();
        for slot in &pipeline.assigns {
            self.variables[*slot] = (value.clone(), self.prepared);
        }
        Ok(value)
    }

    /// The arguments and the piped value go to the operand's last part, which must be a function or a method.
    fn operand(
        &mut self,
        &Operand { at, ref term, ref fields }: &Operand,
        arguments: &[Operand],
        piped: Option<Value>,
        dot: &Value,
        depth: usize,
    ) -> Result<Value> {
        self.context.budget.step().at(at)?;
        let function = if let (Term::Function(function), []) = (term, &fields[..]) { Some(function) } else { None };
        let mut values = Vec::with_capacity(arguments.len().min(8) + usize::from(piped.is_some()));
        for argument in arguments {
            let value = self.operand(argument, &[], None, dot, depth)?;
            if function.is_some_and(|function| function.is_decided_by(&value)) {
                return Ok(value);
            }
            values.push(value);
        }
        values.extend(piped);
        let format = self.escaper.format;
        self.prepared |= match term {
            Term::Function(function) => format.is_made_by(function.name),
            Term::Text(literal) => format.is_written_in(literal),
            Term::Variable(slot) if self.variables[*slot].1 => true,
            // Whoever writes the template also writes these two, and may keep a whole path there.
            _ if format == Format::Path && fields.first().is_some_and(|it| it == "secrets" || it == "context") => true,
            _ => fields.last().is_some_and(|name| name == "QueryEscape" && format.is_made_by(name)),
        };
        if let Some(function) = function {
            return function.call(self.context, &values).at(at);
        }
        let start = match term {
            Term::Dot => dot.clone(),
            Term::Nil => Value::Nil,
            Term::Bool(flag) => Value::Bool(*flag),
            Term::Int(number) => Value::Int(*number),
            Term::Float(number) => Value::Float(*number),
            Term::Text(text) => self.context.spend(text.len()).map(|()| text.as_str().into()).at(at)?,
            Term::Variable(slot) => self.variables[*slot].0.clone(),
            Term::Function(function) => function.call(self.context, &[]).at(at)?,
            Term::Group(pipeline) => self.pipeline(pipeline, dot, deeper(depth).at(at)?)?,
        };
        self.follow(start, fields, &values).at(at)
    }

    fn follow(&self, mut value: Value, fields: &[String], mut arguments: &[Value]) -> Result<Value, Cause> {
        let missing_key = self.context.options.missing_key;
        // Go lets a path go on through an absent key, but not through a key that holds null.
        let mut absent = true;
        for (place, name) in fields.iter().enumerate() {
            self.context.spend(ITEM_COST + name.len())?;
            let has_arguments = place + 1 == fields.len() && !arguments.is_empty();
            let found = match &value {
                Value::Nil if absent => None,
                Value::Dict(dict) if !(has_arguments && self.context.answers.is_some()) => {
                    dict.get(name).or_else(|| (missing_key == MissingKey::Zero).then(|| dict.zero()))
                }
                Value::Time(_) | Value::Version(_) | Value::Duration(_) | Value::Dict(_) => {
                    let given = if has_arguments { std::mem::take(&mut arguments) } else { &[] };
                    Some(functions::call_method(self.context, &value, name, given)?)
                }
                other => refuse!("cannot read .{name} of {}", other.described()),
            };
            if found.is_none() && missing_key == MissingKey::Error {
                return Err(Cause::MissingKey(name.clone()));
            }
            absent = found.is_none();
            value = found.unwrap_or_default();
        }
        if !arguments.is_empty() {
            refuse!("this is not a function, so it takes no arguments");
        }
        Ok(value)
    }
}
