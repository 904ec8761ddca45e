//! The records of kernels.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::envelope::inconsistent;
use super::record::{Code, Record, records, serde_by_record};
use crate::models::{
    AnyKernel, Constant, Kernel, Linear, Matern32, Matern52, Periodic, Product, SquaredExponential,
    Sum,
};

macro_rules! kernels {
    ($($kernel:ident($($parameter:ident),*)),*) => {$(
        const _: () = {
            records!(struct Fields for $kernel { $($parameter: f64,)* };);
            serde_by_record!($kernel: Fields);
        };
    )*
        /// Parses one kernel from the start of a [standard name](Kernel::standard_name).
        fn parse(name: &mut &str, depth: usize) -> Option<AnyKernel> {
            let mut starts_with = |word: &str| name.strip_prefix(word).map(|rest| *name = rest).is_some();
            $(if starts_with(stringify!($kernel)) {
                return Some(AnyKernel::new($kernel { $($parameter: 1.0),* }));
            })*
            let is_sum = starts_with("Sum");
            (is_sum || starts_with("Product")).then_some(())?;
            let first = parse(name, depth.checked_sub(1)?)?;
            let second = parse(name, depth - 1)?;
            Some(if is_sum { AnyKernel::new(first + second) } else { AnyKernel::new(first * second) })
        }
    };
}
kernels!(
    SquaredExponential(amplitude, length),
    Matern32(amplitude, length),
    Matern52(amplitude, length),
    Periodic(amplitude, length, period),
    Linear(amplitude),
    Constant(amplitude)
);

macro_rules! pairs {
    ($($pair:ident),*) => {$(
        impl<A: Serialize, B: Serialize> Serialize for $pair<A, B> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                (&self.0, &self.1).serialize(serializer)
            }
        }

        impl<'de, A: Deserialize<'de>, B: Deserialize<'de>> Deserialize<'de> for $pair<A, B> {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Deserialize::deserialize(deserializer).map(|(first, second)| Self(first, second))
            }
        }
    )*};
}
pairs!(Sum, Product);

/// A saved kernel. A built-in kernel is saved as its name and parameters, whatever its Rust type,
/// and a user's kernel as what its `Serialize` writes.
#[derive(Serialize, Deserialize)]
pub enum KernelRecord<K> {
    Standard(StandardKernel),
    Custom { name: String, kernel: K },
}

#[derive(Serialize, Deserialize)]
pub struct StandardKernel {
    pub(super) name: String,
    pub(super) parameters: Vec<f64>,
}

/// The capitalised words of a kernel's `Debug` output, joined. This name keeps kernels with the
/// same fields from loading as one another.
pub(super) fn printed_name(kernel: &impl Kernel) -> String {
    let printed = format!("{kernel:?}");
    let words = printed.split(|c: char| !c.is_alphanumeric());
    words.filter(|word| word.starts_with(char::is_uppercase)).collect()
}

impl<'a, K: Kernel> KernelRecord<&'a K> {
    pub(super) fn of(kernel: &'a K) -> Self {
        match kernel.standard_name() {
            Some(name) => Self::Standard(StandardKernel { name, parameters: kernel.parameters() }),
            None => Self::Custom { name: printed_name(kernel), kernel },
        }
    }
}

impl<K: Kernel + DeserializeOwned> KernelRecord<K> {
    /// Restores the kernel, or gives `None` unless it is of type `K`.
    pub(super) fn into_kernel(self) -> Option<K> {
        match self {
            Self::Custom { name, kernel } => {
                Some(kernel).filter(|kernel| printed_name(kernel) == name)
            }
            Self::Standard(standard) => {
                // Only deserializing can make a `K`, so try each serde form that it may have.
                let forms =
                    [rmp_serde::to_vec(&standard), rmp_serde::to_vec(&Parameters::of(&standard)?)];
                let kernel: K =
                    forms.iter().flatten().find_map(|form| rmp_serde::from_slice(form).ok())?;
                (kernel.standard_name()? == standard.name).then_some(kernel)
            }
        }
    }
}

impl StandardKernel {
    fn erased(&self) -> Option<AnyKernel> {
        const DEEPEST: usize = 48;
        let mut rest = self.name.as_str();
        let kernel = parse(&mut rest, DEEPEST)?;
        (rest.is_empty() && kernel.count() == self.parameters.len())
            .then(|| kernel.with_parameters(&self.parameters))
    }
}

/// A kernel's parameters, nested as its type is.
#[derive(Serialize)]
#[serde(untagged)]
enum Parameters<'a> {
    Own(&'a [f64]),
    Pair(Box<[Self; 2]>),
}

impl<'a> Parameters<'a> {
    fn of(standard: &'a StandardKernel) -> Option<Self> {
        standard.erased()?;
        Self::take(&mut standard.name.as_str(), &mut &standard.parameters[..])
    }

    fn take(name: &mut &str, parameters: &mut &'a [f64]) -> Option<Self> {
        let Some(rest) = name.strip_prefix("Sum").or(name.strip_prefix("Product")) else {
            return parameters.split_off(..parse(name, 0)?.count()).map(Self::Own);
        };
        *name = rest;
        Some(Self::Pair(Box::new([Self::take(name, parameters)?, Self::take(name, parameters)?])))
    }
}

impl Serialize for AnyKernel {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.standard_name() {
            Some(name) => {
                StandardKernel { name, parameters: self.parameters() }.serialize(serializer)
            }
            None => Code::new(
                format_args!("the kernel {self:?}"),
                "keep its own type, which can implement Serialize",
            )
            .serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for AnyKernel {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        StandardKernel::deserialize(deserializer)?
            .erased()
            .ok_or_else(|| serde::de::Error::custom(inconsistent()))
    }
}
