//! The kinds of covariance that a caller can ask for.

use std::sync::Arc;

use linreg_engine::data::{Factor, Keys};

/// How [`Ols`](crate::Ols) estimates the covariance of its coefficients. Every table, test and
/// interval of the fit uses this estimate, with Student's t.
///
/// Below, eₙ is a weighted residual, hₙ a leverage, and K the rank. Each kind but `Classical` takes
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
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Covariance {
    /// σ²(ΦᵀWΦ)⁻¹, for noise of constant variance.
    Classical,
    /// White's heteroskedasticity-consistent estimator, from the squared residuals eₙ².
    Hc0,
    /// White's estimator (HC0) times N/(N − K), for N rows and rank K.
    Hc1,
    /// White's estimator from eₙ²/(1 − hₙ). What a row of leverage 1 decides has no standard error.
    Hc2,
    /// White's estimator from eₙ²/(1 − hₙ)², the safest for few rows. Leverage 1 is as in `Hc2`.
    Hc3,
    /// Cluster-robust. See [`cluster`](Self::cluster), [`two_way_cluster`](Self::two_way_cluster).
    Cluster(Clusters),
    /// Robust to autocorrelation up to this many lags. See [`newey_west`](Self::newey_west).
    NeweyWest(usize),
}

/// The cluster of each row, for one-way or two-way clustering.
#[derive(Clone, Debug, PartialEq)]
pub struct Clusters(pub(crate) Arc<[Factor]>);

impl Covariance {
    /// Cluster-robust errors, for noise correlated among rows with the same id. With G clusters,
    /// the correction is G/(G − 1)·(N − 1)/(N − K), and tests have G − 1 degrees of freedom.
    pub fn cluster<A>(ids: &(impl Keys<A> + ?Sized)) -> Self {
        Self::Cluster(Clusters(Arc::new([ids.groups("ids")])))
    }

    /// Two-way clustered errors: the sum of the two one-way covariances, less that of their
    /// intersections, each with its own correction. If G is the smaller cluster count, tests
    /// have G − 1 degrees of freedom. A variance can be negative; its standard error is then NaN.
    pub fn two_way_cluster<A, B>(
        first: &(impl Keys<A> + ?Sized),
        second: &(impl Keys<B> + ?Sized),
    ) -> Self {
        let (first, second) = (first.groups("ids"), second.groups("ids"));
        let both = first.crossed(&second);
        Self::Cluster(Clusters(Arc::new([first, second, both])))
    }

    /// Newey–West (HAC) errors, for rows in time order with noise correlated up to `lags` apart. It
    /// uses Bartlett weights 1 − lag/(lags + 1) and no correction. Dropped rows leave no gap.
    pub fn newey_west(lags: usize) -> Self {
        Self::NeweyWest(lags)
    }

    /// A clause for the description of a model that may have this option.
    pub(crate) fn describe(covariance: Option<&Self>) -> String {
        match covariance {
            None => String::new(),
            Some(Self::Classical) => ", with classical errors".to_owned(),
            Some(Self::Cluster(_)) => ", with clustered errors".to_owned(),
            Some(Self::NeweyWest(lags)) => format!(", with Newey–West errors of {lags} lags"),
            Some(robust) => format!(", with {} errors", format!("{robust:?}").to_uppercase()),
        }
    }

    pub(crate) fn clusters(&self) -> &[Factor] {
        if let Self::Cluster(Clusters(ways)) = self { ways } else { &[] }
    }
}
