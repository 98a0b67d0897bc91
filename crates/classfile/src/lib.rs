//! Parses and verifies Java class files, and decodes methods to register code.
