//! A stand-in for the game's server. It shares no code with sr-tape.

pub mod bridge;
pub mod options;
pub mod tools;
pub mod world;
