"""The round loop, rules, drafters and sampling, on numpy alone. Internal."""
