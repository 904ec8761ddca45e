//! Which functions of a basis are ordinary, smooth or random.

use std::ops::Range;
use std::sync::Arc;

use crate::basis::smooth::Smooth;
use crate::basis::terms::layout::TermLayout;
use crate::basis::terms::part::Part;
use crate::basis::terms::term::Term;
use crate::fit::Options;

/// The ordinary functions come first, then those of the smooths, and then the random ones.
#[derive(Debug, Default)]
pub(crate) struct Structure {
    pub features: usize,
    pub ordinary: usize,
    pub smooths: Vec<SmoothTerm>,
    pub factors: Vec<RandomFactor>,
    /// The factor whose levels are eliminated one by one, and never enter the Gram matrix.
    pub eliminated: Option<usize>,
    /// The functions of that factor's terms, in order.
    skipped: Vec<Range<usize>>,
}

/// One curve or surface. A smooth `by` a category is one of these for each level.
#[derive(Debug)]
pub(crate) struct SmoothTerm {
    pub name: String,
    pub functions: Range<usize>,
    /// The parts that are multiplied, the fastest first.
    parts: Vec<Part>,
    /// The variable that multiplies the smooth, if any, and which of its functions does.
    pub by: Option<(Arc<Term>, usize)>,
    /// If that variable is a category, the functions of the smooths of all its levels.
    pub siblings: Option<Range<usize>>,
}

/// All the random terms that have the same groups.
#[derive(Debug)]
pub(crate) struct RandomFactor {
    pub groups: Part,
    pub effects: Vec<Effect>,
    /// The runs of effects that are correlated.
    pub blocks: Vec<Range<usize>>,
    /// The effects as a basis, without the groups.
    pub basis: TermLayout,
}

/// An intercept or a slope that each group has its own of.
#[derive(Debug)]
pub(crate) struct Effect {
    pub name: String,
    first: usize,
    stride: usize,
}

impl Effect {
    pub fn function(&self, level: usize) -> usize {
        self.first + level * self.stride
    }
}

impl SmoothTerm {
    fn all_of(term: &Term, functions: Range<usize>) -> impl Iterator<Item = Self> {
        let parts = Vec::from_iter(term.margins().map(|(part, _)| part.clone()));
        let variables = Vec::from_iter(parts.iter().map(|part| &part.name[..])).join(", ");
        let stem = format!("{}({variables})", if parts.len() == 1 { "s" } else { "te" });
        let (by, width) = (
            Arc::new(term.only(|part| part.smooth().is_none())),
            parts.iter().map(Part::width).product(),
        );
        let is_by_level = by.cells.is_some() && by.numeric().next().is_none();
        functions.clone().step_by(width).enumerate().map(move |(cell, first)| Self {
            name: if by.parts.is_empty() {
                stem.clone()
            } else {
                format!("{stem}:{}", by.name(cell))
            },
            functions: first..first + width,
            parts: parts.clone(),
            by: (!by.parts.is_empty()).then(|| (Arc::clone(&by), cell)),
            siblings: is_by_level.then(|| functions.clone()),
        })
    }

    pub fn margins(&self) -> impl Iterator<Item = (&Part, &Smooth)> + Clone {
        self.parts.iter().filter_map(|part| Some((part, part.smooth()?)))
    }

    /// Whether a fit with these effective degrees of freedom is limited by its knots.
    pub fn is_used_up(&self, dof: f64) -> bool {
        dof > 0.8 * self.dimension() as f64
    }

    /// The most degrees of freedom that the smooth can have.
    pub fn dimension(&self) -> usize {
        self.margins()
            .map(|(_, smooth)| smooth.knots.at.len() - usize::from(smooth.is_cyclic))
            .product()
    }
}

impl RandomFactor {
    fn of(layout: &TermLayout, groups: &Part) -> Self {
        let (mut effects, mut blocks, mut terms) =
            (Vec::new(), Vec::<Range<usize>>::new(), Vec::new());
        let mut last_label = None;
        for (index, term) in layout.terms.iter().enumerate() {
            let Some(own) = term.groups().filter(|own| own.name == groups.name) else { continue };
            let (alone, start) = (term.only(|part| part.grouping().is_none()), effects.len());
            effects.extend((0..alone.width()).map(|k| Effect {
                name: if alone.parts.is_empty() { "intercept".to_owned() } else { alone.name(k) },
                first: layout.functions_of(index).start + k,
                stride: alone.width(),
            }));
            match blocks.last_mut().filter(|_| last_label == Some(own.label())) {
                Some(block) => block.end = effects.len(),
                None => blocks.push(start..effects.len()),
            }
            last_label = Some(own.label());
            terms.push(alone);
        }
        Self { groups: groups.clone(), effects, blocks, basis: TermLayout::new(terms, None) }
    }

    pub fn name(&self) -> &str {
        &self.groups.name
    }

    pub fn levels(&self) -> usize {
        self.groups.width()
    }
}

impl Structure {
    /// The structure of a learnt basis, or `None` if its terms are out of order or disagree about
    /// some groups. The largest random factor is eliminated if `eliminates`.
    pub fn of(options: &Options, eliminates: bool) -> Option<Self> {
        let features = options.features();
        let mut structure = Self { features, ordinary: features, ..Self::default() };
        let Some(layout) = options.layout() else { return Some(structure) };
        let largest =
            layout.largest_grouping().filter(|_| eliminates).map(|(groups, _)| &groups.name);
        for (index, term) in layout.terms.iter().enumerate() {
            let functions = layout.functions_of(index);
            if term.has_strength() {
                structure.ordinary = structure.ordinary.min(functions.start);
            }
            match term.groups() {
                Some(groups) => {
                    if Some(&groups.name) == largest {
                        structure.skipped.push(functions);
                    }
                    match structure.factors.iter().find(|factor| factor.name() == groups.name) {
                        Some(factor) => (factor.levels() == groups.width()).then_some(())?,
                        None => structure.factors.push(RandomFactor::of(layout, groups)),
                    }
                }
                None if !structure.factors.is_empty() => return None,
                None if term.has_strength() => {
                    structure.smooths.extend(SmoothTerm::all_of(term, functions))
                }
                None => (functions.end <= structure.ordinary).then_some(())?,
            }
        }
        structure.eliminated =
            structure.factors.iter().position(|factor| Some(&factor.groups.name) == largest);
        Some(structure)
    }

    pub fn eliminated_factor(&self) -> Option<&RandomFactor> {
        self.factors.get(self.eliminated?)
    }

    /// The column of the Gram matrix that holds a function, unless its factor is eliminated. The
    /// ones are column 0.
    pub fn column(&self, function: usize) -> Option<usize> {
        let mut column = function + 1;
        for skipped in self.skipped.iter().take_while(|own| own.start <= function) {
            (skipped.end <= function).then_some(())?;
            column -= skipped.len();
        }
        Some(column)
    }

    /// The number of columns of the Gram matrix before the target's.
    pub fn columns(&self) -> usize {
        1 + self.features - self.skipped.iter().map(Range::len).sum::<usize>()
    }
}
