pub mod link;
pub mod types;
