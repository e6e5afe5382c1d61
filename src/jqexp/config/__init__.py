"""Loading, patching and validating a config. No other package knows YAML."""
