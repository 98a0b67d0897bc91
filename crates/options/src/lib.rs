//! The options of a Tenure virtual machine.
