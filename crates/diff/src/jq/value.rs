//! jq's values, with every operation on them paid for before it is done.

use std::cell::Cell;
use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, Div, Mul, Neg, Rem, Sub};

use jaq_core::box_iter::BoxIter;
use jaq_core::path::Opt;
use jaq_core::val::Range;
use jaq_core::{Error, Exn, ValR, ValT, ValX};
use jaq_json::{Num, Val};
use jaq_std::ValT as _;

use super::meter::{deeper, spend, spend_bytes, spend_surface, spend_whole};

#[derive(Clone)]
pub(super) struct Paid {
    pub value: Val,
    /// The length of the path that led here, which can grow without end, since null has every field.
    depth: usize,
}

impl Paid {
    pub fn new(value: Val) -> Self {
        Self { value, depth: 0 }
    }

    /// The value, to be put inside another.
    fn nested(self) -> Val {
        spend_whole(&self.value);
        self.value
    }

    fn part(depth: usize, found: ValR<Val>) -> ValR<Self> {
        Ok(Self { value: found.map_err(wrong_type)?, depth: deeper(depth) })
    }

    fn number(outcome: ValR<Val>) -> ValR<Self> {
        // As in jq, an integer does not grow past a machine's.
        Ok(match outcome.map_err(wrong_type)? {
            big @ Val::Num(Num::BigInt(_)) => big.as_f64().unwrap_or(f64::NAN).into(),
            other => Self::new(other),
        })
    }

    fn spend_comparison(&self, other: &Self) {
        match (&self.value, &other.value) {
            (Val::TStr(a), Val::TStr(b)) => spend_bytes(a.len().min(b.len())),
            (Val::Arr(a), Val::Arr(b)) if !a.is_empty() && !b.is_empty() => self.spend_both(other),
            (Val::Obj(a), Val::Obj(b)) if !a.is_empty() && !b.is_empty() => self.spend_both(other),
            _ => spend(1),
        }
    }

    fn spend_both(&self, other: &Self) {
        spend_whole(&self.value);
        spend_whole(&other.value);
    }
}

/// The original spells out the values, at a cost that nobody has paid. Only `catch` could read it.
pub(super) fn wrong_type<E>(_: E) -> Error<Paid> {
    Error::str("a value has the wrong type")
}

/// Runs one of [`Val`]'s updates with a `change` of paid values, whose exception has to go round it.
fn update<'a, I: Iterator<Item = ValX<'a, Paid>>>(
    target: Paid,
    change: impl Fn(Paid) -> I,
    run: impl FnOnce(Val, &dyn Fn(Val) -> std::vec::IntoIter<ValX<'a, Val>>) -> ValX<'a, Val>,
    most_outputs: usize,
) -> ValX<'a, Paid> {
    spend_surface(&target.value);
    let raised = Cell::new(None);
    let plain = |item| {
        let outputs = change(Paid::new(item)).take(most_outputs).map(|output| output.map(|it| Ok(it.nested())));
        let stop = |exception| {
            raised.set(Some(exception));
            vec![Err(Exn::from(Error::new(Val::Null)))]
        };
        outputs.collect::<Result<_, _>>().unwrap_or_else(stop).into_iter()
    };
    run(target.value, &plain).map(Paid::new).map_err(|error| raised.take().unwrap_or_else(|| wrong_type(error).into()))
}

fn plain_range(range: Range<&Paid>) -> Range<&Val> {
    range.start.map(|it| &it.value)..range.end.map(|it| &it.value)
}

impl ValT for Paid {
    fn from_num(text: &str) -> ValR<Self> {
        spend_bytes(text.len());
        Self::number(Val::from_num(text))
    }

    fn from_map<I: IntoIterator<Item = (Self, Self)>>(entries: I) -> ValR<Self> {
        let entries = entries.into_iter().map(|(key, value)| (key.nested(), value.nested()));
        Val::from_map(entries).map(Self::new).map_err(wrong_type)
    }

    fn key_values(self) -> BoxIter<'static, ValR<(Self, Self), Self>> {
        spend_surface(&self.value);
        Box::new(self.value.key_values().map(move |entry| {
            let (key, value) = entry.map_err(wrong_type)?;
            Ok((Self::new(key), Self::part(self.depth, Ok(value))?))
        }))
    }

    fn values(self) -> Box<dyn Iterator<Item = ValR<Self>>> {
        spend_surface(&self.value);
        Box::new(self.value.values().map(move |value| Self::part(self.depth, value)))
    }

    fn index(self, index: &Self) -> ValR<Self> {
        let cost = spend_whole(&index.value);
        match (&self.value, &index.value) {
            // A search for a run of items.
            (Val::Arr(items), Val::Arr(_)) => spend(cost.saturating_mul(items.len())),
            // A slice.
            (_, Val::Obj(_)) => spend_surface(&self.value),
            _ => {}
        }
        Self::part(self.depth, self.value.index(&index.value))
    }

    fn range(self, range: Range<&Self>) -> ValR<Self> {
        spend_surface(&self.value);
        Self::part(self.depth, self.value.range(plain_range(range)))
    }

    fn map_values<'a, I: Iterator<Item = ValX<'a, Self>>>(self, opt: Opt, f: impl Fn(Self) -> I) -> ValX<'a, Self> {
        let most_outputs = if matches!(self.value, Val::Arr(_)) { usize::MAX } else { 1 };
        update(self, f, |value, f| value.map_values(opt, f), most_outputs)
    }

    fn map_index<'a, I: Iterator<Item = ValX<'a, Self>>>(
        self,
        index: &Self,
        opt: Opt,
        f: impl Fn(Self) -> I,
    ) -> ValX<'a, Self> {
        spend_whole(&index.value);
        update(self, f, |value, f| value.map_index(&index.value, opt, f), 1)
    }

    fn map_range<'a, I: Iterator<Item = ValX<'a, Self>>>(
        self,
        range: Range<&Self>,
        opt: Opt,
        f: impl Fn(Self) -> I,
    ) -> ValX<'a, Self> {
        update(self, f, |value, f| value.map_range(plain_range(range), opt, f), 1)
    }

    fn as_bool(&self) -> bool {
        self.value.as_bool()
    }

    fn into_string(self) -> Self {
        Self::new(self.nested().into_string())
    }
}

