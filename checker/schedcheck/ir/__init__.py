"""Actions taken apart once: guards, choices and assignments, with what each reads and writes."""
