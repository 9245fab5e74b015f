---- MODULE SchedcheckJava ----
\* The text of an operator that TLC can only compute with Java code that its jar may lack.
LOCAL INSTANCE TLC
LOCAL INSTANCE Sequences

InJava(name) == Assert(FALSE, name \o " needs a newer tla2tools.jar that has it. Give one with --jar.")
====
