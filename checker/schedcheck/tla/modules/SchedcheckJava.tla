---- MODULE SchedcheckJava ----
\* This is the body of an operator that TLC computes only in Java code that its jar may lack.
LOCAL INSTANCE TLC
LOCAL INSTANCE Sequences

InJava(name) == Assert(FALSE, name \o " needs a newer tla2tools.jar that has it. Give one with --jar.")
====
