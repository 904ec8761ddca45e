//! All that a posterior keeps of its data.

use linreg_core::{
    Engine, Error, ROUNDING_UNIT, Result, Rounding, Rows, SufficientStats, Table, Tally, Target,
    Transposed, WeightKind,
};

use crate::reading::Reading;
use crate::{Route, limits, solve};

#[derive(Clone, Debug)]
pub(super) struct Observations {
    pub held: Held,
    pub features: usize,
    /// Usable or not.
    pub nrows: usize,
    pub tally: Tally,
    /// The kind that says most: sigmas, then precisions, then counts.
    pub weight_kind: Option<WeightKind>,
    /// The rounding units in which the features and the target were stored.
    pub stored_units: (f64, f64),
    pub fingerprint: u64,
}

#[derive(Clone, Debug)]
pub(super) enum Held {
    Nothing,
    /// While they are fewer than the slopes, the rows are their own smallest summary.
    Rows(Rows),
    Summary(Summary),
}

#[derive(Clone, Debug)]
pub(super) struct Summary {
    pub stats: SufficientStats,
    pub route: Route,
    /// Its rounding, in a form that stays small however later rows change the conditioning.
    lasting: Rounding,
}

impl Summary {
    /// Sums that are enough for least squares on these rows are enough under any prior, and
    /// beside any other rows.
    fn of(table: &Table<'_>, engine: &Engine) -> Result<Self> {
        let (stats, route, relative_error) = solve::summarise(table, engine)?;
        let lasting = match route {
            Route::Plain => Rounding { energy: relative_error, ..Rounding::default() },
            _ => stats.products.rounding,
        };
        Ok(Self { stats, route, lasting })
    }

    fn merged(mut self, mut other: Self) -> Self {
        (self.stats.products.rounding, other.stats.products.rounding) =
            (self.lasting, other.lasting);
        let stats = self.stats.merged(&other.stats);
        let route = if self.route == Route::Extended || other.route == Route::Plain {
            other.route
        } else {
            self.route
        };
        Self { lasting: stats.products.rounding, stats, route }
    }
}

impl Held {
    fn into_summary(self, reading: &Reading) -> Result<Option<Summary>> {
        match self {
            Self::Nothing => Ok(None),
            Self::Summary(summary) => Ok(Some(summary)),
            Self::Rows(rows) => {
                let target = rows.target();
                Summary::of(
                    &reading.table(rows.view()?)?.with_targets(target.observed()?, &[0])?,
                    &reading.engine,
                )
                .map(Some)
            }
        }
    }
}

impl Observations {
    pub fn none(features: usize) -> Self {
        let stored_units = (ROUNDING_UNIT, ROUNDING_UNIT);
        Self {
            held: Held::Nothing,
            features,
            nrows: 0,
            tally: Tally::default(),
            weight_kind: None,
            stored_units,
            fingerprint: 0,
        }
    }

    /// One for each target of a table that follows `earlier` rows.
    pub fn of(table: &Table<'_>, engine: &Engine, earlier: usize) -> Result<Vec<Self>> {
        let targets = 0..table.targets();
        let (held, tally): (Vec<Held>, _) = if solve::is_wide(table.nrows(), table.features()) {
            let checked = Transposed::new(table)?;
            (targets.map(|k| Held::Rows(table.copy_rows(&checked, k))).collect(), checked.tally)
        } else {
            let all = Summary::of(table, engine)?;
            (
                targets
                    .map(|k| {
                        Held::Summary(Summary {
                            stats: all.stats.with_target(table.features(), k),
                            ..all
                        })
                    })
                    .collect(),
                all.stats.tally,
            )
        };
        let observations = |(k, held)| Self {
            held,
            features: table.features(),
            nrows: table.nrows(),
            tally,
            weight_kind: table.weight_kind(),
            stored_units: (table.rounding_unit(), table.target_rounding_unit()),
            fingerprint: table.fingerprint(k, earlier),
        };
        Ok(held.into_iter().enumerate().map(observations).collect())
    }

    pub fn has_sigmas(&self) -> bool {
        self.weight_kind == Some(WeightKind::Sigmas)
    }

    /// These and the rows of `table`, which may all be unusable.
    pub fn and(&self, table: &Table<'_>, reading: &Reading) -> Result<Self> {
        if self.tally.rows > 0
            && self.has_sigmas() != (table.weight_kind() == Some(WeightKind::Sigmas))
        {
            return Err(Error::Unsuitable {
                argument: "y",
                problem: "must have sigmas in every update of a posterior, or in none",
            });
        }
        limits::check(self.tally.rows.saturating_add(table.nrows()), self.features, true, 1)?;
        let more = match Self::of(table, &reading.engine, self.nrows) {
            Err(Error::NoUsableRows { nrows, .. }) => {
                let fingerprint = self.fingerprint.wrapping_add(table.fingerprint(0, self.nrows));
                return Ok(Self { nrows: self.nrows + nrows, fingerprint, ..self.clone() });
            }
            result => result?.swap_remove(0),
        };
        let mut tally = self.tally;
        tally += more.tally;
        let held = match (self.held.clone(), more.held) {
            (Held::Nothing, held) => held,
            (Held::Rows(mut rows), Held::Rows(later))
                if solve::is_wide(tally.rows, self.features) =>
            {
                rows.extend(&later);
                Held::Rows(rows)
            }
            (earlier, later) => {
                let summaries = [earlier.into_summary(reading)?, later.into_summary(reading)?];
                summaries
                    .into_iter()
                    .flatten()
                    .reduce(Summary::merged)
                    .map_or(Held::Nothing, Held::Summary)
            }
        };
        Ok(Self {
            held,
            features: self.features,
            nrows: self.nrows + more.nrows,
            tally,
            weight_kind: if self.weight_kind == Some(WeightKind::Precision) {
                self.weight_kind
            } else {
                more.weight_kind.or(self.weight_kind)
            },
            stored_units: (
                self.stored_units.0.max(more.stored_units.0),
                self.stored_units.1.max(more.stored_units.1),
            ),
            fingerprint: self.fingerprint.wrapping_add(more.fingerprint),
        })
    }
}
