//! From generators to sets of parameters.

mod sources;

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use serde_json::{Value, json};
use tiphys_object::Fields;
use tiphys_spec::{Generator, LabelRequirement, LabelSelector, MatrixGenerator, MergeGenerator, parse};

use crate::error::{Error, Result, Within, invalid};
use crate::merge::{self, overlay};
use crate::row::Row;
use crate::text::Filler;
use crate::{Answer, Answers, Need, Query, Set};

/// How many sets of parameters a generator may give, before its selector, and how many a set may have.
const MOST_PARAMETER_SETS: usize = 10_000;
/// How many all the generators may give on the way there.
const MOST_WORK: usize = 20 * MOST_PARAMETER_SETS;
const MOST_NEEDS: usize = 2_000;

/// For each generator of a set, its template and its sets of parameters.
#[derive(Debug, Hash)]
pub struct Parameters(pub(crate) Vec<(Value, Vec<Row>)>);

/// How far the generators came.
#[derive(Debug)]
pub enum Progress {
    /// Fetch these, and ask again.
    Needs(Vec<Need>),
    /// All of them have answered in full.
    Done(Parameters),
}

/// Runs the set's generators on what has been fetched.
pub fn parameters(set: &Set, answers: &Answers, now: Timestamp) -> Result<Progress> {
    set.flaw.as_ref().map_or(Ok(()), |flaw| Err(invalid(flaw)))?;
    let mut run = Run { filler: Filler::new(set, now)?, answers, needs: HashSet::new(), work: 0 };
    let (mut groups, mut count) = (Vec::new(), 0);
    for (position, generator) in set.spec.generators.iter().enumerate() {
        let found = run.generator(generator, None).within(&format!("generators[{position}]"))?;
        count = within_limit(count + found.len())?;
        let mut template = set.spec.template.clone();
        merge::templates(&mut template, kind_of(generator)?.1);
        groups.push((template, found));
    }
    let needs = Vec::from_iter(run.needs);
    Ok(if needs.is_empty() { Progress::Done(Parameters(groups)) } else { Progress::Needs(needs) })
}

/// A generator that lacks an answer gives nothing for now, and the run is then of use only for its needs.
struct Run<'a> {
    filler: Filler,
    answers: &'a Answers,
    needs: HashSet<Need>,
    work: usize,
}

fn within_limit(count: usize) -> Result<usize> {
    let too_many = Error::TooMany { most: MOST_PARAMETER_SETS, what: "sets of parameters" };
    if count > MOST_PARAMETER_SETS { Err(too_many) } else { Ok(count) }
}

/// The field that is set, and its template.
pub(crate) fn kind_of(generator: &Generator) -> Result<(&'static str, &Value)> {
    let kinds = [
        ("list", generator.list.as_ref().map(|it| &it.template)),
        ("clusters", generator.clusters.as_ref().map(|it| &it.template)),
        ("git", generator.git.as_ref().map(|it| &it.template)),
        ("scmProvider", generator.scm_provider.as_ref().map(|it| &it.template)),
        ("pullRequest", generator.pull_request.as_ref().map(|it| &it.template)),
        ("clusterDecisionResource", generator.cluster_decision_resource.as_ref().map(|it| &it.template)),
        ("plugin", generator.plugin.as_ref().map(|it| &it.template)),
        ("matrix", generator.matrix.as_ref().map(|it| &it.template)),
        ("merge", generator.merge.as_ref().map(|it| &it.template)),
    ];
    let mut set = kinds.iter().filter_map(|(name, template)| Some((*name, (*template)?)));
    match (set.next(), set.next()) {
        (Some(only), None) => Ok(only),
        (Some((one, _)), Some((other, _))) => {
            Err(invalid(format!("it has both {one} and {other}; give each an entry")))
        }
        _ => Err(invalid(format!("it has none of {}", kinds.map(|(name, _)| name).join(", ")))),
    }
}

/// A selector that is misspelt would select nothing, and so delete everything.
pub(crate) fn check_requirements(requirements: &[LabelRequirement]) -> Result<()> {
    requirements.iter().try_for_each(LabelRequirement::check).map_err(invalid)
}

