//! A new loss and a new penalised term, each defined outside the library in a few lines.

mod loss;
mod term;
