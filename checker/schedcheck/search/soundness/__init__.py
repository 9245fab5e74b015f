"""Arguments that a SYMMETRY or a VIEW merges only states that behave alike."""
