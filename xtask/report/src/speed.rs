//! Time against rows and against columns, and the project's speed targets.

use std::time::Duration;

use anyhow::Result;
use linreg::Method;
use linreg_benches::{
    Contender, Difficulty, Role, TARGETS, Workload, baselines, bayesian_fits, fits,
};
use linreg_tests::{Data, METHODS, Synthetic};
use serde::Serialize;

use crate::peers::Peers;
use crate::plot::{Axis, Plot, Series};
use crate::section::{Section, against_target, milliseconds, row};

pub const ROUNDS: usize = 21;

#[derive(Serialize)]
pub struct Timing {
    pub name: String,
    pub role: Role,
    /// The median, or `None` if it broke down.
    pub seconds: Option<f64>,
}

/// All contenders on one design.
#[derive(Serialize)]
pub struct Race {
    pub nrows: usize,
    pub ncols: usize,
    pub timings: Vec<Timing>,
}

impl Race {
    /// Times `ours` and the baselines in turn, each for up to `budget`.
    fn run<'a>(work: &'a Workload, ours: Vec<Contender<'a>>, budget: Duration) -> Self {
        let contenders: Vec<_> = ours.into_iter().chain(baselines(work)).collect();
        let times = linreg_benches::race(&contenders, ROUNDS, budget);
        let timings = contenders.into_iter().zip(times).map(|(contender, seconds)| Timing {
            name: contender.name,
            role: contender.role,
            seconds,
        });
        Self { nrows: work.nrows(), ncols: work.ncols, timings: timings.collect() }
    }

    /// Every method and the Bayesian fit, and then the Python peers.
    pub fn with_peers(data: &Data, budget: Duration, peers: &mut Peers) -> Result<Self> {
        let work = Workload::from(data.clone());
        let mut race = Self::run(
            &work,
            fits(&work, &METHODS).into_iter().chain(bayesian_fits(&work)).collect(),
            budget,
        );
        let fits = peers.fit(data, true, budget)?;
        race.timings.extend(fits.into_iter().map(|fit| Timing {
            name: fit.name,
            role: Role::Peer,
            seconds: fit.seconds,
        }));
        Ok(race)
    }

    pub fn shape(&self) -> String {
        format!("{}×{}", self.nrows, self.ncols)
    }

    pub fn seconds(&self, name: &str) -> Option<f64> {
        self.timings.iter().find(|timing| timing.name == name)?.seconds
    }

    fn fastest(&self, role: Role) -> Option<f64> {
        self.timings
            .iter()
            .filter(|timing| timing.role == role)
            .filter_map(|timing| timing.seconds)
            .reduce(f64::min)
    }
}

/// The default fit on one of the shapes that have a target.
#[derive(Serialize)]
struct Trial {
    data: String,
    layout: String,
    target_over_normal_equations: Option<f64>,
    target_over_qr: f64,
    #[serde(flatten)]
    race: Race,
}

#[derive(Serialize)]
pub struct Results {
    pub by_rows: Vec<Race>,
    pub by_columns: Vec<Race>,
    targets: Vec<Trial>,
}

pub fn measure(quick: bool, peers: &mut Peers) -> Result<Results> {
    let (rows, columns, most_cells): (&[usize], &[usize], _) = match quick {
        true => (&[100, 1_000, 10_000, 200_000], &[5, 20, 100, 300], 1_000_000),
        false => (&[100, 1_000, 10_000, 100_000, 1_000_000], &[5, 20, 100, 300, 1_000], usize::MAX),
    };
    let (height, budget) = if quick {
        (5_000, Duration::from_millis(150))
    } else {
        (20_000, Duration::from_millis(1_500))
    };
    let trials =
        TARGETS.iter().flat_map(|target| target.shapes.iter().map(move |&shape| (target, shape)));
    let trials: Vec<_> = trials.filter(|(_, (nrows, ncols))| nrows * ncols <= most_cells).collect();

    let (mut step, steps) = (0, rows.len() + columns.len() + trials.len());
    let mut announce = |difficulty: Difficulty, nrows: usize, ncols: usize| {
        step += 1;
        eprintln!("[{step}/{steps}] Timing {nrows}×{ncols}, {}", name(difficulty));
    };
    let mut sweep = |nrows: usize, ncols: usize| {
        announce(Difficulty::Easy, nrows, ncols);
        Race::with_peers(&Synthetic::easy(nrows, ncols).generate(), budget, peers)
    };
    let by_rows = rows.iter().map(|&nrows| sweep(nrows, 20)).collect::<Result<_>>()?;
    let by_columns = columns.iter().map(|&ncols| sweep(height, ncols)).collect::<Result<_>>()?;
    let mut targets = Vec::new();
    for (target, (nrows, ncols)) in trials {
        announce(target.difficulty, nrows, ncols);
        targets.extend(Workload::both(target.difficulty, nrows, ncols).map(|work| Trial {
            data: name(target.difficulty),
            layout: work.layout.to_string(),
            target_over_normal_equations: target.over_normal_equations,
            target_over_qr: target.over_qr,
            race: Race::run(&work, fits(&work, &[Method::Auto]), budget),
        }));
    }
    Ok(Results { by_rows, by_columns, targets })
}

