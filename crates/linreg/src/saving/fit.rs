//! Fits of every kind.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::checks::is_a_fit;
use super::{load, save};
use crate::fit::Shared;
use crate::model::Options;
use crate::solve::{Estimate, Factorization};
use crate::{Fit, Fits, MinkowskiDetails, NnlsOptions, Path, PenalisedDetails};

/// The details of a [`Fit`] that can be saved, as all of this library's can.
pub trait Savable: Clone + Serialize + DeserializeOwned {
    #[doc(hidden)]
    const KIND: &'static str;

    /// Whether the details have the sizes that the rest of the fit implies.
    #[doc(hidden)]
    fn is_consistent(_fit: &Fit<Self>) -> bool {
        true
    }
}

impl Savable for NnlsOptions {
    const KIND: &'static str = "NnlsFit";
}

impl Savable for MinkowskiDetails {
    const KIND: &'static str = "MinkowskiFit";
}

/// Fits, and each design that some of them share.
#[derive(Serialize, Deserialize)]
struct Saved<'a, E: Clone> {
    designs: Vec<(Options, Cow<'a, Factorization>)>,
    fits: Vec<SavedFit<'a, E>>,
}

#[derive(Serialize, Deserialize)]
struct SavedFit<'a, E: Clone> {
    design: usize,
    estimate: Cow<'a, Estimate>,
    details: Cow<'a, E>,
}

impl<'a, E: Savable> Saved<'a, E> {
    fn of(fits: &'a [Fit<E>]) -> Self {
        let (mut designs, mut places) = (Vec::new(), HashMap::new());
        let mut saved = |fit: &'a Fit<E>| SavedFit {
            design: *places.entry(std::ptr::from_ref(fit.design())).or_insert_with(|| {
                designs.push((fit.options(), Cow::Borrowed(fit.design())));
                designs.len() - 1
            }),
            estimate: Cow::Borrowed(&fit.estimate),
            details: Cow::Borrowed(&fit.estimator),
        };
        Self { fits: fits.iter().map(&mut saved).collect(), designs }
    }

    /// At least one fit, unless the parts do not belong together.
    fn restored(self) -> Option<Vec<Fit<E>>> {
        let common = |(options, design): (Options, Cow<'_, Factorization>)| {
            Arc::new(Shared::new(options, design.into_owned()))
        };
        let commons: Vec<Arc<Shared>> = self.designs.into_iter().map(common).collect();
        let restored = |SavedFit::<E> { design, estimate, details }| {
            let common = commons
                .get(design)
                .filter(|common| is_a_fit(&common.options, &common.design, &estimate))?;
            let fit = Fit::new(Arc::clone(common), estimate.into_owned()).ok()?;
            Some(fit.of(details.into_owned())).filter(E::is_consistent)
        };
        self.fits
            .into_iter()
            .map(restored)
            .collect::<Option<Vec<_>>>()
            .filter(|fits| !fits.is_empty())
    }
}

impl<E: Savable> Serialize for Fit<E> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        save(E::KIND, &Saved::of(std::slice::from_ref(self)), serializer)
    }
}

impl<'de, E: Savable> Deserialize<'de> for Fit<E> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        load(E::KIND, deserializer, |saved: Saved<E>| saved.restored()?.pop())
    }
}

fn list_of<E: Savable>() -> String {
    format!("a list of {}", E::KIND)
}

macro_rules! lists {
    ($($list:ident<$parameter:ident> of $details:ty),*) => {$(
        impl<$parameter> Serialize for $list<$parameter>
        where
            $details: Savable,
        {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                save(&list_of::<$details>(), &Saved::of(&self.0), serializer)
            }
        }

        impl<'de, $parameter> Deserialize<'de> for $list<$parameter>
        where
            $details: Savable,
        {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                load(&list_of::<$details>(), deserializer, Saved::<$details>::restored).map(Self)
            }
        }
    )*};
}
lists!(Fits<E> of E, Path<N> of PenalisedDetails<N>);
