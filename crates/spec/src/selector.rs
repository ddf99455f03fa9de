//! Label selectors.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::record::records;

records! {
    /// Selects by labels. An empty selector selects everything.
    #[schemars(extend("x-kubernetes-map-type" = "atomic"))]
    pub struct LabelSelector {
        /// Labels that must have exactly these values.
        pub match_labels: BTreeMap<String, String>,
        /// Further conditions, all of which must hold.
        pub match_expressions: Vec<LabelRequirement>,
    }

    /// A condition on one label.
    pub struct LabelRequirement {
        /// The label.
        pub key: String,
        /// In, NotIn, Exists or DoesNotExist.
        pub operator: String,
        /// The values for In and NotIn.
        pub values: Vec<String>,
    }
}

impl LabelSelector {
    /// Reads the form that `kubectl -l` takes, such as `team=red,tier notin (db,cache),!legacy`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut in_set = false;
        let ends_term = |c: char| {
            in_set = (in_set || c == '(') && c != ')';
            c == ',' && !in_set
        };
        let terms = text.split(ends_term).map(str::trim).filter(|term| !term.is_empty());
        let read = |term: &str| {
            requirement(term)
                .ok_or_else(|| format!("{term:?} is not a selector such as a=b, a!=b, a in (b,c), a or !a"))
        };
        Ok(Self { match_expressions: terms.map(read).collect::<Result<_, _>>()?, ..Self::default() })
    }

    /// Whether the map `labels` is selected. An unknown operator selects nothing.
    pub fn matches(&self, labels: &Value) -> bool {
        self.match_labels.iter().all(|(key, value)| labels[key] == *value)
            && self.match_expressions.iter().all(|requirement| requirement.matches(labels))
    }
}

impl LabelRequirement {
    /// Whether it holds for the map `labels`. An unknown operator never does.
    pub fn matches(&self, labels: &Value) -> bool {
        let label = &labels[&self.key];
        match self.operator.as_str() {
            "In" => self.values.iter().any(|value| label == value),
            "NotIn" => self.values.iter().all(|value| label != value),
            "Exists" => !label.is_null(),
            "DoesNotExist" => label.is_null(),
            _ => false,
        }
    }

    /// Refuses one that is misspelt, and would select nothing without a word.
    pub fn check(&self) -> Result<(), String> {
        let Self { key, operator, values } = self;
        match operator.as_str() {
            "In" | "NotIn" if values.is_empty() => Err(format!("{key} {operator} needs values")),
            "In" | "NotIn" | "Exists" | "DoesNotExist" => Ok(()),
            _ => Err(format!("the operator {operator:?} is not one of In, NotIn, Exists, DoesNotExist")),
        }
    }
}

fn requirement(term: &str) -> Option<LabelRequirement> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || "-_./".contains(c);
    let subject = term.trim_start_matches('!').trim_start();
    let (key, rest) = subject.split_at(subject.find(|c| !is_word(c)).unwrap_or(subject.len()));
    let rest = rest.trim_start();
    let one = |sign: &str| rest.strip_prefix(sign).map(|value| vec![value]);
    let set = |word: &str| {
        Some(Vec::from_iter(rest.strip_prefix(word)?.trim_start().strip_prefix('(')?.strip_suffix(')')?.split(',')))
    };
    let (operator, values) = match (term.starts_with('!'), rest) {
        (true, "") => ("DoesNotExist", Vec::new()),
        (false, "") => ("Exists", Vec::new()),
        (true, _) => return None,
        _ if let Some(values) = one("!=").or_else(|| set("notin")) => ("NotIn", values),
        _ => ("In", one("==").or_else(|| one("=")).or_else(|| set("in"))?),
    };
    let values: Vec<String> = values.into_iter().map(|value| value.trim().to_owned()).collect();
    (!key.is_empty() && values.iter().all(|value| value.chars().all(is_word))).then(|| LabelRequirement {
        key: key.into(),
        operator: operator.into(),
        values,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_kubectls_selects_as_it_does_there() {
        let labels = serde_json::json!({"team": "red", "example.com/tier": ""});
        let selects = |text| LabelSelector::parse(text).map(|selector| selector.matches(&labels));
        for text in
            ["", "team", "!x", "team = red", "team==red, x!=1", "team in (a, red),x notin(1)", "example.com/tier="]
        {
            assert_eq!(selects(text), Ok(true), "{text}");
        }
        for text in ["x", "!team", "team!=red", "team notin (a,red)", "team=red,x"] {
            assert_eq!(selects(text), Ok(false), "{text}");
        }
        for text in ["=red", "team in red", "!team=red", "team=a b", "team in (red"] {
            assert!(selects(text).unwrap_err().contains(text), "{text}");
        }
    }
}
