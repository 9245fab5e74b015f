"""Proofs for every depth: k-induction, strengthened with invariants learnt from samples."""
