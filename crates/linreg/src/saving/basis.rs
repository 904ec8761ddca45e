//! The library's own bases, by their options and what they learnt. Tables that follow from those
//! are made again on loading.

use std::any::Any;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::basis::{Basis, Fourier, Gaussian, Polynomial, Sigmoid, Spline, Terms};

macro_rules! bases {
    ($($name:ident),*) => {
        #[derive(Serialize, Deserialize)]
        enum Known {
            $($name($name)),*
        }

        pub(crate) fn serialize<S: Serializer>(basis: &Arc<dyn Basis>, serializer: S) -> Result<S::Ok, S::Error> {
            let any: &dyn Any = &**basis;
            match None$(.or_else(|| any.downcast_ref().cloned().map(Known::$name)))* {
                Some(known) => known.serialize(serializer),
                None => Err(super::refusal(
                    format_args!("the basis {basis:?}"),
                    "use the library's own bases, or work out the columns before fitting",
                )),
            }
        }

        pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<dyn Basis>, D::Error> {
            Ok(match Known::deserialize(deserializer)? {
                $(Known::$name(basis) => Arc::new(basis)),*
            })
        }
    };
}
bases!(Polynomial, Gaussian, Sigmoid, Spline, Fourier, Terms);
