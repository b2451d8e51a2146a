pub mod link;
pub mod stepper;
pub mod types;
