---- MODULE Json ----
LOCAL INSTANCE SchedcheckJava

ToJson(value) == InJava("ToJson")
ToJsonArray(value) == InJava("ToJsonArray")
ToJsonObject(value) == InJava("ToJsonObject")
JsonDeserialize(file) == InJava("JsonDeserialize")
ndJsonDeserialize(file) == InJava("ndJsonDeserialize")

\* Nothing is written.
JsonSerialize(file, value) == TRUE
ndJsonSerialize(file, value) == TRUE
====
