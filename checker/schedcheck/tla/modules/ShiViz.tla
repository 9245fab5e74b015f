---- MODULE ShiViz ----
\* These only have a value in the Toolbox's view of a trace.
INSTANCE Toolbox
LOCAL INSTANCE TLC

Host == Assert(FALSE, "Host has a value only in the Toolbox.")
Clock == Assert(FALSE, "Clock has a value only in the Toolbox.")
====
