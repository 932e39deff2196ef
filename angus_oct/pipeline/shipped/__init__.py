"""Trains the shipped models from the simulator and the Kermany scans."""
