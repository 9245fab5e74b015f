---- MODULE IOUtils ----
LOCAL INSTANCE Naturals
LOCAL INSTANCE Sequences
LOCAL INSTANCE TLC
LOCAL INSTANCE SchedcheckJava

IOEnv == InJava("IOEnv")
atoi(text) == InJava("atoi")
Deserialize(file, options) == InJava("Deserialize")
IODeserialize(file, isCompressed) == InJava("IODeserialize")
zeroPadN(n, width) ==
  LET padded[length \in Nat] == IF length <= Len(ToString(n)) THEN ToString(n) ELSE "0" \o padded[length - 1]
  IN padded[IF width < 0 THEN 0 ELSE width]

\* Nothing is written.
IOSerialize(value, file, isCompressed) == TRUE
Serialize(value, file, options) == [exitValue |-> 0, stdout |-> "", stderr |-> ""]

LOCAL Refused == Assert(FALSE, "A spec may not start a process.")
IOExec(command) == Refused
IOEnvExec(environment, command) == Refused
IOExecTemplate(template, values) == Refused
IOEnvExecTemplate(environment, template, values) == Refused
====
