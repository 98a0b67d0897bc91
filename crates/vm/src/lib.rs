//! A Java virtual machine on the Tenure heap.
