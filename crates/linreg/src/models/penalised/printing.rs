//! What a penalised fit prints.

use std::fmt::{self, Display, Formatter};

use super::{Norm, PenalisedDetails};
use crate::fit::Fit;
use crate::report::CoefficientTable;
use crate::text::number;

impl<N: Norm> Display for Fit<PenalisedDetails<N>> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (penalty, loss) = (self.penalty(), self.loss());
        let is_covered = penalty.covers_intercept && self.has_intercept();
        let [l1, l2] = match is_covered {
            true => ["(|intercept| + ‖slopes‖₁)", "(intercept² + ‖slopes‖²)"],
            false => ["‖slopes‖₁", "‖slopes‖²"],
        };
        let lambda = if self.curve().is_some() {
            number(penalty.lambda, 6)
        } else {
            format!("{:?}", penalty.lambda)
        };
        match self.ratio() {
            None => write!(f, "Ridge: minimises {loss} + {lambda}·{l2}")?,
            Some(1.0) => write!(f, "Lasso: minimises {loss}/(2n) + {lambda}·{l1}")?,
            Some(ratio) => {
                let divisor = if penalty.scales_target { "(2·sd y)" } else { "2" };
                write!(
                    f,
                    "Elastic net: minimises {loss}/(2n) + {lambda}·({ratio:?}·{l1} + (1 − \
                     {ratio:?})·{l2}/{divisor})"
                )?;
            }
        }
        write!(
            f,
            "{}",
            if penalty.is_standardized { ", on standardised slopes" } else { ", in raw units" }
        )?;
        write!(
            f,
            "{}",
            if penalty.factors.is_some() { ", with a factor for each slope" } else { "" }
        )?;
        if self.ratio().is_none()
            && self
                .options()
                .penalties_with_roughness(penalty.line_share)
                .is_ok_and(|own| !own.is_empty())
        {
            f.write_str(", or a term's own penalty")?;
        }
        self.family().map_or(Ok(()), |family| write!(f, "\nFamily: {family}"))?;
        self.chosen_by().map_or(Ok(()), |criterion| write!(f, "\nλ was chosen by {criterion}"))?;
        let size = match self.ratio() {
            None => format!("effective degrees of freedom {}", number(self.details.dof, 4)),
            Some(_) => self.sparsity(),
        };
        self.write_estimates(f, &size)
    }
}

impl<N: Norm> Fit<PenalisedDetails<N>> {
    /// The estimates, to export.
    pub fn table(&self) -> CoefficientTable {
        self.estimates()
    }
}
