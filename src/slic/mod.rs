//! slic
