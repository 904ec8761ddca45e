//! The records of the library's own bases: their options, and what they learnt.

use std::sync::Arc;

use linreg_engine::data::{Basis, Purpose, Training};
use serde::{Deserialize, Serialize};

use super::formula::{FormulaRecord, TransformRecord};
use super::record::{Code, Record, records, serde_by_record};
use crate::basis::knots::Knots;
use crate::basis::local::Centres;
use crate::basis::orthogonal::Orthogonal;
use crate::basis::smooth::Smooth;
use crate::basis::spline::Placing;
use crate::basis::terms::contrasts::Contrasts;
use crate::basis::terms::grouping::Grouping;
use crate::basis::terms::layout::TermLayout;
use crate::basis::terms::levels::Levels;
use crate::basis::terms::part::{Coding, Part};
use crate::basis::terms::term::Term;
use crate::basis::terms::{KnownLevels, TermKind, TermRequest};
use crate::basis::{
    Column, Fourier, Gaussian, Outside, Polynomial, Sigmoid, Spline, Terms, downcast,
};
use crate::limits::MAX_COEFFICIENTS;

records! {
    struct PolynomialRecord for Polynomial {
        degree: usize,
        has_interactions: bool,
        ..{ monomials: Vec::new() }
    };

    struct FourierRecord for Fourier { period: f64, harmonics: usize, };

    enum CentresRecord for Centres { Given(centres: Vec<f64>), ToLearn, Over(ranges: Vec<(f64, f64)>), };

    struct GaussianRecord for Gaussian { count: usize, width: Option<f64>, centres: CentresRecord, };

    struct SigmoidRecord for Sigmoid { count: usize, width: Option<f64>, centres: CentresRecord, };

    enum PlacingRecord for Placing { Quantiles, Even, Given(knots: Vec<f64>), };

    enum OutsideRecord for Outside { Linear, Constant, Polynomial, Error, };

    struct KnotsRecord for Knots { at: Vec<f64>, degree: usize, };

    struct SplineRecord for Spline {
        degree: usize,
        is_natural: bool,
        count: usize,
        placing: PlacingRecord,
        outside: OutsideRecord,
        keeps_first: bool,
        knots: Vec<KnotsRecord>,
        ..{ starts: Vec::new(), banding: Default::default() }
    };

    enum ColumnRecord for Column { Name(name: String), Index(index: usize), };

    enum TermKindRecord for TermKind { Linear, Curve(basis: BasisRecord), Categorical, Indicators, };

    enum RequestRecord for TermRequest {
        Main(column: ColumnRecord, kind: TermKindRecord),
        Interaction(columns: Vec<ColumnRecord>),
    };

    struct KnownLevelsRecord for KnownLevels { column: ColumnRecord, levels: Vec<String>, is_text: bool, };

    struct ContrastsRecord for Contrasts { needs_exact_margin: bool, replaces_intercept: bool, };

    enum CodingRecord for Coding {
        Linear,
        Curve(basis: BasisRecord),
        Category { levels: LevelsRecord, reference: Option<usize> },
        Group(grouping: GroupingRecord),
    };

    struct OrthogonalRecord for Orthogonal {
        shift: f64,
        count: f64,
        alphas: Vec<f64>,
        betas: Vec<f64>,
    } if |basis| basis.alphas.len() > basis.betas.len();

    struct PartRecord for Part {
        column: usize,
        name: String,
        coding: CodingRecord,
        transform: Option<TransformRecord>,
    } if |part| {
        let operands = part.transform.as_ref().map(|own| &own.expression.operands);
        operands.is_none_or(|own| own[0].column == part.column)
            && part.grouping().is_none_or(|own| Some(own.factors.len()) == operands.map(Vec::len))
    };

    struct TermsRecord for Terms {
        requests: Vec<RequestRecord>,
        references: Vec<(ColumnRecord, String)>,
        known: Vec<KnownLevelsRecord>,
        #[serde(default)]
        formula: Option<FormulaRecord>,
        #[serde(default = "super::migration::contrasts_of_version_1")]
        contrasts: ContrastsRecord,
        /// The coded parts of each term, saved so that a later coding rule cannot change them.
        learnt: Option<LayoutRecord>,
    };
}
serde_by_record!(
    Polynomial: PolynomialRecord,
    Fourier: FourierRecord,
    Gaussian: GaussianRecord,
    Sigmoid: SigmoidRecord,
    Outside: OutsideRecord,
    Spline: SplineRecord,
    Column: ColumnRecord,
    Terms: TermsRecord,
);

#[derive(Serialize, Deserialize)]
pub struct LevelsRecord {
    names: Vec<String>,
    is_text: bool,
}

impl Record<Levels> for LevelsRecord {
    fn of(levels: &Levels) -> Self {
        Self { names: levels.names.clone(), is_text: levels.is_text() }
    }

