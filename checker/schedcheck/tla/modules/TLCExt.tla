---- MODULE TLCExt ----
LOCAL INSTANCE TLC
LOCAL INSTANCE SchedcheckJava

AssertEq(a, b) == a = b
TLCNoOp(value) == value
TLCCache(value, key) == value

AssertError(message, value) == InJava("AssertError")
TLCGetOrDefault(key, default) == InJava("TLCGetOrDefault")
TLCGetAndSet(key, Combine(_, _), value, default) ==
  CHOOSE old \in {TLCGetOrDefault(key, default)} : TLCSet(key, Combine(old, value))
Trace == InJava("Trace")
CounterExample == InJava("CounterExample")
ToTrace(counterexample) == InJava("ToTrace")
TLCModelValue(name) == InJava("TLCModelValue")
TLCDefer(value) == InJava("TLCDefer")
PickSuccessor(condition) == InJava("PickSuccessor")
TLCFP(value) == InJava("TLCFP")
TLCEvalDefinition(name) == InJava("TLCEvalDefinition")
====
