"""The paper's claim, tested on the outlined Kermany scans with networks small enough for a CPU."""
