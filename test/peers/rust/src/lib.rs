//! A stand-in for the game's server, on the game's own stack. It shares no code with sr-tape.

pub mod bridge;
pub mod campaign;
pub mod guard;
pub mod loops;
pub mod maze;
pub mod observer;
pub mod options;
pub mod simulation;
pub mod tools;
pub mod town;