    fn restore(self) -> Option<Levels> {
        Levels::given(self.names, self.is_text, "").ok()
    }
}

#[derive(Serialize, Deserialize)]
pub struct GroupingRecord {
    factors: Vec<LevelsRecord>,
    /// The high and the low 64 bits of each key.
    keys: Vec<(u64, u64)>,
}

impl Record<Grouping> for GroupingRecord {
    fn of(grouping: &Grouping) -> Self {
        let keys = grouping.keys().iter().map(|&key| ((key >> 64) as u64, key as u64)).collect();
        Self { factors: Record::of(&grouping.factors), keys }
    }

    fn restore(self) -> Option<Grouping> {
        let keys =
            self.keys.into_iter().map(|(high, low)| u128::from(high) << 64 | u128::from(low));
        Some(Grouping::new(self.factors.restore()?)?.with_keys(keys)).filter(|own| own.count() > 0)
    }
}

#[derive(Serialize, Deserialize)]
pub struct SmoothRecord {
    knots: Vec<f64>,
    is_cyclic: bool,
    sample: Vec<f64>,
}

impl Record<Smooth> for SmoothRecord {
    fn of(smooth: &Smooth) -> Self {
        Self {
            knots: smooth.knots.at.clone(),
            is_cyclic: smooth.is_cyclic,
            sample: smooth.sample.clone(),
        }
    }

    fn restore(self) -> Option<Smooth> {
        Smooth::new(self.knots, self.is_cyclic, self.sample)
    }
}

#[derive(Serialize, Deserialize)]
pub struct LayoutRecord {
    terms: Vec<Vec<PartRecord>>,
    offset: Option<TransformRecord>,
}

impl Record<TermLayout> for LayoutRecord {
    fn of(layout: &TermLayout) -> Self {
        let terms = layout.terms.iter().map(|term| Record::of(&term.parts)).collect();
        Self { terms, offset: Record::of(&layout.offset) }
    }

    fn restore(self) -> Option<TermLayout> {
        let mut terms = Vec::new();
        for record in self.terms {
            let mut parts: Vec<Part> = record.restore()?;
            parts.iter_mut().try_for_each(|part| prepare(&mut part.coding))?;
            let term = Term::new(parts);
            let is_sound = !term.parts.is_empty() && (1..=MAX_COEFFICIENTS).contains(&term.width());
            terms.push(is_sound.then_some(term)?);
        }
        Some(TermLayout::new(terms, self.offset.restore()?))
    }
}

/// Checks a restored coding, and rebuilds the lookup tables of its basis. `None` if it is invalid.
pub(super) fn prepare(coding: &mut Coding) -> Option<()> {
    match coding {
        Coding::Curve(basis) => *basis = prepared(basis, 1).filter(|own| own.width(1) > 0)?,
        Coding::Category { levels, reference: Some(reference) } => {
            (*reference < levels.names.len() && levels.names.len() > 1).then_some(())?;
        }
        _ => {}
    }
    Some(())
}

/// Checks the options of a restored basis of `inputs` columns, and rebuilds its lookup tables. The
/// basis is shown no rows, so it learns nothing. `None` if it is invalid.
pub(super) fn prepared(basis: &Arc<dyn Basis>, inputs: usize) -> Option<Arc<dyn Basis>> {
    (basis.width(inputs) <= MAX_COEFFICIENTS).then_some(())?;
    if let Some(read) = basis.inputs() {
        return read.iter().all(|input| input.column < inputs).then(|| Arc::clone(basis));
    }
    let training = Training::without_rows(inputs, None, &[], Purpose::default());
    Some(basis.learn(&training).ok()?.unwrap_or_else(|| Arc::clone(basis)))
}

macro_rules! bases {
    ($($name:ident($record:ty)),*) => {
        #[derive(Serialize, Deserialize)]
        pub enum BasisRecord { $($name($record),)* Other(Code) }

        impl Record<Arc<dyn Basis>> for BasisRecord {
            fn of(basis: &Arc<dyn Basis>) -> Self {
                $(if let Some(own) = downcast::<$name>(&**basis) {
                    return Self::$name(Record::of(own));
                })*
                let advice = "use the library's own bases, or work out the columns before fitting";
                Self::Other(Code::new(format_args!("the basis {basis:?}"), advice))
            }

            fn restore(self) -> Option<Arc<dyn Basis>> {
                match self {
                    $(Self::$name(record) => Some(Arc::new(Record::<$name>::restore(record)?)),)*
                    Self::Other(_) => None,
                }
            }
        }
    };
}

bases!(
    Polynomial(PolynomialRecord),
    Gaussian(GaussianRecord),
    Sigmoid(SigmoidRecord),
    Spline(SplineRecord),
    Fourier(FourierRecord),
    Orthogonal(OrthogonalRecord),
    Smooth(SmoothRecord),
    Terms(TermsRecord)
);
