//! Ordinary data on which a default can go quietly wrong, each with the right answer.

mod bases;
mod hypotheses;
mod intervals;
mod processes;
mod rows;
mod searches;
mod solvers;
