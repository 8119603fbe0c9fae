"""The arithmetic of learning added rules: what the callbacks and `RuleBase.refit` call. It needs no Lightning."""
