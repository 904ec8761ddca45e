//! The records of additive models and their fits.

use std::sync::Arc;

use linreg_core::Matrix;
use linreg_engine::pass::LevelRoots;
use serde::{Deserialize, Serialize};

use super::fit::SavedDetails;
use super::record::{Record, is_square, records};
use crate::fit::Predictor;
use crate::models::additive::Statistics;
use crate::models::additive::structure::Structure;
use crate::models::additive::uncertainty::Uncertainty;
use crate::models::{AdditiveDetails, AdditiveOptions, RandomSummary, SmoothSummary};

records! {
    struct AdditiveOptionsRecord for AdditiveOptions { is_restricted: bool, strengths: Vec<(String, Vec<f64>)>, };

    struct SmoothSummaryRecord for SmoothSummary {
        term: String,
        effective_dof: f64,
        knots: Vec<usize>,
        ranges: Vec<(f64, f64)>,
        strengths: Vec<f64>,
        statistic: f64,
        test_rank: usize,
        p_value: f64,
    };

    struct RandomSummaryRecord for RandomSummary {
        group: String,
        levels: usize,
        effects: Vec<String>,
        std_devs: Vec<f64>,
        correlations: Matrix,
    } if |own| own.std_devs.len() == own.effects.len() && is_square(&own.correlations, own.effects.len());

    struct StatisticsRecord for Statistics {
        is_restricted: bool,
        smooths: Vec<SmoothSummaryRecord>,
        random: Vec<RandomSummaryRecord>,
        test_dfs: Vec<f64>,
        interval_df: f64,
        dof: f64,
        log_likelihood: f64,
        log_evidence: f64,
        fingerprint: u64,
        notes: Vec<String>,
    };

    struct LevelRootsRecord for LevelRoots {
        effects: usize,
        triangles: Vec<f64>,
        ends: Vec<usize>,
        columns: Vec<u32>,
        values: Vec<f64>,
    } if |own| {
        (1..=1024).contains(&own.effects)
            && own.triangles.len() == own.ends.len() * own.effects.pow(2)
            && own.ends.is_sorted()
            && own.ends.last() == Some(&own.columns.len())
            && own.values.len() == own.columns.len() * own.effects
    };

    struct UncertaintyRecord for Uncertainty {
        root: Matrix,
        conditional: usize,
        shifts: Vec<f64>,
        noise: f64,
        effect_roots: Vec<Matrix>,
        levels: Option<LevelRootsRecord>,
        residual: Vec<f64>,
        level_changes: Vec<Matrix>,
        mean_errors: Vec<f64>,
        #[serde(default)]
        prior_noise: Option<f64>,
    } if |own| {
        let fits_levels = |levels: &LevelRoots| {
            levels.columns.iter().all(|&column| (column as usize) < own.residual.len())
                && own.level_changes.iter().all(|change| is_square(change, levels.effects))
        };
        own.conditional <= own.root.nrows() && own.shifts.len() == own.root.ncols() && own.levels.iter().all(fits_levels)
    };
}

#[derive(Serialize, Deserialize)]
pub struct AdditiveRecord {
    uncertainty: UncertaintyRecord,
    statistics: StatisticsRecord,
}

impl SavedDetails for AdditiveDetails {
    const KIND: &'static str = "AdditiveFit";
    type Record = AdditiveRecord;

    fn record(&self) -> AdditiveRecord {
        AdditiveRecord {
            uncertainty: Record::of(&self.uncertainty),
            statistics: Record::of(&self.statistics),
        }
    }

    fn restore(record: AdditiveRecord, predictor: &Predictor) -> Option<Self> {
        let (uncertainty, statistics): (Uncertainty, Statistics) =
            (record.uncertainty, record.statistics).restore()?;
        let structure = Structure::of(predictor.options(), uncertainty.levels.is_some())?;
        let effects = || structure.factors.iter().map(|factor| factor.effects.len());
        let eliminated = structure.eliminated_factor().map(|own| (own.levels(), own.effects.len()));
        let (dependence, _) = predictor.dependence()?;
        let is_sound = uncertainty.shifts.len() == structure.columns()
            && uncertainty
                .effect_roots
                .iter()
                .map(Matrix::shape)
                .eq(effects().map(|count| (count, count)))
            && uncertainty.levels.as_ref().map(|own| (own.count(), own.effects)) == eliminated
            && [uncertainty.mean_errors.len(), statistics.smooths.len()]
                == [structure.smooths.len(); 2]
            && structure.smooths.iter().zip(&statistics.smooths).all(|(term, own)| {
                term.margins()
                    .map(|(_, smooth)| smooth.knots.at.len())
                    .eq(own.knots.iter().copied())
            })
            && statistics.random.iter().map(|own| own.effects.len()).eq(effects())
            && statistics.test_dfs.len()
                == structure.ordinary + usize::from(predictor.sample().has_intercept())
            && dependence.columns().all(|column| column < structure.ordinary);
        is_sound.then(|| Self {
            structure: Arc::new(structure),
            uncertainty: Arc::new(uncertainty),
            statistics,
        })
    }
}