impl jaq_std::ValT for Paid {
    fn into_seq<S: FromIterator<Self>>(self) -> Result<S, Self> {
        spend_surface(&self.value);
        let items: Vec<Val> = self.value.into_seq().map_err(Self::new)?;
        Ok(items.into_iter().map(Self::new).collect())
    }

    fn is_int(&self) -> bool {
        self.value.is_int()
    }

    fn as_isize(&self) -> Option<isize> {
        self.value.as_isize()
    }

    fn as_f64(&self) -> Option<f64> {
        self.value.as_f64()
    }

    fn is_utf8_str(&self) -> bool {
        self.value.is_utf8_str()
    }

    fn as_bytes(&self) -> Option<&[u8]> {
        self.value.as_bytes().inspect(|bytes| spend_bytes(bytes.len()))
    }

    fn as_sub_str(&self, part: &[u8]) -> Self {
        Self::new(self.value.as_sub_str(part))
    }

    fn from_utf8_bytes(bytes: impl AsRef<[u8]> + Send + 'static) -> Self {
        spend_bytes(bytes.as_ref().len());
        Self::new(Val::from_utf8_bytes(bytes))
    }
}

macro_rules! from_scalars {
    ($($type:ty),*) => {$(
        impl From<$type> for Paid {
            fn from(scalar: $type) -> Self {
                let value = Val::from(scalar);
                spend_surface(&value);
                Self::new(value)
            }
        }
    )*};
}
from_scalars!(bool, isize, usize, f64, String);

impl From<Range<Self>> for Paid {
    fn from(range: Range<Self>) -> Self {
        Self::new((range.start.map(Self::nested)..range.end.map(Self::nested)).into())
    }
}

impl FromIterator<Self> for Paid {
    fn from_iter<I: IntoIterator<Item = Self>>(items: I) -> Self {
        Self::new(items.into_iter().map(Self::nested).collect())
    }
}

impl Add for Paid {
    type Output = ValR<Self>;

    fn add(self, other: Self) -> ValR<Self> {
        spend_surface(&self.value);
        match &other.value {
            Val::Obj(map) => map.keys().for_each(|key| _ = spend_whole(key)),
            value => spend_surface(value),
        }
        Self::number(self.value + other.value)
    }
}

impl Sub for Paid {
    type Output = ValR<Self>;

    fn sub(self, other: Self) -> ValR<Self> {
        Self::number(self.nested() - other.nested())
    }
}

impl Mul for Paid {
    type Output = ValR<Self>;

    fn mul(self, other: Self) -> ValR<Self> {
        if let (Val::TStr(text), times @ Val::Num(_)) | (times @ Val::Num(_), Val::TStr(text)) =
            (&self.value, &other.value)
        {
            spend_bytes(text.len().saturating_mul(times.as_f64().unwrap_or_default() as usize));
        }
        Self::number(self.nested() * other.nested())
    }
}

impl Div for Paid {
    type Output = ValR<Self>;

    fn div(self, other: Self) -> ValR<Self> {
        // A split has at most one piece for each place at which the separator could start.
        if let (Some(text), Some(separator)) = (self.as_bytes(), other.as_bytes()) {
            spend(text.iter().filter(|byte| separator.first().is_none_or(|first| first == *byte)).count());
        }
        Self::number(self.value / other.value)
    }
}

impl Rem for Paid {
    type Output = ValR<Self>;

    fn rem(self, other: Self) -> ValR<Self> {
        Self::number(self.value % other.value)
    }
}

impl Neg for Paid {
    type Output = ValR<Self>;

    fn neg(self) -> ValR<Self> {
        Self::number(-self.value)
    }
}

impl Ord for Paid {
    fn cmp(&self, other: &Self) -> Ordering {
        self.spend_comparison(other);
        self.value.cmp(&other.value)
    }
}

impl PartialOrd for Paid {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Paid {
    fn eq(&self, other: &Self) -> bool {
        self.spend_comparison(other);
        self.value == other.value
    }
}

impl Eq for Paid {}

impl fmt::Display for Paid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        spend_whole(&self.value);
        self.value.fmt(f)
    }
}