fn name(difficulty: Difficulty) -> String {
    format!("{difficulty:?}").to_lowercase()
}

pub const METHOD: &str = "Median milliseconds. Our times include every check and the standard errors, and Bayesian ones the search for α and β; normal equations and QR are bare. \
    The Rust contenders take turns on the same threads; any Python ones run just after.";

/// A row for each contender, and a column for each race.
pub fn table(section: Section, races: &[Race]) -> Section {
    let rows = races[0].timings.iter().map(|timing| {
        row(&timing.name, races.iter().map(|race| milliseconds(race.seconds(&timing.name))))
    });
    section.table(row("", races.iter().map(Race::shape)), rows)
}

fn sweep_section(axis: &'static str, races: &[Race], size: fn(&Race) -> usize) -> Section {
    let points = |seconds: &dyn Fn(&Race) -> Option<f64>| {
        races.iter().filter_map(|race| Some((size(race) as f64, seconds(race)? * 1e3))).collect()
    };
    let plot = |backend: &linreg::backend::Backend| {
        let ours = METHODS.map(|method| {
            Series::ours(
                &format!("{method:?}"),
                points(&|race| race.seconds(&linreg_benches::label(backend, method))),
            )
        });
        let bare = [
            (Role::NormalEquations, "fastest normal equations"),
            (Role::Qr, "fastest QR"),
            (Role::Read, "reading once"),
        ];
        let bare = bare.map(|(role, name)| Series::other(name, points(&|race| race.fastest(role))));
        let peers = races[0].timings.iter().filter(|timing| timing.role == Role::Peer);
        let peers =
            peers.map(|peer| Series::other(&peer.name, points(&|race| race.seconds(&peer.name))));
        let series = ours.into_iter().chain(bare).chain(peers).collect();
        Plot {
            title: backend.name().to_owned(),
            x: Axis::logarithmic(axis),
            y: Axis::logarithmic("milliseconds"),
            series,
        }
    };
    let section = Section::new(&format!("Time against {axis}"))
        .paragraphs([format!("Independent columns, stored by rows. {METHOD}")]);
    table(section.plots(linreg::backend::available().iter().map(plot).collect()), races)
}

impl Trial {
    fn row(&self) -> Vec<String> {
        let ours = self.race.timings[0].seconds;
        let ratio =
            |role: Role, target: Option<f64>| against_target(self.race.fastest(role), ours, target);
        let cells = [
            milliseconds(ours),
            milliseconds(self.race.fastest(Role::Read)),
            ratio(Role::NormalEquations, self.target_over_normal_equations),
            ratio(Role::Qr, Some(self.target_over_qr)),
            ratio(Role::SplitNormalEquations, None),
            ratio(Role::Peer, None),
        ];
        row(format!("{} {}, {}", self.data, self.race.shape(), self.layout), cells)
    }
}

impl Results {
    pub fn sections(&self) -> Vec<Section> {
        let targets = Section::new("The default fit against its targets")
            .paragraphs([
                "Each ratio is the fastest baseline's time over ours, on the default backend. Split MKL is its normal equations with a share of the rows for each thread.",
                "Easy: independent columns, R² ≈ 0.5. Typical: κ ≈ 300, means of 100 sd, mixed units, R² ≈ 0.99. Hard: κ ≈ 1e8.",
            ])
            .table(["", "ours, ms", "reading, ms", "normal equations", "QR", "split MKL", "linfa"], self.targets.iter().map(Trial::row));
        vec![
            sweep_section("rows", &self.by_rows, |race| race.nrows),
            sweep_section("columns", &self.by_columns, |race| race.ncols),
            targets,
        ]
    }
}