impl<'a> Run<'a> {
    /// `earlier` holds the parameters of the generators before this one in a matrix.
    fn generator(&mut self, generator: &Generator, earlier: Option<&Value>) -> Result<Vec<Row>> {
        let (kind, _) = kind_of(generator)?;
        let rows = |found: Vec<Value>| Vec::from_iter(found.into_iter().map(Row::new));
        let mut found = match (generator, earlier) {
            (Generator { matrix: Some(matrix), .. }, _) => self.matrix(matrix, earlier),
            (Generator { merge: Some(merge), .. }, _) => self.merge(merge, earlier),
            (_, Some(context)) => {
                self.filled(generator, kind, context).and_then(|it| self.source(&it, earlier)).map(rows)
            }
            (_, None) => self.source(generator, None).map(rows),
        }
        .within(kind)?;
        self.work += within_limit(found.len()).within(kind)? + 1;
        if self.work > MOST_WORK {
            return Err(Error::TooMany { most: MOST_WORK, what: "sets of parameters in all the generators" });
        }
        if let Some(selector) = &generator.selector {
            let selector: LabelSelector = match earlier {
                Some(context) => parse(&self.filler.with(context).value(&json!(selector))?).map_err(invalid)?,
                None => selector.clone(),
            };
            check_requirements(&selector.match_expressions).within("selector")?;
            let keys = selector.match_labels.keys().chain(selector.match_expressions.iter().map(|it| &it.key));
            let keys = Vec::from_iter(keys.map(String::as_str));
            found.retain(|parameters| selector.matches(&parameters.flat(&keys)));
        }
        Ok(found)
    }

    /// Fields that are filled in later are left alone, so that no value is read as a template.
    fn filled(&self, generator: &Generator, kind: &str, context: &Value) -> Result<Generator> {
        let mut fields = json!(generator)[kind].take();
        let later = ["values", "elementsYaml", "template"].map(|field| (field, fields.pull(&[field])));
        let mut fields = self.filler.with(context).value(&fields)?;
        later.into_iter().for_each(|(field, value)| fields.put(&[field], value.unwrap_or_default()));
        parse(&json!({kind: fields})).map_err(invalid)
    }

    fn ask(&mut self, query: Query, requeue_after_seconds: Option<i64>) -> Result<Option<&'a Answer>> {
        let need = Need { query, requeue_after_seconds };
        let answer = self.answers.get(&need);
        if answer.is_none() && self.needs.insert(need) && self.needs.len() + self.answers.len() > MOST_NEEDS {
            return Err(Error::TooMany { most: MOST_NEEDS, what: "listings to fetch" });
        }
        Ok(answer.map(|answer| &**answer))
    }

    fn child(&mut self, generators: &[Generator], position: usize, earlier: Option<&Value>) -> Result<Vec<Row>> {
        let generator = generators.get(position).filter(|_| generators.len() > 1);
        let generator = generator.ok_or_else(|| invalid("it needs two generators or more"))?;
        self.generator(generator, earlier).map_err(|error| error.within(&format!("generators[{position}]")))
    }

    fn matrix(&mut self, matrix: &MatrixGenerator, earlier: Option<&Value>) -> Result<Vec<Row>> {
        let mut rows = self.child(&matrix.generators, 0, earlier)?;
        for position in 1..matrix.generators.len() {
            let mut longer = Vec::new();
            for row in &rows {
                let mut context = row.to_value();
                earlier.iter().for_each(|earlier| overlay(&mut context, earlier));
                let found = self.child(&matrix.generators, position, Some(&context))?;
                within_limit(longer.len() + found.len())?;
                for mut parameters in found {
                    let mut entries = row.entries().filter(|_| !self.filler.is_go());
                    if let Some((key, _)) =
                        entries.find(|(key, value)| parameters.get(key).is_some_and(|it| it != *value))
                    {
                        return Err(invalid(format!("two generators give different values for {key}")));
                    }
                    parameters.overlay(row);
                    longer.push(parameters);
                }
            }
            rows = longer;
        }
        Ok(rows)
    }

    fn merge(&mut self, merge: &MergeGenerator, earlier: Option<&Value>) -> Result<Vec<Row>> {
        if merge.merge_keys.is_empty() {
            return Err(invalid("it needs mergeKeys"));
        }
        let lookup = |parameters: &Row, key: &str| {
            let path: Vec<_> = key.split('.').collect();
            parameters.get(key).or_else(|| Some(parameters.get(path[0])?.at(&path[1..]))).cloned().unwrap_or_default()
        };
        let identity = |row: &Row| Value::from_iter(merge.merge_keys.iter().map(|key| (key, lookup(row, key))));
        let (mut merged, mut places) = (Vec::<Row>::new(), HashMap::new());
        for position in 0..merge.generators.len().max(1) {
            let mut seen = HashSet::new();
            for parameters in self.child(&merge.generators, position, earlier)? {
                let keys = identity(&parameters);
                if !seen.insert(keys.clone()) {
                    return Err(invalid(format!("generators[{position}] gives the merge keys {keys} twice")));
                }
                if position == 0 {
                    places.insert(keys, merged.len());
                    merged.push(parameters);
                } else if let Some(place) = places.get(&keys) {
                    merged[*place].overlay(&parameters);
                }
            }
        }
        Ok(merged)
    }
}
