//! The losses that resist outliers, as functions of u: a residual over the scale.

/// Huber's loss with this threshold: quadratic within it, and linear beyond.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct HuberLoss(pub f64);

impl HuberLoss {
    /// The threshold that keeps 95% of the efficiency of least squares under normal noise.
    pub const EFFICIENT: Self = Self(1.345);

    /// The first derivative ψ.
    #[inline(always)]
    pub fn slope(self, u: f64) -> f64 {
        u.max(-self.0).min(self.0)
    }

    /// The second derivative ψ′.
    #[inline(always)]
    pub fn curvature(self, u: f64) -> f64 {
        f64::from(u.abs() <= self.0)
    }

    /// ψ(u)/u.
    pub fn weight(self, u: f64) -> f64 {
        (self.0 / u.abs()).min(1.0)
    }
}

/// Tukey's bisquare loss with this cutoff, beyond which it is constant.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bisquare(f64);

impl Bisquare {
    /// The cutoff under which a mean `bounded` loss of ½ gives the deviation of normal noise.
    pub const RESISTANT: Self = Self(1.54764);
    /// The cutoff that keeps 95% of the efficiency of least squares under normal noise.
    pub const EFFICIENT: Self = Self(4.685061);

    /// (u/cutoff)², but at most 1.
    #[inline(always)]
    fn share(self, u: f64) -> f64 {
        let square = u * u * self.0.powi(-2);
        if square < 1.0 { square } else { 1.0 }
    }

    /// The loss χ, scaled to rise from 0 to 1.
    #[inline(always)]
    pub fn bounded(self, u: f64) -> f64 {
        let share = self.share(u);
        share * (3.0 - share * (3.0 - share))
    }

    /// u·χ′(u): the rate at which the `bounded` loss falls with the logarithm of the scale.
    #[inline(always)]
    pub fn elasticity(self, u: f64) -> f64 {
        6.0 * self.share(u) * self.weight(u)
    }

    /// ψ(u)/u, which is 1 at zero.
    #[inline(always)]
    pub fn weight(self, u: f64) -> f64 {
        (1.0 - self.share(u)) * (1.0 - self.share(u))
    }

    /// The first derivative ψ.
    #[inline(always)]
    pub fn slope(self, u: f64) -> f64 {
        self.clamped(u) * self.weight(u)
    }

    /// The second derivative ψ′, which is negative in the outer part.
    #[inline(always)]
    pub fn curvature(self, u: f64) -> f64 {
        (1.0 - self.share(u)) * (1.0 - 5.0 * self.share(u))
    }

    /// Limits u to the cutoff, so that an infinite u times a zero derivative is zero.
    #[inline(always)]
    pub fn clamped(self, u: f64) -> f64 {
        u.max(-self.0).min(self.0)
    }
}
