//! Reading and writing files: fixed cases, properties, and agreement with the real kubectl.

mod differential;
mod generate;
mod reading;
mod writing;
