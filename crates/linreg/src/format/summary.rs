//! The records of sums, and of the streams and windows that keep them.

use std::sync::Mutex;

use linreg_core::{Matrix, Route, WeightKind};
use linreg_engine::data::{Shape, Sketch};
use linreg_engine::num::{Dd, Tally};
use linreg_engine::pass::{CrossProducts, Rounding, Whitening};
use linreg_engine::simd::Affine;
use linreg_engine::solve::{BatchSummation, PendingBatches, Stream, Summary};
use linreg_engine::source::Scaling;
use linreg_engine::summary::ScaledSums;
use linreg_engine::window::OnlineWindow;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::envelope::{inconsistent, load, save};
use super::options::OptionsRecord;
use super::record::{DdRecord, MOST_ROWS, Record, is_square, records, serde_by_record};
use crate::fit::options::Options;
use crate::limits::MAX_SHORT_SIDE;
use crate::workflows::window::WindowKind;
use crate::workflows::{Online, SufficientStats, Window};

records! {
    struct TallyRecord for Tally {
        rows: usize,
        observations: f64,
        log_precision: f64,
        effective: Option<f64>,
    } if |tally| tally.rows <= MOST_ROWS;

    struct RoundingRecord for Rounding { products: f64, energy: f64, values: f64, };

    struct ShapeRecord for Shape {
        nrows: usize,
        features: usize,
        targets: usize,
        weight_kind: Option<WeightKind>,
        rounding_unit: f64,
        feature_units: Option<Vec<f64>>,
        target_rounding_unit: f64,
    } if |shape| shape.nrows <= MOST_ROWS && (1..=MAX_SHORT_SIDE + 1).contains(&shape.targets);

    struct AffineRecord for Affine { scale: f64, offset: DdRecord, } if |map| is_scale(map.scale);

    struct ScalingRecord for Scaling {
        maps: Vec<AffineRecord>,
        root_scale: f64,
        ..{ surveyed: 0 }
    } if |scaling| is_scale(scaling.root_scale);

    struct ProductsRecord for CrossProducts {
        width: usize,
        sums: Vec<DdRecord>,
        rounding: RoundingRecord,
        ..{ triangle: None }
    } if |CrossProducts { width, sums, .. }| {
        (1..=sums.len()).contains(width)
            && sums.len() == width * (width + 1) / 2
            && are_finite(sums)
            && sums[0].hi > 0.0
    };

    struct SumsRecord for ScaledSums {
        frame = scaling: ScalingRecord,
        tally: TallyRecord,
        products: ProductsRecord,
        offsets: Vec<DdRecord>,
    } if |ScaledSums { scaling, tally, products, offsets }| {
        [scaling.maps.len(), products.width - 1] == [offsets.len(); 2]
            && are_finite(offsets)
            && tally.rows > 0
    };

    struct SummaryRecord for Summary {
        stats = sums: SumsRecord,
        shape: ShapeRecord,
        route: Route,
        lasting = stable_rounding: RoundingRecord,
        direct = pass_rounding: RoundingRecord,
    } if |Summary { sums, shape, .. }| {
        sums.offsets.len().checked_sub(shape.targets) == Some(shape.features)
    };

    enum BatchSummationRecord for BatchSummation { Plain(error: f64), Whitened(whitening: (Matrix, usize)), Extended, };

    struct PendingRecord for PendingBatches {
        frame = scaling: ScalingRecord,
        way = summation: BatchSummationRecord,
        budgets: Vec<f64>,
        pending: Option<(ProductsRecord, TallyRecord, ShapeRecord)>,
    } if |PendingBatches { scaling, summation, budgets, pending }| {
        let width = scaling.maps.len() + 1;
        budgets.len() == width
            && !matches!(summation, BatchSummation::Whitened(whitening) if whitening.unit.ncols() != width)
            && pending.as_ref().is_none_or(|(products, ..)| products.width == width)
    };

    struct StreamRecord for Stream {
        settled: SummaryRecord,
        verdict = batches: Option<PendingRecord>,
    } if |Stream { settled, batches }| {
        batches.as_ref().is_none_or(|own| own.scaling.maps.len() == settled.sums.offsets.len())
    };

    struct StatsRecord for SufficientStats {
        options: OptionsRecord,
        stream: Option<StreamRecord>,
        #[serde(default)]
        sketch: Vec<f64>,
        skipped: usize,
        targets: Option<Vec<String>>,
        ..{ was_set_late: false }
    } if |SufficientStats { options, stream, skipped, .. }| {
        let features = stream.as_ref().map(|stream| stream.shape().features);
        features == (options.inputs > 0).then(|| options.features()) && *skipped <= MOST_ROWS
    };

    enum WindowKindRecord for WindowKind { Last(rows: usize), HalfLife(rows: f64), Factor(factor: f64), };

    struct WindowRecord for Window { kind: WindowKindRecord, min_rows: Option<usize>, };
}
serde_by_record!(Window: WindowRecord);

fn is_scale(scale: f64) -> bool {
    scale > 0.0 && scale.is_finite()
}

fn are_finite(values: &[Dd]) -> bool {
    values.iter().all(|value| (value.hi + value.lo).is_finite())
}

impl Record<Sketch> for Vec<f64> {
    fn of(sketch: &Sketch) -> Self {
        sketch.0.clone()
    }

    fn restore(self) -> Option<Sketch> {
        Some(Sketch(self))
    }
}

/// A whitening is saved as its unit triangle and the number of columns before the targets.
impl Record<Whitening> for (Matrix, usize) {
    fn of(whitening: &Whitening) -> Self {
        (whitening.unit.clone(), whitening.leading)
    }

    fn restore(self) -> Option<Whitening> {
        let (unit, leading) = self;
        let is_sound = is_square(&unit, unit.ncols()) && (1..unit.ncols()).contains(&leading);
        is_sound.then(|| Whitening::from_triangle(unit, leading))
    }
}

impl Serialize for SufficientStats {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.check().map_err(serde::ser::Error::custom)?;
        save("SufficientStats", &StatsRecord::of(self), [], serializer)
    }
}

impl<'de> Deserialize<'de> for SufficientStats {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        load(deserializer, |opened| {
            opened.record::<StatsRecord>("SufficientStats")?.restore().ok_or_else(inconsistent)
        })
    }
}

#[derive(Serialize, Deserialize)]
struct OnlineRecord {
    options: OptionsRecord,
    window: WindowRecord,
    is_weighted: bool,
    pushed: u64,
    numbers: Vec<f64>,
}

impl Record<Online> for OnlineRecord {
    fn of(online: &Online) -> Self {
        Self {
            options: Record::of(&online.options),
            window: Record::of(&online.window),
            is_weighted: online.is_weighted,
            pushed: online.rows_pushed(),
            numbers: online.running().numbers(),
        }
    }

    fn restore(self) -> Option<Online> {
        let options: Options = self.options.restore()?;
        let window = self.window.restore()?;
        let setup = Online::setup(&options, window).ok().filter(|_| options.inputs > 0)?;
        let running =
            Mutex::new(OnlineWindow::restored(setup.clone(), self.pushed, &self.numbers)?);
        Some(Online { options, window, setup, is_weighted: self.is_weighted, running })
    }
}

impl Serialize for Online {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        save("Online", &OnlineRecord::of(self), [], serializer)
    }
}

impl<'de> Deserialize<'de> for Online {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        load(deserializer, |opened| {
            opened.record::<OnlineRecord>("Online")?.restore().ok_or_else(inconsistent)
        })
    }
}
