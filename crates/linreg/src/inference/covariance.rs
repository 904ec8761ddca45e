//! The kinds of covariance that a caller can ask for.

use std::sync::Arc;

use linreg_engine::data::{Factor, Keys};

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
#[derive(Clone, Debug, PartialEq)]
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
#[derive(Clone, Debug, PartialEq)]
pub struct Clusters(pub(crate) Arc<[Factor]>);

impl Covariance {
    /// For noise that is correlated among rows with the same id. With G clusters, it has the
    /// correction G/(G − 1)·(N − 1)/(N − K), and G − 1 degrees of freedom.
    pub fn cluster<A>(ids: &(impl Keys<A> + ?Sized)) -> Self {
        Self::Cluster(Clusters(Arc::new([ids.groups("ids")])))
    }

    /// The sum of the two ways' covariances, less that of their intersections, each with its own
    /// correction. The degrees of freedom are the smaller G − 1. A variance can come out negative,
    /// and its standard error is then NaN.
    pub fn two_way_cluster<A, B>(
        first: &(impl Keys<A> + ?Sized),
        second: &(impl Keys<B> + ?Sized),
    ) -> Self {
        let (first, second) = (first.groups("ids"), second.groups("ids"));
        let both = first.crossed(&second);
        Self::Cluster(Clusters(Arc::new([first, second, both])))
    }

    /// For rows in order of time, whose noise is correlated up to so many `lags`. It has Bartlett's
    /// weights 1 − lag/(lags + 1), and no correction. Rows that are left out leave no gap.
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
