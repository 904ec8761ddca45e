//! Expands the right side of a formula into terms, by R's rules and in R's order.

use foldhash::{HashMap, HashSet};

use super::call::{matched, whole};
use super::columns::Scope;
use super::operations::Operator;
use super::random::{Bar, group_columns};
use super::smooth::{self, SMOOTHS};
use super::syntax::{Fault, Node, NodeKind, Syntax};
use super::variable::{Form, Variable};

/// The most terms that one interaction, product or power can make.
const MAX_PRODUCTS: usize = 16_384;

/// The most variables in one term.
const MAX_ORDER: usize = 32;

/// The most terms that a whole expansion may form, repeats included.
const MAX_WORK: usize = 1 << 21;

/// The sorted indices of the variables that a term multiplies.
type Product = Vec<usize>;

/// A formula with its operators multiplied out.
pub(crate) struct Expansion {
    /// The variables in the order of their first mention. Some may be in no term.
    pub variables: Vec<Variable>,
    /// Main effects first, then interactions of two variables, and so on. Smooth terms follow all
    /// ordinary ones, and random terms come last.
    pub terms: Vec<Product>,
    /// The left side, which has two variables for `cbind(successes, failures)`.
    pub response: Vec<Variable>,
    pub offsets: Vec<Variable>,
}

impl Expansion {
    /// `dot` lists the columns that `.` may stand for, if those are not all of them.
    pub fn of(syntax: &Syntax, scope: &Scope<'_>, dot: Option<&[String]>) -> Result<Self, Fault> {
        let response =
            syntax.left.as_ref().map_or(Ok(Vec::new()), |left| Variable::of_target(left, scope))?;
        let expansion =
            Self { variables: Vec::new(), terms: Vec::new(), response, offsets: Vec::new() };
        let mut expander = Expander {
            scope,
            dot,
            right: &syntax.right,
            expansion,
            places: HashMap::default(),
            work: 0,
        };
        let mut terms = expander.terms(&syntax.right, true)?;
        let Expander { expansion, places, .. } = expander;
        if let [Variable { transform, .. }] = &expansion.response[..]
            && let Some(&response) = places.get(&transform.label)
        {
            terms.retain(|term| *term != [response]);
        }
        let has = |term: &Product, is_kind: fn(&Form) -> bool| {
            term.iter().any(|&own| is_kind(&expansion.variables[own].form))
        };
        terms.sort_by_key(|term| match term.len() {
            _ if has(term, |form| matches!(form, Form::Group)) => usize::MAX,
            _ if has(term, |form| matches!(form, Form::Smooth(_))) => usize::MAX - 1,
            order => order,
        });
        Ok(Self { terms, ..expansion })
    }
}

/// Whether the model keeps its intercept. The last `1`, `0` or their negation decides.
pub(crate) fn has_intercept(right: &Node) -> bool {
    fn last_word(node: &Node, is_added: bool) -> Option<bool> {
        let is_kept = |operator: &Operator| is_added == (*operator != Operator::Subtract);
        match &node.kind {
            _ if Bar::of(node).is_some() => None,
            NodeKind::Number(value) => Some((*value != 0.0) == is_added),
            NodeKind::Parenthesised(inner) => last_word(inner, is_added),
            NodeKind::Prefix(operator, inner) => last_word(inner, is_kept(operator)),
            NodeKind::Chain(first, rest) => {
                let operands = rest.iter().rev().filter(|(own, _)| *own != Operator::Power);
                let mut words = operands.map(|(operator, node)| last_word(node, is_kept(operator)));
                words.find_map(|word| word).or_else(|| last_word(first, is_added))
            }
            _ => None,
        }
    }
    last_word(right, true).unwrap_or(true)
}

struct Expander<'a> {
    scope: &'a Scope<'a>,
    dot: Option<&'a [String]>,
    right: &'a Node,
    expansion: Expansion,
    /// The index of the variable that has each label.
    places: HashMap<String, usize>,
    work: usize,
}

