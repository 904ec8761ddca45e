//! Loads values saved in format versions 1 and 2. Version 2 only added fields to version 1.

use linreg_core::{Route, WeightKind};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::basis::ContrastsRecord;
use super::envelope::{Opened, Refusal};
use super::fit::{
    CholeskyRecord, DependenceRecord, EstimateRecord, FactorizationRecord, FitRecord, FitsRecord,
    InterceptRecord, ProvenanceRecord, SampleRecord, SavedDetails,
};
use super::kernels::{KernelRecord, StandardKernel};
use super::options::OptionsRecord;
use super::process::PROCESS_FIT;
use super::record::DdRecord;
use super::summary::TallyRecord;
use crate::basis::{Terms, downcast};
use crate::fit::coverage::Coverage;
use crate::fit::options::Options;

/// Version 1's contrasts: in `x:z:g`, `g` dropped its reference level only if `x:z` was a term.
pub(super) fn contrasts_of_version_1() -> ContrastsRecord {
    ContrastsRecord { needs_exact_margin: true, replaces_intercept: false }
}

/// Codes `Terms` from before version 3, which saved the levels and coding rule but not the result.
pub(super) fn code_terms(options: &mut Options) -> Option<()> {
    let terms = options.basis.as_deref().and_then(downcast::<Terms>);
    if terms.is_some_and(|terms| terms.learnt.is_none()) {
        let coded = options.without_rows_like(options.inputs, &[], None).ok()?;
        options.basis = coded.basis;
    }
    Some(())
}

/// An empty count of the rows outside a learnt range, for version 1, which did not count them.
pub(super) fn coverage_from_now_on(options: &Options) -> Coverage {
    let basis = options.basis.as_deref();
    basis
        .map_or_else(Coverage::default, |basis| Coverage::of(basis, options.inputs, None, |_| true))
}

/// Fits as saved before version 3: each had the least-squares fields, left empty if unfactored.
#[derive(Deserialize)]
pub(super) struct OldFits<R> {
    designs: Vec<(OptionsRecord, OldDesign)>,
    fits: Vec<OldFit<R>>,
}

#[derive(Deserialize)]
struct OldFit<R> {
    design: usize,
    estimate: OldEstimate,
    details: R,
}

#[derive(Deserialize)]
struct OldEstimate {
    #[serde(flatten)]
    estimate: EstimateRecord,
    dof: f64,
}

#[derive(Deserialize)]
struct OldObjective {
    lambda: f64,
    intercept: InterceptRecord,
}

#[derive(Deserialize)]
struct OldDesign {
    objective: OldObjective,
    route: Route,
    nrows: usize,
    tally: TallyRecord,
    weight_kind: Option<WeightKind>,
    weight: DdRecord,
    root_exponent: i32,
    exponents: Vec<i32>,
    means: Vec<DdRecord>,
    rank: usize,
    aliased: Vec<bool>,
    factor: CholeskyRecord,
    dependence: DependenceRecord,
    lever: Vec<f64>,
}

impl OldDesign {
    /// Converts to the current record. A fit `has_factor` if its estimate had no condition number.
    fn provenance(self, kind: &str, has_factor: bool) -> ProvenanceRecord {
        let Self {
            objective,
            nrows,
            tally,
            weight_kind,
            weight,
            root_exponent,
            exponents,
            means,
            ..
        } = self;
        let OldObjective { lambda, intercept } = objective;
        let route = if kind == "LmsFit" { Route::Descent } else { self.route };
        let sample = SampleRecord {
            intercept,
            route,
            nrows,
            tally,
            weight_kind,
            weight,
            root_exponent,
            exponents,
            means,
        };
        let Self { rank, aliased, factor, dependence, lever: whitened_means, .. } = self;
        match kind {
            _ if !has_factor => ProvenanceRecord::Unfactored(sample),
            "Posterior" => ProvenanceRecord::Conditioned(sample, factor),
            _ => ProvenanceRecord::Factored(FactorizationRecord {
                sample,
                lambda,
                rank,
                aliased,
                is_reduced: false,
                factor,
                dependence,
                whitened_means,
            }),
        }
    }
}

pub(super) fn fits<E: SavedDetails>(old: OldFits<E::Record>) -> FitsRecord<E::Record> {
    let mut has_factor = vec![false; old.designs.len()];
    let fit = |OldFit { design, estimate: OldEstimate { estimate, dof }, mut details }| {
        if let Some(has_factor) = has_factor.get_mut(design) {
            *has_factor = estimate.condition_number.is_none();
        }
        E::add_dof(&mut details, dof);
        FitRecord { shared: design, estimate, details }
    };
    let fits = old.fits.into_iter().map(fit).collect();
    let designs = old.designs.into_iter().zip(has_factor);
    let shared = designs
        .map(|((options, design), has_factor)| (options, design.provenance(E::KIND, has_factor)));
    FitsRecord { shared: shared.collect(), fits }
}

/// A kernel as saved before version 3: its own type's serde form, and its printed name.
#[derive(Deserialize)]
struct OldKernel<K> {
    kernel: K,
    kernel_name: String,
}

/// The parameters of one of the library's kernels, in order, or of two that are combined.
#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
enum OldParameters {
    Pair(Box<[Self; 2]>),
    Own { amplitude: f64, length: Option<f64>, period: Option<f64> },
}

impl OldParameters {
    fn in_order(&self) -> Vec<f64> {
        match *self {
            Self::Pair(ref parts) => parts.iter().flat_map(Self::in_order).collect(),
            Self::Own { amplitude, length, period } => {
                [amplitude].into_iter().chain(length).chain(period).collect()
            }
        }
    }
}

pub(super) fn old_kernel<K: DeserializeOwned>(opened: &Opened) -> Result<KernelRecord<K>, Refusal> {
    if let Ok(OldKernel { kernel, kernel_name: name }) = opened.record(PROCESS_FIT) {
        return Ok(KernelRecord::Custom { name, kernel });
    }
    let OldKernel::<OldParameters> { kernel, kernel_name: name } = opened.record(PROCESS_FIT)?;
    Ok(KernelRecord::Standard(StandardKernel { name, parameters: kernel.in_order() }))
}
