//! A server that implements the Naive agents API and can exhibit each documented defect.
