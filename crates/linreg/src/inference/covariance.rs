//! The kinds of covariance that a caller can ask for.

use std::hash::Hash;
use std::sync::Arc;

use crate::keys::Groups;

/// How [`Ols`](crate::Ols) estimates the covariance of its coefficients. Every table, test and
/// interval of the fit follows, and all use Student's t.
///
/// Below, eₙ is a weighted residual, hₙ a leverage, and K the rank. Each kind but the first takes
/// another pass over the rows.
///
/// ```
/// use linreg::{Covariance, Ols};
///
/// let (x, y) = ([0.0, 1.0, 2.0, 3.0, 4.0], [1.0, 3.0, 2.0, 5.0, 4.0]);
/// let fit = Ols::new().covariance(Covariance::Hc0).fit(&x, &y)?;
/// assert!((fit.covariance()[(1, 1)] - 26.0 / 625.0).abs() < 1e-15);
/// # Ok::<(), linreg::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Covariance {
    /// σ²(ΦᵀWΦ)⁻¹, for noise of one variance.
    Classical,
    /// White's, for noise of any variance, from eₙ².
    Hc0,
    /// That, times N/(N − K).
    Hc1,
    /// From eₙ²/(1 − hₙ). What a row of leverage 1 determines has no standard error.
    Hc2,
    /// From eₙ²/(1 − hₙ)², likewise. It is the safest for few rows.
    Hc3,
    /// See [`cluster`](Self::cluster) and [`two_way_cluster`](Self::two_way_cluster).
    Cluster(Clusters),
    /// See [`newey_west`](Self::newey_west).
    NeweyWest(usize),
}

/// The cluster of each row, in one way or in two.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clusters(pub(super) Arc<[Groups]>);

impl Covariance {
    /// For noise that is correlated among rows with the same id. With G clusters, it has the
    /// correction G/(G − 1)·(N − 1)/(N − K), and G − 1 degrees of freedom.
    pub fn cluster(ids: impl IntoIterator<Item = impl Hash + Eq>) -> Self {
        Self::Cluster(Clusters(Arc::new([Groups::of(ids)])))
    }

    /// The sum of the two ways' covariances, less that of their intersections, each with its own
    /// correction. The degrees of freedom are the smaller G − 1. A variance can come out negative,
    /// and its standard error is then NaN.
    pub fn two_way_cluster(
        first: impl IntoIterator<Item = impl Hash + Eq>,
        second: impl IntoIterator<Item = impl Hash + Eq>,
    ) -> Self {
        let (first, second) = (Groups::of(first), Groups::of(second));
        let both = Groups::of(first.of_row.iter().zip(&second.of_row));
        Self::Cluster(Clusters(Arc::new([first, second, both])))
    }

    /// For rows in order of time, whose noise is correlated up to so many `lags`. It has Bartlett's
    /// weights 1 − lag/(lags + 1), and no correction. Rows that are left out leave no gap.
    pub fn newey_west(lags: usize) -> Self {
        Self::NeweyWest(lags)
    }

    pub(crate) fn check_length(&self, nrows: usize) -> crate::Result<()> {
        match self {
            Self::Cluster(Clusters(ways)) => {
                ways.iter().try_for_each(|groups| groups.check_length("ids", nrows))
            }
            _ => Ok(()),
        }
    }
}
