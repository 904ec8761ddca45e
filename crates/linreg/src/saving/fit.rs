//! Fits of every kind.

use std::borrow::Cow;
use std::sync::Arc;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::fit::Common;
use crate::model::Options;
use crate::solve::{Design, Estimate};
use crate::{Fit, Fits, NonNegative, Path, PowerOptimum, Shrunk};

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

impl Savable for NonNegative {
    const KIND: &'static str = "NnlsFit";
}

impl Savable for PowerOptimum {
    const KIND: &'static str = "MinkowskiFit";
}

#[derive(Serialize, Deserialize)]
struct Saved<'a, E: Clone> {
    options: Options,
    design: Cow<'a, Design>,
    estimate: Cow<'a, Estimate>,
    details: Cow<'a, E>,
}

impl<E: Savable> Serialize for Fit<E> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (design, estimate, details) = (
            Cow::Borrowed(self.design()),
            Cow::Borrowed(&self.estimate),
            Cow::Borrowed(&self.estimator),
        );
        super::save(
            E::KIND,
            &Saved { options: self.options(), design, estimate, details },
            serializer,
        )
    }
}

impl<'de, E: Savable> Deserialize<'de> for Fit<E> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        super::load(E::KIND, deserializer, |Saved::<E> { options, design, estimate, details }| {
            let fit = super::checks::is_a_fit(&options, &design, &estimate).then(|| {
                Fit::new(Arc::new(Common::new(options, design.into_owned())), estimate.into_owned())
            });
            Some(fit?.ok()?.of(details.into_owned())).filter(E::is_consistent)
        })
    }
}

/// A list of fits is saved as just that.
macro_rules! lists {
    ($($list:ident<$parameter:ident> of $details:ty),*) => {$(
        impl<$parameter> Serialize for $list<$parameter>
        where
            $details: Savable,
        {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                self.0.serialize(serializer)
            }
        }

        impl<'de, $parameter> Deserialize<'de> for $list<$parameter>
        where
            $details: Savable,
        {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let fits = Vec::<Fit<$details>>::deserialize(deserializer)?;
                fits.first().map(|_| ()).ok_or_else(|| D::Error::invalid_length(0, &"at least one fit")).map(|()| Self(fits))
            }
        }
    )*};
}
lists!(Fits<E> of E, Path<N> of Shrunk<N>);
