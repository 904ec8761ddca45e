//! What must hold of loaded parts for no later call to panic. The checksum has already caught
//! accidents, so these do not try to tell whether the numbers are right.

use linreg_core::Matrix;

use crate::bayes::spread::{CovarianceRoot, Loadings};
use crate::model::Options;
use crate::solve::{CholeskyFactor, Estimate, Factorization, Summary};

/// Whether sums of a few of them cannot overflow.
pub(crate) fn are_exponents<'a>(exponents: impl IntoIterator<Item = &'a i32>) -> bool {
    exponents.into_iter().all(|exponent| (-5000..=5000).contains(exponent))
}

fn is_square(matrix: &Matrix, size: usize) -> bool {
    matrix.shape() == (size, size)
}

pub(super) fn is_a_fit(options: &Options, design: &Factorization, estimate: &Estimate) -> bool {
    let (features, CholeskyFactor { root, inverse_root, inverse_low, variances }) =
        (options.features(), &design.factor);
    let mut related = design
        .dependence
        .relations
        .iter()
        .flat_map(|relation| relation.terms.iter().map(|term| term.0).chain([relation.column]));
    options.inputs > 0
        && options.intercept == design.has_intercept()
        && [design.exponents.len(), design.means.len(), estimate.slopes.len()] == [features; 3]
        && design.aliased.len() >= features + usize::from(options.intercept)
        && design.rank <= features + 1
        && are_exponents(design.exponents.iter().chain([&design.root_exponent, &estimate.exponent]))
        && is_square(root, variances.len())
        && is_square(inverse_root, variances.len())
        && (is_square(inverse_low, variances.len()) || is_square(inverse_low, 0))
        && related.all(|column| column < features)
}

impl Summary {
    pub(crate) fn is_consistent(&self, features: usize) -> bool {
        self.shape.features == features
            && (1..=crate::MAX_SHORT_SIDE + 1).contains(&self.shape.targets)
            && self.shape.nrows <= usize::MAX / 8
            && self.stats.is_consistent(features + self.shape.targets)
    }
}

impl Loadings {
    pub(crate) fn has_size(&self, size: usize) -> bool {
        match self {
            Self::Diagonal(scales) => scales.len() == size,
            Self::Full(matrix) => is_square(matrix, size),
        }
    }
}

impl CovarianceRoot {
    pub(crate) fn has_size(&self, size: usize) -> bool {
        match self {
            Self::Dense(root) => root.nrows() == size,
            Self::Widened(..) => false,
            Self::LowRank(low) => {
                low.loadings.has_size(size) && low.directions.shape() == (size, low.scales.len())
            }
        }
    }
}
