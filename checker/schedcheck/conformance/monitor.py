"""The former name of `DriverRun`, until the fuzzer has moved over."""

from schedcheck.conformance.driver.run import DriverRun

ConformanceMonitor = DriverRun
