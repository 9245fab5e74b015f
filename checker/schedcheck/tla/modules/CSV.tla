---- MODULE CSV ----
LOCAL INSTANCE SchedcheckJava

CSVRead(columns, delimiter, file) == InJava("CSVRead")
CSVRecords(file) == InJava("CSVRecords")

\* Nothing is written.
CSVWrite(template, values, file) == TRUE
CSVWriteRecord(record, delimiter, withHeadings, file) == TRUE
====
