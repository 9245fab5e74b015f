---- MODULE Statistics ----
EXTENDS Naturals
LOCAL INSTANCE SchedcheckJava

ChiSquare(expected, found, alpha) == InJava("ChiSquare")
====