impl Expander<'_> {
    /// The distinct terms of `node`. `is_summand` says that they are added to the model as they are.
    fn terms(&mut self, node: &Node, is_summand: bool) -> Result<Vec<Product>, Fault> {
        match &node.kind {
            _ if let Some(bar) = Bar::of(node) => match is_summand {
                true => self.random_terms(&bar),
                false => Err(node.fault("a random term is added on its own; for a logical or, write I(a | b)")),
            },
            NodeKind::Call(name, arguments) if SMOOTHS.contains(&name.as_str()) => {
                let variables = smooth::variables(node, name, arguments, self.scope)?;
                let places = Vec::from_iter(variables.into_iter().map(|own| self.place_of(own)));
                Ok(vec![union(places.iter())])
            }
            NodeKind::Number(0.0 | 1.0) => Ok(Vec::new()),
            NodeKind::Number(_) => {
                Err(node.fault("only 0 and 1 stand as terms; put arithmetic inside I(…)"))
            }
            NodeKind::Parenthesised(inner) | NodeKind::Prefix(Operator::Add, inner) => {
                self.terms(inner, is_summand)
            }
            NodeKind::Prefix(Operator::Subtract, inner) => self.terms(inner, false).and(Ok(vec![])),
            NodeKind::Dot => self.other_columns(node),
            NodeKind::Name(name) if self.dot.is_some() && self.scope.position(name).is_none() => {
                self.spend(self.dot.map_or(0, <[_]>::len) / 64, node)?;
                match self.dot.is_some_and(|names| names.contains(name)) {
                    true => Ok(vec![vec![self.place_of(Variable::absent(name, node))]]),
                    false => self.variable(node),
                }
            }
            NodeKind::Call(name, arguments) if name == "offset" && is_summand => {
                let offset = Variable::numeric(matched(node, arguments, ["x"])?.0, self.scope)?;
                let label = &offset.transform.label;
                self.spend(self.expansion.offsets.len(), node)?;
                if self.expansion.offsets.iter().all(|known| known.transform.label != *label) {
                    self.expansion.offsets.push(offset);
                }
                Ok(Vec::new())
            }
            NodeKind::Chain(first, rest) => match rest[0].0 {
                Operator::Add | Operator::Subtract => self.sum(first, rest, is_summand),
                Operator::Or | Operator::DoubleBar => Err(node.fault("| is no operator of terms; put a random term in parentheses, as in (1 | g), and a logical or inside I(…)")),
                operator if operator.is_logical() => self.variable(node),
                _ => rest.iter().try_fold(self.terms(first, false)?, |left, (operator, right)| {
                    self.combine(left, *operator, right)
                }),
            },
            _ => self.variable(node),
        }
    }

    /// Each effect of a random term, times each of its groupings.
    fn random_terms(&mut self, bar: &Bar<'_>) -> Result<Vec<Product>, Fault> {
        let mut effects = self.terms(bar.effects, false)?;
        effects.extend(has_intercept(bar.effects).then(Product::new));
        effects.sort_by_key(Vec::len);
        let is_smooth =
            |&own: &usize| matches!(self.expansion.variables[own].form, Form::Smooth(_));
        if effects.is_empty() || effects.iter().flatten().any(is_smooth) {
            return Err(bar.effects.fault("expected 1 or ordinary terms, as in (1 + x | g)"));
        }
        let mut terms = Vec::new();
        for columns in bar.groupings(self.scope)? {
            self.spend(effects.len(), bar.groups)?;
            for (index, effect) in effects.iter().enumerate() {
                let block = if bar.is_correlated { 0 } else { index };
                let group = self.place_of(bar.variable(&columns, block, self.scope));
                terms.push(union(effect.iter().chain([&group])));
            }
        }
        within_limit(distinct(terms), bar.groups)
    }

    fn variable(&mut self, node: &Node) -> Result<Vec<Product>, Fault> {
        Ok(vec![vec![self.place_of(Variable::of(node, self.scope)?)]])
    }

    fn place_of(&mut self, variable: Variable) -> usize {
        let variables = &mut self.expansion.variables;
        *self.places.entry(variable.transform.label.clone()).or_insert_with(|| {
            variables.push(variable);
            variables.len() - 1
        })
    }

    /// The terms of `.`: each column that has a name, and is neither on the left nor a random
    /// term's groups.
    fn other_columns(&mut self, dot: &Node) -> Result<Vec<Product>, Fault> {
        let response = self.expansion.response.iter();
        let operands = response.flat_map(|response| &response.transform.expression.operands);
        let taken: HashSet<usize> = operands
            .map(|operand| operand.column)
            .chain(group_columns(self.right, self.scope))
            .collect();
        let names = self.dot.unwrap_or(self.scope.names);
        self.spend(names.len() + self.right.span.len() / 16, dot)?;
        let mut terms = Vec::new();
        for name in names.iter().filter(|name| !name.is_empty()) {
            let variable = match self.scope.position(name) {
                Some(column) if taken.contains(&column) => continue,
                Some(column) => {
                    Variable::of_column(column, name.clone(), dot.span.clone(), self.scope)
                }
                None => Variable::absent(name, dot),
            };
            terms.push(vec![self.place_of(variable)]);
        }
        Ok(distinct(terms))
    }

    fn sum(
        &mut self,
        first: &Node,
        rest: &[(Operator, Node)],
        is_summand: bool,
    ) -> Result<Vec<Product>, Fault> {
        let (mut ranks, mut count) = (HashMap::<Product, usize>::default(), 0);
        let summands = rest.iter().map(|(operator, node)| (*operator == Operator::Add, node));
        for (is_added, node) in [(true, first)].into_iter().chain(summands) {
            for term in self.terms(node, is_summand && is_added)? {
                count += 1;
                if is_added {
                    ranks.entry(term).or_insert(count);
                } else {
                    ranks.remove(&term);
                }
            }
        }
        let mut ranked = Vec::from_iter(ranks);
        ranked.sort_unstable_by_key(|&(_, rank)| rank);
        Ok(ranked.into_iter().map(|(term, _)| term).collect())
    }

    fn combine(
        &mut self,
        left: Vec<Product>,
        operator: Operator,
        node: &Node,
    ) -> Result<Vec<Product>, Fault> {
        if operator == Operator::Power {
            let power = whole(node, self.scope, 1..=usize::from(u16::MAX))?;
            let mut terms = left.clone();
            for _ in 1..power.min(left.len()) {
                terms = self.products(&left, &terms, node)?;
            }
            return Ok(terms);
        }
        let right = self.terms(node, false)?;
        let all_of = |terms: &[Product]| [union(terms.iter().flatten())];
        let terms = match operator {
            Operator::Colon => self.products(&left, &right, node)?,
            Operator::Within => self.products(&left, &all_of(&right), node)?,
            Operator::Divide => {
                let nested = self.products(&all_of(&left), &right, node)?;
                [left, nested].concat()
            }
            _ => {
                let products = self.products(&left, &right, node)?;
                [left, right, products].concat()
            }
        };
        self.spend(terms.len(), node)?;
        within_limit(distinct(terms), node)
    }

    /// The distinct products of each of `left` with each of `right`, the latter varying faster.
    fn products(
        &mut self,
        left: &[Product],
        right: &[Product],
        node: &Node,
    ) -> Result<Vec<Product>, Fault> {
        self.spend(left.len().saturating_mul(right.len()), node)?;
        let (mut seen, mut terms) = (HashSet::default(), Vec::new());
        for a in left {
            for b in right {
                let term = union(a.iter().chain(b));
                if term.len() > MAX_ORDER {
                    return Err(node.fault(format!("a term has at most {MAX_ORDER} variables")));
                }
                terms.extend(seen.insert(term.clone()).then_some(term));
            }
            terms = within_limit(terms, node)?;
        }
        Ok(terms)
    }

    fn spend(&mut self, terms: usize, node: &Node) -> Result<(), Fault> {
        self.work = self.work.saturating_add(terms);
        if self.work > MAX_WORK { Err(too_many(node)) } else { Ok(()) }
    }
}

fn too_many(node: &Node) -> Fault {
    node.fault(format!("this makes too many terms; * and ^ can make at most {MAX_PRODUCTS}"))
}

fn within_limit(terms: Vec<Product>, node: &Node) -> Result<Vec<Product>, Fault> {
    if terms.len() > MAX_PRODUCTS { Err(too_many(node)) } else { Ok(terms) }
}

fn union<'a>(variables: impl Iterator<Item = &'a usize>) -> Product {
    let mut variables: Product = variables.copied().collect();
    variables.sort_unstable();
    variables.dedup();
    variables
}

fn distinct(mut terms: Vec<Product>) -> Vec<Product> {
    let mut seen = HashSet::default();
    terms.retain(|term| seen.insert(term.clone()));
    terms
}
