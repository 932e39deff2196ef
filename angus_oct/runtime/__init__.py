"""Where a pipeline runs: the device, the processes and the config that is being evaluated."""
