//! Tenure's just-in-time compiler.
