//! Whether two summaries, or a summary and a model, describe the same columns.

use std::sync::Arc;

use linreg_core::{Error, Result, WeightKind};
use linreg_engine::data::{Basis, Shape};

use crate::basis::are_same;
use crate::check;
use crate::fit::{InputNames, Options};

pub(super) fn check_alike(ours: &Shape, theirs: &Shape, argument: &'static str) -> Result<()> {
    check::not_sampling(theirs.weight_kind)?;
    if theirs.targets != ours.targets {
        let reason = "like the rows before";
        return Err(Error::Mismatch {
            argument,
            unit: "targets",
            found: theirs.targets,
            expected: ours.targets,
            reason,
        });
    }
    if (ours.weight_kind == Some(WeightKind::Sigmas))
        != (theirs.weight_kind == Some(WeightKind::Sigmas))
    {
        return Err(Error::Unsuitable {
            argument,
            problem: "must have sigmas if the rows before had them, and only then",
        });
    }
    Ok(())
}

/// A test of whether two bases are the same.
type BasisTest = fn(&Arc<dyn Basis>, &Arc<dyn Basis>) -> bool;

/// Whether two bases are the same or print alike. That suffices to fit a model to a summary, since
/// the summary's own basis is the one used.
pub(super) fn look_alike(first: &Arc<dyn Basis>, second: &Arc<dyn Basis>) -> bool {
    are_same(first, second) || format!("{first:?}") == format!("{second:?}")
}

/// Checks that two learnt sets of options have the same basis, and the same columns in order.
pub(super) fn check_same(
    ours: &Options,
    theirs: &Options,
    argument: &'static str,
    is_same: BasisTest,
) -> Result<()> {
    let bases =
        [ours, theirs].map(|options| options.basis.as_ref().filter(|basis| !basis.is_identity()));
    let problem = match bases {
        [None, None] => None,
        [Some(a), Some(b)] if is_same(a, b) => None,
        [Some(a), Some(b)] if look_alike(a, b) => Some(
            "has a basis that is not known to be the same; clone one summary or one Functions for \
             both, or implement Basis::is_same_as",
        ),
        _ => Some("has another basis, or one that learnt other knots or levels"),
    };
    problem.map_or(Ok(()), |problem| Err(Error::Unsuitable { argument, problem }))?;
    check_order(&ours.columns, &theirs.columns, argument)
}

pub(super) fn check_order(
    ours: &Option<Arc<[String]>>,
    theirs: &Option<Arc<[String]>>,
    argument: &'static str,
) -> Result<()> {
    match (ours, theirs) {
        (Some(a), Some(b)) if a != b => Err(Error::Unsuitable {
            argument,
            problem: "has columns of other names, or in another order",
        }),
        _ => Ok(()),
    }
}

/// A copy of `ours` with the basis and the columns that `theirs` has learnt. If `ours` has a basis,
/// it must be the same.
pub(super) fn adopted(
    ours: &Options,
    theirs: &Options,
    argument: &'static str,
    is_same: BasisTest,
) -> Result<Options> {
    let reads_by_name = theirs.basis.as_ref().is_some_and(|basis| basis.inputs().is_some());
    if reads_by_name && ours.names.0.is_some() && ours.names.0 != theirs.names.0 {
        return Err(Error::Unsuitable {
            argument: "names",
            problem: "must be given to the summary that has the rows, as its terms go by them",
        });
    }
    let mut options = ours.clone();
    options.names = InputNames(ours.names.0.clone().or_else(|| theirs.names.0.clone()));
    options.names.check_length(theirs.inputs)?;
    let is_same_formula =
        ours.formula().zip(theirs.formula()).is_some_and(|(a, b)| a.text() == b.text());
    if theirs.formula().is_some() {
        options.intercept &= theirs.intercept;
        options.aliasing = if is_same_formula { ours.aliasing } else { theirs.aliasing };
    }
    let has_only_formula =
        is_same_formula && ours.terms().is_some_and(|own| own.requests.is_empty());
    if ours.basis.is_some() && !has_only_formula {
        let learnt = Options { names: theirs.names.clone(), ..ours.clone() }
            .without_rows_like(
                theirs.inputs,
                theirs.basis.as_ref().and_then(|basis| basis.inputs()).unwrap_or_default(),
                Some(true),
            )
            .map_err(|_| Error::Unsuitable {
                argument: "a basis that learns",
                problem: "must be given only to the summary that has the rows",
            })?;
        check_same(&learnt, theirs, argument, is_same)?;
    }
    options.basis.clone_from(&theirs.basis);
    options.columns = theirs.columns.clone().or_else(|| options.names.0.clone());
    options.check_names()?;
    Ok(Options { inputs: theirs.inputs, coverage: theirs.coverage.clone(), ..options })
}
